"""Fit the constants that the audit ships with, from clean captions alone.

    python scripts/fit_constants.py CAPTIONS --work DIR

CAPTIONS needs several thousand images with several true captions each. Some images are set aside, and a
tagger is trained on the rest. Datasets of many sizes are cut from those set aside, wrong words are planted
in them, and the judge learns to tell the planted words by the clues that an audit would gather.
"""

from __future__ import annotations

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from scipy.special import expit, softmax
from seensaid.auditing.assessment import Assessor
from seensaid.auditing.constants import PATH, Constants
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

import seensaid
from seensaid.auditing.matching.mixture import Bell, CosineScale
from seensaid.auditing.words import WordTrust
from seensaid.auditing.words.classifier import Judge, as_table
from seensaid.auditing.words.features import GROUPS
from seensaid.auditing.words.rewrites import inflected, most_doubted
from seensaid.data import Dataset, read_dataset
from seensaid.features import Encoder
from seensaid.tagger.loading import load_tagger
from seensaid.training import seeded
from seensaid.training.encoded import EncodedPairs

SET_ASIDE = 2500
# Images, captions an image, share of captions with a planted word, whether all images share a subject.
CUTS = [
    *[(1500, 1, 0.5, False), (1500, 1, 0.3, False), (2000, 1, 0.1, False), (500, 5, 0.15, False)],
    *[(300, 1, 0.3, False), (200, 1, 0.2, True), (200, 1, 0.2, True)] * 2,
    *[(30, 1, 0.3, False), (30, 1, 0.2, True), (80, 1, 0.2, True)] * 5,
]
# How often each group of clues is hidden, so that one judge serves every backbone, with or without a tagger.
HIDDEN = {"whole": 0.12, "cells": 0.12, "tagger": 0.6}


class Planter:
    """Replaces a word that the images bear out by a related one that none of the image's captions names."""

    def __init__(self, dataset: Dataset, words: WordTrust, rng: np.random.Generator) -> None:
        self.dataset, self.words, self.rng = dataset, words, rng
        survey = words.survey
        self.is_visual = (survey.when_said.context > 0.8) & (survey.images_said >= 10)
        self.said = words.found.said.by_image(dataset.image_index, dataset.image_count)

    def cut(
        self, images: int, captions: int, share: float, one_subject: bool
    ) -> tuple[Dataset, set[tuple[int, int]]]:
        """A dataset, and the pair and start of each word planted in it."""
        pool = np.arange(self.dataset.image_count)
        if one_subject:
            subjects = self.is_visual & self.words.found.terms.is_noun & (self.words.survey.images_said >= 80)
            pool = self.said[:, [self.rng.choice(np.flatnonzero(subjects))]].nonzero()[0]
        pairs = np.concatenate(
            [
                self.rng.permutation(np.flatnonzero(self.dataset.image_index == image))[:captions]
                for image in self.rng.permutation(pool)[:images]
            ]
        )
        cut = self.dataset.take(pairs)
        texts, planted = cut.captions.to_pylist(), set()
        for position in np.flatnonzero(self.rng.random(len(pairs)) < share):
            if change := self._plant(pairs[position], texts[position]):
                texts[position], start = change
                planted.add((position, start))
        return replace(cut, captions=pa.array(texts)), planted

    def _plant(self, pair: int, caption: str) -> tuple[str, int] | None:
        found, related = self.words.found, self.words.related
        here = np.flatnonzero((found.pairs == pair) & self.is_visual[found.columns])
        if len(here) == 0:
            return None
        chances = np.where(found.terms.is_noun[found.columns[here]], 3.0, 1.0)
        occurrence = self.rng.choice(here, p=chances / chances.sum())
        column, start, end = found.columns[occurrence], found.starts[occurrence], found.ends[occurrence]
        allowed = self.is_visual & (found.terms.is_noun == found.terms.is_noun[column])
        allowed &= ~related.named(self.said[[self.dataset.image_index[pair]]])[0]
        wrong = self.rng.choice(
            len(allowed),
            p=softmax(np.where(allowed, related.similarity[column] / 0.1, -np.inf).astype(float)),
        )
        planted = inflected(found.terms.forms[wrong], caption[start:end])
        return caption[:start] + planted + caption[end:], start


