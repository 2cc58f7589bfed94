"""Fit every number that the audit ships for a backbone, into src/seensaid/auditing/calibration/.

    python scripts/calibrate.py FOLDER --work DIR [--backbone NAME]

FOLDER holds captions_SPLIT.json and objects_SPLIT.json in COCO's formats, for the splits train and val: some
thousands of images, with several true captions each. Most training images give the reference vocabulary, the
mention head and a tagger. The rest and the validation images are cut into datasets of many sizes and forms,
errors are planted in them, and the classifiers learn from the features that an audit would gather.
"""

from __future__ import annotations

import argparse
import logging
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from planting import Planted, Planter
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

import seensaid
from seensaid.auditing.batch import Batch
from seensaid.auditing.calibration import BackboneCalibration
from seensaid.auditing.context import Context
from seensaid.auditing.matching.mixture import CosineScale, Gaussian
from seensaid.auditing.options import CheckOptions
from seensaid.auditing.words.claims import Term, parse_caption
from seensaid.auditing.words.classifier import Classifier, Features
from seensaid.auditing.words.features import shortfalls
from seensaid.auditing.words.head import MentionHead
from seensaid.auditing.words.rates import STRATA, strata_of
from seensaid.auditing.words.reference import KEY_BYTES, TEMPERATURE, Reference, Usage, prompt_of
from seensaid.auditing.words.rewrites import most_doubted
from seensaid.auditing.words.scoring import ClaimScorer, fit_space
from seensaid.auditing.words.unsaid import candidate_features
from seensaid.auditing.words.visibility import is_shown
from seensaid.base import defaults
from seensaid.base.progress import log
from seensaid.data import read_dataset
from seensaid.data.objects import read_objects
from seensaid.features import Encoder
from seensaid.language.english.wordnet import ancestors
from seensaid.tagger.evidence import AuditTagger
from seensaid.tagger.loading import load_tagger
from seensaid.training import seeded
from seensaid.training.encoded import EncodedPairs

HELD_OUT = 1000
LEAST_IMAGES_OF_A_TERM = 4
HEAD_RANK, HEAD_EPOCHS = 64, 5
PRECISION_OF_UNSAID = 0.73
MOST_REWRITES = 3000


class Cut(NamedTuple):
    form: str
    images: int
    wrong_share: float
    captions: int = 1
    one_subject: bool = False


CUTS = [
    Cut("first", 1500, 0.5),
    Cut("attribute", 1200, 0.5),
    Cut("short", 1500, 0.5),
    Cut("short", 700, 0.3),
    Cut("first", 600, 0.2, captions=5),
    Cut("paragraph", 900, 0.7),
    Cut("tags", 1500, 0.7),
    *[
        Cut("short", 200, 0.4),
        Cut("short", 200, 0.4, one_subject=True),
        Cut("tags", 200, 0.5, one_subject=True),
    ]
    * 2,
    *[Cut("short", 30, 0.3), Cut("short", 40, 0.3, one_subject=True), Cut("tags", 30, 0.4, one_subject=True)]
    * 5,
]
# How often the groups whose names hold a word are hidden, so that one classifier serves any backbone and
# dataset. Without a text side, all but the dataset's and the tagger's groups are missing.
HIDDEN = {
    "tagger": 0.65,
    "tagger_seen": 0.3,
    "mention": 0.25,
    "reference": 0.15,
    "cells": 0.08,
    "dataset": 0.1,
}
WITHOUT_TEXT_SIDE = 0.08
_NEED_TEXT = ("whole", "cells", "mention", "reference", "rewrite")


@dataclass(frozen=True, kw_only=True)
class DraftContext(Context):
    """Has the calibration that is being fitted."""

    draft: BackboneCalibration

    @property
    def calibration(self) -> BackboneCalibration:
        return self.draft


def fit_scale(batch: Batch, rng: np.random.Generator) -> CosineScale:
    """From each image's first caption."""
    texts = batch.embed([batch.captions[pair] for pair in np.unique(batch.images, return_index=True)[1]])
    cosines = (
        (texts * images).sum(1) for images in (batch.image_vectors, rng.permutation(batch.image_vectors))
    )
    return CosineScale(
        *(Gaussian(round(float(each.mean()), 4), round(float(each.std()), 4)) for each in cosines)
    )


