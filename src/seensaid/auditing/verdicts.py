"""Weighing the two accounts of a caption that fits badly: another image's, or right but for one word."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seensaid.auditing.judge import Judge
from seensaid.auditing.pairs import PairTrust
from seensaid.auditing.rewrites import Rewrites, most_doubted
from seensaid.auditing.words import WordTrust

# Evidence against a word, as a log ratio, from which it counts as doubted whatever the dataset's rate.
_DOUBTED_FROM = 2.0
_ROUNDS = 3
# How often each of `_outcomes` follows from each account. Set by judgement, not fitted.
_OUTCOMES_OF_ONE_WRONG_WORD = (0.6, 0.25, 0.15)
_OUTCOMES_OF_A_MISMATCH = (0.06, 0.14, 0.8)


@dataclass(frozen=True)
class Effort:
    """Which words get the second look."""

    wrong_above: float
    per_pair: int


QUICK, THOROUGH = Effort(0.1, 2), Effort(0.002, 3)


@dataclass(frozen=True)
class Verdicts:
    match: np.ndarray
    """Per pair. A caption that is right but for one word matches."""
    wrong: np.ndarray
    """Per occurrence."""


def decide(
    pairs: PairTrust, words: WordTrust, judge: Judge, effort: Effort | None, caption_of: Callable[[int], str]
) -> Verdicts:
    """With no `effort`, nothing is rewritten."""
    owners = words.found.pairs
    wrong = words.wrong(judge, pairs.match)
    if effort is None:
        return Verdicts(pairs.match, wrong)
    doubts = np.bincount(owners, judge.log_ratios(words.clues) > _DOUBTED_FROM, len(pairs.match))
    may_match = (pairs.match > 0.5) | (doubts <= effort.per_pair)
    chosen = most_doubted(wrong * may_match[owners], owners, effort.wrong_above, effort.per_pair)
    if len(chosen) == 0:
        return Verdicts(pairs.match, wrong)
    rewrites = words.look_again(chosen, caption_of)
    match = pairs.match
    for _ in range(_ROUNDS):
        wrong = words.wrong(judge, match)
        outcomes = _outcomes(pairs, owners, wrong, rewrites)
        match = pairs.match + (1 - pairs.match) * _one_word_to_blame(outcomes, 1 - pairs.match)
    return Verdicts(match, wrong)


def _outcomes(pairs: PairTrust, owners: np.ndarray, wrong: np.ndarray, rewrites: Rewrites) -> np.ndarray:
    """[pairs, 3]: whether one word is wrong and its rival mends the caption, or does not, or neither."""
    right = (1 - wrong).clip(min=1e-3)
    all_right = np.exp(np.bincount(owners, np.log(right), len(pairs.match)))
    alone = (wrong * all_right[owners] / right)[rewrites.occurrences]
    mends = pairs.calibration.match(rewrites.replaced)
    mended, unmended = (
        np.bincount(owners[rewrites.occurrences], alone * share, len(pairs.match))
        for share in (mends, 1 - mends)
    )
    return np.column_stack([mended, unmended, (1 - mended - unmended).clip(min=0)])


def _one_word_to_blame(outcomes: np.ndarray, misfit: np.ndarray) -> np.ndarray:
    """For each pair, P(right but for one word | it fits badly). EM finds which account is the commoner."""
    one_word, other_image = outcomes @ _OUTCOMES_OF_ONE_WRONG_WORD, outcomes @ _OUTCOMES_OF_A_MISMATCH
    share = 0.5
    for _ in range(50):
        posterior = share * one_word / (share * one_word + (1 - share) * other_image)
        share = (misfit @ posterior + 1) / (misfit.sum() + 2)
    return posterior