def fit_scale(encoded: EncodedPairs, rng: np.random.Generator) -> CosineScale:
    unfitted = Constants("", CosineScale(Bell(0, 1), Bell(0, 1)), Judge())
    pairing = Assessor(encoded, unfitted, seed=0).pairs.pairing
    cosines = (
        pairing.cosines(images, pairing.texts) for images in (pairing.images, rng.permutation(pairing.images))
    )
    return CosineScale(*(Bell(round(float(each.mean()), 4), round(float(each.std()), 4)) for each in cosines))


def hide(table: Tensor, shares: dict[str, float]) -> Tensor:
    hidden = {group: torch.rand(len(table), 1) < shares.get(group, 0) for group in GROUPS}
    hidden["cells"] |= hidden["whole"]
    hidden["rewrites"] |= hidden["whole"]
    return table.masked_fill(
        torch.cat([hidden[group].expand(-1, n) for group, n in GROUPS.items()], dim=1), torch.nan
    )


def fit_judge(table: Tensor, planted: Tensor) -> Judge:
    judge = Judge()
    judge.centre.copy_(table.nanmean(0).nan_to_num())
    judge.spread.copy_((table - judge.centre).square().nanmean(0).sqrt().nan_to_num(1))
    judge.planted_rate.copy_(planted.mean())
    # A word that was rewritten stands twice, so that having no rewrite says nothing about a word.
    rewritten = ~table[:, -1].isnan()
    table = torch.cat([hide(table, {"rewrites": 1}), table[rewritten]])
    planted = torch.cat([planted, planted[rewritten]])
    steps = 3000
    optimizer = torch.optim.AdamW(judge.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=steps)
    for _ in range(steps):
        batch = torch.randint(len(table), (1024,))
        optimizer.zero_grad()
        binary_cross_entropy_with_logits(judge(hide(table[batch], HIDDEN)), planted[batch]).backward()
        optimizer.step()
        schedule.step()
    return judge


def fit(captions: Path, work: Path, rng: np.random.Generator) -> Constants:
    whole, encoder = read_dataset(captions), Encoder()
    aside = whole.take(whole.image_index < SET_ASIDE)
    if not (work / "tagger" / "model.json").exists():
        seensaid.train_tagger(whole.take(whole.image_index >= SET_ASIDE), work / "tagger")
    tagger = load_tagger(work / "tagger", device="auto", cache=None)
    encoded = EncodedPairs.encode(encoder, aside, grid=True)
    constants = Constants(encoder.backbone.revision, fit_scale(encoded, rng), Judge())
    planter = Planter(encoded.dataset, Assessor(encoded, constants, seed=0).words(None, ()), rng)
    audits, labels = [], []
    for cut in CUTS:
        dataset, planted = planter.cut(*cut)
        assessor = Assessor(EncodedPairs.encode(encoder, dataset, grid=True), constants, seed=0)
        words = assessor.words(tagger, ())
        audits.append((assessor, words))
        labels += [place in planted for place in zip(words.found.pairs, words.found.starts, strict=True)]
    is_planted = torch.tensor(labels).float()
    first = fit_judge(torch.cat([as_table(words.clues) for _, words in audits]), is_planted)
    for assessor, words in audits:
        ratios = first.log_ratios({group: clues for group, clues in words.clues.items() if group != "tagger"})
        words.look_again(
            most_doubted(expit(ratios), words.found.pairs, above=0.6, per_pair=2), assessor.caption_of
        )
    return replace(
        constants, judge=fit_judge(torch.cat([as_table(words.clues) for _, words in audits]), is_planted)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("captions", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the tagger")
    parser.add_argument("--out", type=Path, default=PATH)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("seensaid").setLevel(logging.INFO)
    with seeded(0) as generator:
        fit(arguments.captions, arguments.work, generator).save(arguments.out)
