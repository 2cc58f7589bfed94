"""Fit what the audit ships for a backbone, into src/seensaid/auditing/calibration/.

    python scripts/calibrate.py FOLDER [--backbone NAME] [--images 5000]

FOLDER holds captions_train.json and captions_val.json in COCO's format: some thousands of images, with
several true captions each. The training images but the first 1,000 give the reference vocabulary and the
mention head. Those and the validation images give the scale of the cosines.
"""

from __future__ import annotations

import argparse
import logging
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from seensaid.auditing.batch import Batch
from seensaid.auditing.calibration import BackboneCalibration
from seensaid.auditing.claims.claim import Term
from seensaid.auditing.claims.extraction import parse_caption
from seensaid.auditing.claims.head import MentionHead
from seensaid.auditing.claims.reference import KEY_BYTES, TEMPERATURE, Reference, Usage, prompt_of
from seensaid.auditing.context import Context
from seensaid.auditing.matching.mixture import CosineScale, Gaussian
from seensaid.auditing.options import CheckOptions
from seensaid.base import defaults
from seensaid.base.progress import log
from seensaid.data import read_dataset
from seensaid.features import Encoder
from seensaid.language.english.wordnet import ancestors
from seensaid.training import seeded
from seensaid.training.encoded import EncodedPairs

HELD_OUT = 1000
LEAST_IMAGES_OF_A_TERM = 4
HEAD_RANK, HEAD_EPOCHS = 64, 5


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
        named[image].update(terms_in(caption))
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
    draft = Reference(terms=terms, usage=measure_usage(terms, vectors, batch.image_vectors, cells, said))
    # A noun that the dictionary calls abstract stays only if images show it, as they do "wave" and "tennis".
    kept = np.flatnonzero([term.is_concrete for term in terms] | (draft.is_shown & (said.sum(0) >= 15)))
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


def terms_in(caption: str) -> list[Term]:
    parsed = parse_caption(caption)
    return [
        *parsed.named,
        *(each.term for each in parsed.claims if each.term and each.term.kind != "attribute"),
    ]


def usual_modifiers(captions: list[str], terms: list[Term]) -> list[Term]:
    claims = (claim for text in captions for claim in parse_caption(text).claims)
    uses = Counter((claim.term, claim.kind == "attribute") for claim in claims)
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
    return Usage(*np.array([np.log(said.mean(0)), *lifts], float).round(3))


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
        logits = head(
            images[batch], None if cells is None else head.cell_logits(cells[batch], queries), queries
        )
        optimizer.zero_grad()
        (binary_cross_entropy_with_logits(logits, targets[batch]) * len(words)).backward()
        optimizer.step()
        schedule.step()
    return head


def read_splits(folder: Path, images: int | None, encoder: Encoder) -> tuple[EncodedPairs, EncodedPairs]:
    """The pairs for the head, and those held out from it."""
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


def calibrate(arguments: argparse.Namespace, rng: np.random.Generator) -> None:
    context = Context(options=CheckOptions(), encoder=Encoder(arguments.backbone))
    if not context.has_text:
        raise SystemExit(f"{arguments.backbone} has no text side, so there is nothing to calibrate.")
    first, held_out = read_splits(arguments.folder, arguments.images, context.encoder)
    reference = fit_reference(Batch(context, first.dataset, first.features))
    BackboneCalibration(
        backbone=context.encoder.backbone.name,
        revision=context.encoder.backbone.revision,
        scale=fit_scale(Batch(context, held_out.dataset, held_out.features), rng),
        terms=reference.terms,
        usage=np.array(reference.usage).tolist(),
        modifiers=reference.modifiers,
    ).save(reference)
    log.info("Calibrated %s, with %d reference terms", arguments.backbone, len(reference.terms))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--backbone", default=defaults.BACKBONE)
    parser.add_argument("--images", type=int, default=5000, help="use only this many of the training images")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("seensaid").setLevel(logging.INFO)
    with seeded(0) as generator:
        calibrate(parser.parse_args(), generator)
