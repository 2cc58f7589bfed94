"""Corpus BLEU-1 to 4, with the closest reference length."""

from __future__ import annotations

from functools import partial

import numpy as np

from seensaid.metrics.corpus import MAX_ORDER, Corpus, NGrams
from seensaid.metrics.statistics import Statistics


def bleu(corpus: Corpus) -> dict[str, Statistics]:
    """Each row holds four counts of matched n-grams, four of all n-grams, and the reference length."""
    matched = [_clipped_matches(ngrams, len(corpus)) for ngrams in corpus.ngrams]
    totals = [np.maximum(corpus.candidate_lengths - offset, 0) for offset in range(MAX_ORDER)]
    rows = np.column_stack([*matched, *totals, _closest_reference_lengths(corpus)])
    return {f"bleu{order}": Statistics(rows, partial(_formula, order)) for order in range(1, MAX_ORDER + 1)}


def _clipped_matches(ngrams: NGrams, images: int) -> np.ndarray:
    shared = ngrams.in_candidate >= 0
    most_in_one_reference = np.zeros_like(ngrams.candidates.times)
    np.maximum.at(most_in_one_reference, ngrams.in_candidate[shared], ngrams.references.times[shared])
    clipped = np.minimum(ngrams.candidates.times, most_in_one_reference)
    return np.bincount(ngrams.candidates.sentence, clipped, images)


def _closest_reference_lengths(corpus: Corpus) -> np.ndarray:
    image, lengths = corpus.reference_image, corpus.reference_lengths
    closest_then_shortest = np.lexsort((lengths, abs(lengths - corpus.candidate_lengths[image]), image))
    return lengths[closest_then_shortest[np.searchsorted(image, np.arange(len(corpus)))]]


def _formula(order: int, sums: np.ndarray) -> np.ndarray:
    matched, totals, reference_length = sums[..., :MAX_ORDER], sums[..., MAX_ORDER:-1], sums[..., -1]
    precisions = _smoothed_ratio(matched, totals)[..., :order]
    brevity = np.exp(np.minimum(0, 1 - 1 / _smoothed_ratio(totals[..., 0], reference_length)))
    return brevity * precisions.prod(axis=-1) ** (1 / order)


def _smoothed_ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The COCO evaluation's constants, which show in per-image values."""
    return (numerator + 1e-15) / (denominator + 1e-9)
