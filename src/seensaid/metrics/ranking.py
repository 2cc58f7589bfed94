"""How well a tagger ranks images, word by word. Rows are images, columns are words, and high is good."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from seensaid.base.errors import InputError


class HumanAgreement(NamedTuple):
    """One value for each word, from 0 to 1, and NaN for a word that no caption uses."""

    average_precision: np.ndarray
    precision_at_human_recall: np.ndarray


def average_precision(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The average precision of each column of `scores` [n, k] against boolean `truth` [n, k].

    Equal scores share one threshold, as in scikit-learn. A column with no positive gives NaN.
    """
    _check(scores, truth)
    result = np.full(scores.shape[1], np.nan)
    for word in np.flatnonzero(truth.any(axis=0)):
        everything = np.sort(scores[:, word])
        positives = np.sort(scores[truth[:, word].astype(bool), word])
        hits = len(positives) - np.searchsorted(positives, positives)
        retrieved = len(everything) - np.searchsorted(everything, positives)
        result[word] = np.mean(hits / retrieved)
    return result


def human_agreement(scores: np.ndarray, counts: np.ndarray, captions_per_image: int = 5) -> HumanAgreement:
    """Judge `scores` [n, k] as one more annotator, against each choice of all captions but one.

    `counts` [n, k] says how many of an image's captions use each word. Equal scores keep their row order.
    """
    _check(scores, counts)
    if captions_per_image < 2 or ((counts < 0) | (counts > captions_per_image)).any():
        raise InputError(
            "Human agreement needs two or more captions an image, and counts from 0 to that number. "
            f"Check the counts and captions_per_image={captions_per_image}."
        )
    result = np.full((2, scores.shape[1]), np.nan)
    for word in np.flatnonzero(counts.any(axis=0)):
        ranked = counts[np.argsort(-scores[:, word].astype(float), kind="stable"), word].astype(np.int64)
        result[:, word] = _word_agreement(ranked, captions_per_image)
    return HumanAgreement(*result)


def _word_agreement(counts: np.ndarray, captions: int) -> tuple[float, float]:
    # Both are `captions` times their usual size. As integers, recall compares exactly with human recall.
    true_positives = counts * (captions - 1)
    false_positives = np.select([counts == 0, counts == 1], [captions, 1], 0)
    found = true_positives.cumsum()
    precision = found / (found + false_positives.cumsum())
    best_at_equal_or_higher_recall = np.maximum.accumulate(precision[::-1])[::-1]
    found_by_humans = (counts * (counts - 1)).sum()
    return (
        (best_at_equal_or_higher_recall * true_positives).sum() / found[-1],
        precision[np.searchsorted(found, found_by_humans)],
    )


def _check(scores: np.ndarray, answers: np.ndarray) -> None:
    if scores.ndim != 2 or scores.shape != answers.shape:
        raise InputError(f"Scores {scores.shape} and answers {answers.shape} must both be [images, words].")
    if np.isnan(scores).any():
        raise InputError("The scores hold NaN, which has no rank. Leave those images out.")
