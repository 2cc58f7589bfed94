"""`boilerplate`: the caption is not a description, or is only part of one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.auditing.pictures.fingerprints import likeness
from seensaid.auditing.texts.descriptiveness import Classifier, classifier_for
from seensaid.auditing.texts.patterns import Habits, boilerplate_kind
from seensaid.base.partitions import Partitions, Table
from seensaid.features.encoder import text_keys

_LEAST_IMAGES = 5
_MOST_LIKENESS = 0.15
_POOR_FIT = 0.25
"""As a quantile of the similarities of the dataset's other captions."""


@dataclass(frozen=True)
class BoilerplateState:
    habits: Habits
    classifier: Classifier | None


class Boilerplate(Check[BoilerplateState]):
    name = "boilerplate"
    after = ("mismatch", "duplicate")
    gathers = ("boilerplate", "text_hash", "similarity", "picture_keys", "picture_codes")

    def fit(self, sample: Batch) -> BoilerplateState:
        context = sample.context
        classifier = classifier_for(context.encoder.backbone) if context.has_text else None
        return BoilerplateState(Habits.of(sample.captions, sample.is_tag_list), classifier)

    def score(self, state: BoilerplateState, batch: Batch) -> Columns:
        found = np.array([boilerplate_kind(each, state.habits) is not None for each in batch.captions])
        if state.classifier and not state.habits.lists_keywords:
            found |= state.classifier.describes_nothing(batch.text_vectors)
        return {"boilerplate": found, "text_hash": text_keys(batch.captions).view("<u8")[::2]}

    def partition(self, pairs: Partitions[Table], count: int) -> Partitions[Table]:
        return pairs.shuffled(itemgetter("text_hash"), count)

    def reduce(
        self, state: BoilerplateState, columns: Mapping[str, np.ndarray], ids: Sequence[str]
    ) -> Columns:
        return {"boilerplate": columns["boilerplate"] | _is_stock_phrase(columns)}

    def notes(self, state: BoilerplateState) -> list[str]:
        if state.classifier:
            return []
        return ["With this backbone, captions that describe no picture are found only by their form."]


def _is_stock_phrase(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """Many unlike images share it, and it fits them poorly. A class name or a trigger phrase fits."""
    _, phrases, counts = np.unique(columns["text_hash"], return_inverse=True, return_counts=True)
    similarity, is_stock = columns["similarity"], np.zeros(len(counts), bool)
    if not (is_rare := counts[phrases] < _LEAST_IMAGES).any():
        return is_stock[phrases]
    fits_poorly = np.bincount(phrases, similarity) / counts < np.quantile(similarity[is_rare], _POOR_FIT)
    order, ends = np.argsort(phrases, kind="stable"), counts.cumsum()
    for phrase in np.flatnonzero(fits_poorly & (counts >= _LEAST_IMAGES)).tolist():
        pairs = order[ends[phrase] - counts[phrase] : ends[phrase]]
        pairs = pairs[np.unique(columns["picture_keys"][pairs], return_index=True)[1]]
        is_stock[phrase] = (
            len(pairs) >= _LEAST_IMAGES and likeness(columns["picture_codes"][pairs]) < _MOST_LIKENESS
        )
    return is_stock[phrases]