def fit_reference(batch: Batch) -> Reference:
    named: list[set[Term]] = [set() for _ in batch.keys]
    for image, caption in zip(batch.images, batch.captions, strict=True):
        named[image].update(parse_caption(caption).named)
    counts = Counter(term for terms in named for term in sorted(terms))
    terms = [term for term, count in counts.most_common() if count >= LEAST_IMAGES_OF_A_TERM]
    said, vectors = (
        np.array([[term in each for term in terms] for each in named]),
        batch.embed(list(map(prompt_of, terms))),
    )
    cells = None
    if batch.context.reads_cells:
        steps = np.array_split(np.arange(len(named)), len(named) // 50 + 1)
        cells = torch.cat([batch.cells(step).to("cpu", torch.bfloat16) for step in steps])
    usage = measure_usage(terms, vectors, batch.image_vectors, cells, said)
    # A noun that the dictionary calls abstract stays only if images show it, as they do "wave" and "tennis".
    kept = np.flatnonzero(
        [term.is_concrete for term in terms] | (is_shown(terms, usage) & (said.sum(0) >= 15))
    )
    terms, vectors, said = [terms[each] for each in kept], vectors[kept], said[:, kept]
    head = fit_head(vectors, batch.image_vectors, cells, said.astype(np.float32) @ implications(terms) > 0)
    return Reference(
        terms=terms,
        usage=measure_usage(terms, vectors, batch.image_vectors, cells, said),
        modifiers=usual_modifiers(batch.captions, terms),
        vectors=vectors,
        head={name: values.numpy().astype(np.float16) for name, values in head.state_dict().items()},
        trained_on=np.sort(batch.keys.astype(f"S{KEY_BYTES}")),
    )


def usual_modifiers(captions: list[str], terms: list[Term]) -> list[Term]:
    uses = Counter(
        (claim.term, claim.is_modifier) for text in captions for claim in parse_caption(text).claims
    )
    return [term for term in terms if term.is_noun and uses[term, True] > 2 * uses[term, False]]


def implications(terms: list[Term]) -> np.ndarray:
    """[terms, terms]: whether to say the first is to say the second, as "skier" says "person"."""
    senses = [term.concept.senses[0] if term.is_noun and term.concept.senses else None for term in terms]
    above = [set(ancestors(sense)) if sense else set() for sense in senses]
    return np.array([[sense in each for sense in senses] for each in above]) | np.eye(len(terms), dtype=bool)


def measure_usage(
    terms: list[Term], vectors: np.ndarray, images: np.ndarray, cells: torch.Tensor | None, said: np.ndarray
) -> Usage:
    whole = images @ vectors.T / TEMPERATURE
    share = np.full_like(whole, np.nan)
    if cells is not None:
        words, is_noun = (
            torch.from_numpy(vectors / TEMPERATURE).bfloat16(),
            torch.tensor([term.is_noun for term in terms]).float(),
        )
        odds = ((some @ words.T).float().exp() for some in cells.split(32))
        share = torch.cat([(each / (each @ is_noun)[..., None]).amax(1).log() for each in odds]).numpy()
    whole_said, share_said = ((values * said).sum(0) / said.sum(0) for values in (whole, share))
    lifts = (
        (when - values.mean(0)) / values.std(0) for when, values in ((whole_said, whole), (share_said, share))
    )
    return Usage(
        *np.array([np.log(said.mean(0)), whole_said, share_said, share.mean(0), *lifts], float).round(3)
    )


def fit_head(
    vectors: np.ndarray, pooled: np.ndarray, cells: torch.Tensor | None, said: np.ndarray
) -> MentionHead:
    words, images, targets = (torch.from_numpy(each).float() for each in (vectors, pooled, said))
    head = MentionHead(words.shape[1], HEAD_RANK)
    nn.init.normal_(head.down, std=0.5)
    head.word_centre.copy_(words.mean(0))
    head.image_centre.copy_(images.mean(0))
    if cells is not None:
        head.cell_centre.copy_(cells[:1000].float().mean((0, 1)))
    batches = [batch for _ in range(HEAD_EPOCHS) for batch in torch.randperm(len(images)).split(32)]
    undecayed = {"params": [head.frequency, head.offset, head.log_gains], "weight_decay": 0}
    optimizer = torch.optim.AdamW([{"params": [head.down, head.up]}, undecayed], weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.02, total_steps=len(batches), pct_start=0.15)
    for batch in batches:
        queries = head.queries(words)
        logits, _ = head(
            images[batch], None if cells is None else head.cell_logits(cells[batch], queries), queries
        )
        optimizer.zero_grad()
        (binary_cross_entropy_with_logits(logits, targets[batch]) * len(words)).backward()
        optimizer.step()
        schedule.step()
    return head


def fit_classifier(features: Features, targets: np.ndarray, units: int, steps: int) -> Classifier:
    """`targets` is [rows, outputs], with NaN where an output has none."""
    groups, table = (
        {name: values.shape[1] for name, values in features.items()},
        np.ma.masked_invalid(np.hstack(list(features.values()))),
    )
    centre, spread = table.mean(0).filled(0), table.std(0).filled(1).clip(min=0.1)
    untrained = Classifier(groups=groups, centre=_short(centre), spread=_short(spread), hidden=[], output=[])
    inputs, labels = torch.from_numpy(untrained.inputs(features)), torch.from_numpy(targets).float()
    group_of_input = torch.cat(
        [
            torch.arange(len(groups)).repeat_interleave(torch.tensor(list(groups.values()))),
            torch.arange(len(groups)),
        ]
    )
    hides = torch.tensor(
        [[word in name for name in groups] for word in HIDDEN]
        + [[any(word in name for word in _NEED_TEXT) for name in groups]]
    )
    chances = torch.tensor([*HIDDEN.values(), WITHOUT_TEXT_SIDE])
    network = nn.Sequential(nn.Linear(inputs.shape[1], units), nn.SiLU(), nn.Linear(units, labels.shape[1]))
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=steps)
    for _ in range(steps):
        batch = torch.randint(len(inputs), (1024,))
        is_kept = (torch.rand(len(batch), len(chances)) < chances).float() @ hides.float() == 0
        logits, wanted = network(inputs[batch] * is_kept[:, group_of_input]), labels[batch]
        optimizer.zero_grad()
        binary_cross_entropy_with_logits(logits, wanted.nan_to_num(), weight=~wanted.isnan()).backward()
        optimizer.step()
        schedule.step()
    network[0].weight.data *= inputs.any(0)  # An input that never occurred must have no effect.
    hidden, output = (
        _short(torch.cat([layer.weight.T, layer.bias[None]]).detach().numpy()) for layer in network[::2]
    )
    return replace(untrained, hidden=hidden, output=output)


