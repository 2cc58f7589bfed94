"""Weighing the two accounts of a caption that fits badly: another image's, or right but for one word."""

from __future__ import annotations

import numpy as np

# How often each of the `outcomes` follows from each account. Set by judgement, not fitted.
_OUTCOMES_OF_ONE_WRONG_WORD = (0.6, 0.25, 0.15)
_OUTCOMES_OF_A_MISMATCH = (0.06, 0.14, 0.8)


def outcomes(
    owners: np.ndarray, wrong: np.ndarray, rewritten: np.ndarray, mends: np.ndarray, related: np.ndarray
) -> np.ndarray:
    """[pairs, 3]: whether one word is wrong and its replacement mends the caption, or does not, or neither.

    `mends` is the P(match) of the caption with each of the `rewritten` occurrences replaced. `related`
    is, for each pair, the share of unrelated captions that fit worse. One that fits like those, and that no
    replacement mends, is not right but for one word.
    """
    pairs, right = len(related), (1 - wrong).clip(min=1e-3)
    all_right = np.exp(np.bincount(owners, np.log(right), pairs))
    alone = (wrong * all_right[owners] / right)[rewritten]
    mended, unmended = (np.bincount(owners[rewritten], alone * share, pairs) for share in (mends, 1 - mends))
    unmended = unmended * related
    return np.column_stack([mended, unmended, (1 - mended - unmended).clip(min=0)])


def one_word_to_blame(outcomes: np.ndarray, prior: float) -> np.ndarray:
    """For each pair, P(right but for one word | it fits badly)."""
    one_word, other_image = outcomes @ _OUTCOMES_OF_ONE_WRONG_WORD, outcomes @ _OUTCOMES_OF_A_MISMATCH
    return prior * one_word / (prior * one_word + (1 - prior) * other_image)


def fit_prior(outcomes: np.ndarray, misfit: np.ndarray) -> float:
    """By EM, the share of badly fitting pairs that are right but for one word."""
    prior = 0.5
    for _ in range(50):
        prior = float(misfit @ one_word_to_blame(outcomes, prior) + 1) / float(misfit.sum() + 2)
    return prior
