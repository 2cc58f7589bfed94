"""Fit a backbone's object head and the weights of its evidence, into auditing/calibration/objects/.

    python scripts/calibrate_objects.py FOLDER DESCRIPTIONS.jsonl [--backbone NAME]

Run it after `calibrate.py`, on the same FOLDER. DESCRIPTIONS is from `describe_images.py`. The head learns
from the object labels of the training images that are not held out, and the weights from the held-out ones.
"""

from __future__ import annotations

import argparse
import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from calibrate import read_splits, scored
from planting import Planter
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from seensaid.auditing.batch import Batch
from seensaid.auditing.context import Context
from seensaid.auditing.options import CheckOptions
from seensaid.auditing.words.claims import Term, parse_caption
from seensaid.auditing.words.objects import Link, ObjectCalibration, ObjectHead, Refinement, class_logits
from seensaid.auditing.words.reference import KEY_BYTES, PROMPT
from seensaid.auditing.words.scoring import ClaimScorer
from seensaid.auditing.words.unsaid import seen_inputs
from seensaid.base import defaults
from seensaid.base.progress import log
from seensaid.data import ReadOptions, read_dataset
from seensaid.data.objects import Objects, read_objects
from seensaid.features import Encoder
from seensaid.language import ENGLISH
from seensaid.language.english.wordnet import ancestors
from seensaid.training import seeded
from seensaid.training.encoded import EncodedPairs

EPOCHS, BATCH = 8, 64
# A term is linked to its classes if it is said of this many images, and this share of them is so labelled.
LEAST_IMAGES, LEAST_AGREEMENT = 3, 0.7
PRECISION_OF_UNSAID = 0.8
# The share of errors that is given up, so that the head cannot overrule what is plainly seen.
ERRORS_PLAINLY_SEEN = 0.05


class Learner(nn.Module):
    """Starts from the classes' text vectors, and learns a correction of each."""

    def __init__(self, words: Tensor, images: Tensor, cells: Tensor, present: Tensor) -> None:
        super().__init__()
        self.words = normalize(words - words.mean(0), dim=1)
        self.image_centre, self.cell_centre = images.mean(0), cells[:1000].float().mean((0, 1))
        self.corrections = nn.Parameter(torch.zeros(2, *words.shape))
        self.log_gains = nn.Parameter(torch.tensor([3.0, 3.5, 0.0]))
        self.bias = nn.Parameter(present.mean(0).logit(eps=1e-3) - 4)

    def forward(self) -> dict[str, Tensor]:
        whole_gain, local_gain, gain = self.log_gains.exp()
        whole = whole_gain * self.words + 5 * self.corrections[0]
        local = local_gain * self.words + 10 * self.corrections[1]
        bias = self.bias - whole @ self.image_centre - gain * local @ self.cell_centre
        return {"whole": whole, "local": local, "gain": gain[None], "bias": bias}


