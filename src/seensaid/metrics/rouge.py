"""ROUGE-L, with precision and recall each taken from their own best reference."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from seensaid.metrics.corpus import Corpus
from seensaid.metrics.statistics import Statistics, ratio

BETA = 1.2


def rouge_l(corpus: Corpus) -> Statistics:
    pairs = zip(corpus.candidates, corpus.references, strict=True)
    common = np.array([length for pair in pairs for length in _common_subsequence_lengths(*pair)])
    first_references = np.searchsorted(corpus.reference_image, np.arange(len(corpus)))
    precision = ratio(np.maximum.reduceat(common, first_references), corpus.candidate_lengths)
    recall = np.maximum.reduceat(common / corpus.reference_lengths, first_references)
    return Statistics.mean_of(ratio((1 + BETA**2) * precision * recall, recall + BETA**2 * precision))


def _common_subsequence_lengths(candidate: list[str], references: list[list[str]]) -> Iterator[int]:
    """Bit-parallel LCS: an integer holds a row of the usual table, with a 0 wherever the row steps up."""
    places: dict[str, int] = {}
    for place, token in enumerate(candidate):
        places[token] = places.get(token, 0) | 1 << place
    all_places = (1 << len(candidate)) - 1
    for reference in references:
        row = all_places
        for token in reference:
            if token in places:
                matches = row & places[token]
                row = (row + matches) | (row - matches)
        yield len(candidate) - (row & all_places).bit_count()