def scored(context: Context, pairs: EncodedPairs) -> ClaimScorer:
    batch = Batch(context, pairs.dataset, pairs.features)
    return ClaimScorer(batch, fit_space(batch, np.ones(len(batch))), None)


def claim_targets(scorer: ClaimScorer, planted: list[Planted]) -> np.ndarray:
    """[claims, 2]: whether each is wrong, and if so, whether its replacement is the original word."""
    targets = np.full((len(scorer.table), 2), np.nan, np.float32)
    for row, (claim, pair) in enumerate(zip(scorer.table.claims, scorer.table.pairs, strict=True)):
        _, position, original = planted[pair]
        targets[row, 0] = claim.token.start <= position < claim.token.end
        if targets[row, 0]:
            other = scorer.vocabulary.terms[scorer.evidence.replacements[row]]
            targets[row, 1] = original is not None and _says_no_more(other, original)
    return np.where(scorer.is_checked[:, None], targets, np.nan)


def _says_no_more(term: Term, original: Term) -> bool:
    true = {above for sense in original.concept.senses for above in ancestors(sense)}
    return term == original or not true.isdisjoint(term.concept.senses[:1])


def joined(parts: list[Features]) -> Features:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def fit_claim_classifier(scorers: list[ClaimScorer], targets: np.ndarray) -> Classifier:
    plain = joined(
        [{name: values for name, values in each.features.items() if name != "rewrite"} for each in scorers]
    )
    first = fit_classifier(plain, targets, units=32, steps=1000)
    # A rewrite costs up to two passes of the text tower, so only some cuts get them.
    rewritable = [cut.form in ("first", "attribute", "paragraph") and cut.captions == 1 for cut in CUTS]
    for scorer, is_chosen in zip(scorers, rewritable, strict=True):
        wrong = expit(
            first.logits({name: values for name, values in scorer.features.items() if "tagger" not in name})[
                :, 0
            ]
        )
        wrong *= is_chosen * scorer.can_be_rewritten * np.where(scorer.table.is_noun, 0.4, 1)
        doubted = most_doubted(wrong, scorer.table.pairs, above=0.08, per_group=2)
        scorer.rewrite(doubted[: MOST_REWRITES // sum(rewritable)])
    return fit_with_rewrites(joined([each.features for each in scorers]), targets)


def fit_with_rewrites(features: Features, targets: np.ndarray) -> Classifier:
    """A rewritten claim stands once without its rewrite, so that having none says nothing about a claim."""
    rows = np.concatenate(
        [np.arange(len(targets)), *[np.flatnonzero(~np.isnan(features["rewrite"][:, 0]))] * 2]
    )
    features = {name: values[rows] for name, values in features.items()}
    features["rewrite"][: len(targets)] = np.nan
    return fit_classifier(features, targets[rows], units=48, steps=3000)


def fit_shortfall(features: Features, wrong: np.ndarray, strata: np.ndarray) -> list[float]:
    """By logistic regression on the nouns of short captions, which are the first two strata."""
    inputs = shortfalls(features)
    rows = (strata < 2) & ~np.isnan(wrong) & ~np.isnan(inputs).any(1)
    model = LogisticRegression(fit_intercept=False).fit(inputs[rows], wrong[rows])
    return _short(model.coef_[0] - [0, 0, logit(wrong[rows].mean())])


def presence_examples(
    scorer: ClaimScorer, planter: Planter, images: np.ndarray
) -> tuple[Features, np.ndarray]:
    """The candidates that name a labelled class, and whether it is there. `images` are the cut's."""
    names = [parse_caption(name, is_tag_list=True).named[0] for name in planter.objects.classes]
    class_of = {term.concept.senses[:1] or term: n for n, term in enumerate(names)}
    of_terms = [class_of.get(term.concept.senses[:1] or term, -1) for term in scorer.vocabulary.terms]
    classes = np.array([*of_terms, -1])[scorer.evidence.candidates]
    present = planter.objects.present[images[scorer.batch.dataset_images][:, None], classes]
    rows = np.flatnonzero(classes >= 0)
    return {name: values[rows] for name, values in candidate_features(scorer).items()}, present.ravel()[rows]


def fit_presence(context: Context, planter: Planter, rng: np.random.Generator) -> tuple[Classifier, float]:
    """Also the lowest probability from which what is listed is there `PRECISION_OF_UNSAID` of the time.

    That is measured with all of each image's captions, which leave the least unsaid.
    """
    examples = []
    for count, captions in [(len(planter.captions), 5), (800, 1), (200, 1), *[(30, 1)] * 5]:
        images = np.sort(rng.permutation(len(planter.captions))[:count])
        scorer = scored(context, planter.cut("first", images, 0, captions)[0])
        examples.append(presence_examples(scorer, planter, images))
    classifier = fit_classifier(
        joined([each for each, _ in examples]),
        np.concatenate([each for _, each in examples])[:, None],
        units=16,
        steps=1500,
    )
    features, present = examples[0]
    seen = expit(
        classifier.logits({name: values for name, values in features.items() if "tagger" not in name})[:, 0]
    )
    order = np.argsort(-seen)
    precision = present[order].cumsum() / np.arange(1, len(seen) + 1)
    return classifier, round(float(seen[order][precision >= PRECISION_OF_UNSAID].min(initial=0.9)), 2)


def _short(values: np.ndarray) -> list:
    return np.asarray(values, float).round(4).tolist()


def read_splits(folder: Path, images: int | None, encoder: Encoder) -> tuple[EncodedPairs, EncodedPairs]:
    """The pairs for the head and the tagger, and those held out from them."""
    train, validation = (read_dataset(folder / f"captions_{split}.json") for split in ("train", "val"))
    first = train.take((train.image_index >= HELD_OUT) & (train.image_index < (images or train.image_count)))
    parts = (train.take(train.image_index < HELD_OUT), validation)
    rows = [
        {"image": str(folder / row["image"]), "caption": row["caption"]}
        for part in parts
        for row in part.rows()
    ]
    first_pairs, held_out = (
        EncodedPairs.encode(encoder, each, grid=True) for each in (first, read_dataset(rows))
    )
    return first_pairs, held_out


def draft_of(context: Context, scale: CosineScale, reference: Reference) -> BackboneCalibration:
    """With no classifiers yet, which gathering features does not need."""
    backbone, unfitted = (
        context.encoder.backbone,
        Classifier(groups={}, centre=[], spread=[], hidden=[], output=[]),
    )
    draft = BackboneCalibration(
        backbone=backbone.name,
        revision=backbone.revision,
        scale=scale,
        terms=reference.terms,
        usage=np.array(reference.usage).tolist(),
        modifiers=reference.modifiers,
        claim_classifier=unfitted,
        planted_rates=[],
        shortfall_weights=[],
        presence_classifier=unfitted,
        seen_above=1,
    )
    vars(draft)["reference"] = reference
    return draft


def fit_classifiers(context: DraftContext, planter: Planter, rng: np.random.Generator) -> BackboneCalibration:
    scorers, targets, count = [], [], len(planter.captions)
    for cut in CUTS:
        images = np.sort(
            (planter.images_of_one_subject() if cut.one_subject else rng.permutation(count))[: cut.images]
        )
        pairs, planted = planter.cut(cut.form, images, cut.wrong_share, cut.captions)
        scorers.append(scored(context, pairs))
        targets.append(claim_targets(scorers[-1], planted))
    wrong, strata = np.concatenate(targets)[:, 0], np.concatenate([strata_of(each.table) for each in scorers])
    errors, claims = (np.bincount(strata, each, STRATA) for each in (wrong == 1, wrong >= 0))
    presence_classifier, seen_above = fit_presence(context, planter, rng)
    return replace(
        context.draft,
        claim_classifier=fit_claim_classifier(scorers, np.concatenate(targets)),
        planted_rates=_short((errors + 1) / (claims + 8)),
        shortfall_weights=fit_shortfall(joined([each.features for each in scorers]), wrong, strata),
        presence_classifier=presence_classifier,
        seen_above=seen_above,
    )


def calibrate(arguments: argparse.Namespace, rng: np.random.Generator) -> None:
    context = Context(options=CheckOptions(), encoder=Encoder(arguments.backbone))
    if not context.has_text:
        raise SystemExit(f"{arguments.backbone} has no text side, so there is nothing to calibrate.")
    first, held_out = read_splits(arguments.folder, arguments.images, context.encoder)
    if not (arguments.work / "tagger" / "model.json").exists():
        seensaid.train_tagger(
            first.dataset,
            arguments.work / "tagger",
            backbone=arguments.backbone,
            epochs=arguments.tagger_epochs,
        )
    tagger = AuditTagger(load_tagger(arguments.work / "tagger", device="auto", cache=None))
    reference = fit_reference(Batch(context, first.dataset, first.features))
    draft = draft_of(context, fit_scale(Batch(context, held_out.dataset, held_out.features), rng), reference)
    objects = read_objects(
        [arguments.folder / f"objects_{split}.json" for split in ("train", "val")], held_out.dataset
    )
    drafting = DraftContext(options=context.options, encoder=context.encoder, tagger=tagger, draft=draft)
    fit_classifiers(drafting, Planter(held_out, objects, reference, rng), rng).save(reference)
    log.info("Calibrated %s, with %d reference terms", arguments.backbone, len(reference.terms))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the tagger")
    parser.add_argument("--backbone", default=defaults.BACKBONE)
    parser.add_argument("--images", type=int, help="use only this many of the training images")
    parser.add_argument("--tagger-epochs", type=int)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("seensaid").setLevel(logging.INFO)
    with seeded(0) as generator:
        calibrate(parser.parse_args(), generator)