def fit_head(batch: Batch, objects: Objects) -> dict[str, np.ndarray]:
    steps = np.array_split(np.arange(len(batch.keys)), len(batch.keys) // 50 + 1)
    cells = torch.cat([batch.cells(step).to("cpu", torch.float16) for step in steps])
    words = batch.embed([PROMPT.format(name) for name in objects.classes])
    words, images, present = (
        torch.from_numpy(each).float()
        for each in (words, batch.image_vectors, objects.present[batch.dataset_images])
    )
    learner = Learner(words, images, cells, present)
    batches = [some for _ in range(EPOCHS) for some in torch.randperm(len(images)).split(BATCH)]
    undecayed = {"params": [learner.log_gains, learner.bias], "weight_decay": 0}
    optimizer = torch.optim.AdamW([{"params": [learner.corrections]}, undecayed], weight_decay=1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.02, total_steps=len(batches), pct_start=0.15)
    for some in batches:
        logits = class_logits(images[some], cells[some].float(), **learner())
        optimizer.zero_grad()
        (binary_cross_entropy_with_logits(logits, present[some]) * len(words)).backward()
        optimizer.step()
        schedule.step()
    return {name: each.detach().half().numpy() for name, each in learner().items()}


def named_terms(pairs: EncodedPairs) -> list[set[Term]]:
    return [{term for text in texts for term in parse_caption(text).named} for texts in pairs.references()]


def fit_links(named: list[set[Term]], objects: Objects) -> list[Link]:
    """The dictionary proposes and the labels confirm: "bike" may be either cycle, and "light" is no class."""
    names = [parse_caption(name, is_tag_list=True).named[0] for name in objects.classes]
    counts = Counter(term for terms in named for term in sorted(terms) if term.is_noun)
    links = {name: Link(name, [n], breadth=0, is_name=False) for n, name in enumerate(names)}
    for term, count in counts.items():
        # A word for a role often names a thing as well: "pitcher", "controller".
        if count < LEAST_IMAGES or term in links or term.concept.is_role:
            continue
        senses = set(term.concept.senses)
        above = {each for sense in term.concept.senses[:1] for each in ancestors(sense)}
        by_breadth = {
            0: [n for n, name in enumerate(names) if senses.intersection(name.concept.senses[:1])],
            1: [n for n, name in enumerate(names) if term.word == name.word.split()[-1]],
            -1: [n for n, name in enumerate(names) if above.intersection(name.concept.senses[:1])],
        }
        breadth = max(by_breadth, key=lambda each: bool(by_breadth[each]))
        labelled = objects.present[[term in each for each in named]][:, by_breadth[breadth]]
        if labelled.any(1).mean() >= LEAST_AGREEMENT:
            links[term] = Link(term, by_breadth[breadth], breadth, is_name=False)
    for term, link in links.items():
        if ENGLISH.concept(term.word, "ADJ").kind == "colour":  # "A vibrant orange" is no fruit.
            links[term] = link._replace(breadth=1)
    for n in range(len(names)):
        synonyms = [link for link in links.values() if link.classes == [n] and link.breadth >= 0]
        usual = max(synonyms, key=lambda link: counts[link.term])
        links[usual.term] = usual._replace(is_name=True)
    return sorted(links.values())


def class_matrix(terms: list[Term], calibration: ObjectCalibration) -> np.ndarray:
    """[terms, classes]"""
    classes_of = {link.term: link.classes for link in calibration.links}
    matrix = np.zeros((len(terms), len(calibration.classes)), bool)
    for row, term in zip(matrix, terms, strict=True):
        row[classes_of.get(term, [])] = True
    return matrix


def fit_weights(what: str, inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    model = LogisticRegression(fit_intercept=False, C=10, max_iter=1000).fit(inputs, targets)
    alone = [max(area := roc_auc_score(targets, each), 1 - area) for each in inputs.T[:2]]
    joint = roc_auc_score(targets, inputs @ model.coef_[0])
    log.info(
        "%s: %d of %d. AUROC %.3f and %.3f, together %.3f", what, targets.sum(), len(targets), *alone, joint
    )
    return model.coef_[0]


def claim_examples(scorer: ClaimScorer, is_true: np.ndarray, calibration: ObjectCalibration) -> np.ndarray:
    """The inputs of a `Refinement`, then whether the claim is wrong. `is_true` is [pairs, classes]."""
    table = scorer.table
    is_right = (class_matrix(scorer.vocabulary.terms, calibration)[table.columns] & is_true[table.pairs]).any(
        1
    )
    log_ratios, rows = scorer.open_vocabulary_scores().log_ratios, table.distinct()[0]
    rows = rows[(scorer.is_labelled & scorer.is_checked & (scorer.linked.breadth[table.columns] <= 0))[rows]]
    return np.column_stack([scorer.refinement_inputs(log_ratios), ~is_right])[rows]


def fit_refinement(what: str, examples: np.ndarray) -> Refinement:
    log_ratios, is_wrong = examples[:, 0], examples[:, -1] > 0
    inputs = np.column_stack([examples[:, :-1], np.ones(len(examples))])
    # Without the log odds of an error here, the posterior becomes a likelihood ratio.
    weights = fit_weights(what, inputs, is_wrong) - [0, 0, 0, logit(is_wrong.mean())]
    plainly_seen_below = float(np.quantile(log_ratios[is_wrong], ERRORS_PLAINLY_SEEN))
    return Refinement(weights.round(4).tolist(), round(plainly_seen_below, 2))


def fit_seen(context: Context, planter: Planter, calibration: ObjectCalibration) -> tuple[list[float], float]:
    """The cut is set with all of each image's captions, which leave the least unsaid."""
    examples = []
    for captions in (5, 1):
        scorer = scored(context, planter.cut("first", np.arange(len(planter.captions)), 0, captions)[0])
        inputs, columns = seen_inputs(scorer), scorer.evidence.candidates
        classes = class_matrix(scorer.vocabulary.terms, calibration)[columns]
        is_there = (classes & planter.objects.present[scorer.batch.dataset_images][:, None]).any(2)
        rows = (columns >= 0) & scorer.linked.is_name[columns]
        examples.append((inputs[rows], is_there[rows]))
    weights = fit_weights("Unsaid objects", *map(np.concatenate, zip(*examples, strict=True)))
    inputs, is_there = examples[0]
    seen = expit(inputs @ weights)
    order = np.argsort(-seen)
    precision = is_there[order].cumsum() / np.arange(1, len(seen) + 1)
    return weights.round(4).tolist(), round(float(seen[order][precision >= PRECISION_OF_UNSAID].min()), 2)


def calibrate(arguments: argparse.Namespace, rng: np.random.Generator) -> None:
    folder = arguments.folder.resolve()
    context = Context(options=CheckOptions(), encoder=Encoder(arguments.backbone, allow_static=True))
    if not (context.calibration.is_own and context.reads_cells):
        raise SystemExit(f"{arguments.backbone} must be a SigLIP that calibrate.py has calibrated.")
    first, held_out = read_splits(folder, None, context.encoder)
    described = read_dataset(arguments.descriptions, ReadOptions(images=folder))
    described = EncodedPairs.encode(context.encoder, described, grid=True)
    labels = [folder / f"objects_{split}.json" for split in ("train", "val")]
    objects, batch = read_objects(labels, first.dataset), Batch(context, first.dataset, first.features)
    calibration = ObjectCalibration(
        classes=objects.classes,
        links=fit_links(named_terms(first), objects),
        details=Refinement([], 0),
        tags=Refinement([], 0),
        seen_weights=[],
        seen_above=1,
    )
    head = ObjectHead(calibration, fit_head(batch, objects), np.sort(batch.keys.astype(f"S{KEY_BYTES}")))
    vars(context.calibration)["object_head"] = head

    planter = Planter(held_out, read_objects(labels, held_out.dataset), context.calibration.reference, rng)
    named = np.array([class_matrix(list(terms), calibration).any(0) for terms in named_terms(held_out)])
    image_of = {key: image for image, key in enumerate(held_out.features.keys)}

    def examples(pairs: EncodedPairs) -> np.ndarray:
        images = [image_of[key] for key in pairs.features.keys[pairs.dataset.image_index]]
        return claim_examples(scored(context, pairs), (planter.objects.present | named)[images], calibration)

    # A small model names only what is prominent. People, and better models, also name what is hard to see.
    by_people = planter.cut("joined", np.arange(described.dataset.image_count), 0)[0]
    tag_lists = planter.cut("tags", np.arange(len(named)), 0.7)[0]
    seen_weights, seen_above = fit_seen(context, planter, calibration)
    fitted = replace(
        calibration,
        details=fit_refinement("Invented objects", np.vstack([examples(described), examples(by_people)])),
        tags=fit_refinement("Planted tags", examples(tag_lists)),
        seen_weights=seen_weights,
        seen_above=seen_above,
    )
    context.calibration.save_object_head(head._replace(calibration=fitted))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("descriptions", type=Path)
    parser.add_argument("--backbone", default=defaults.BACKBONE)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("seensaid").setLevel(logging.INFO)
    with seeded(0) as generator:
        calibrate(parser.parse_args(), generator)
