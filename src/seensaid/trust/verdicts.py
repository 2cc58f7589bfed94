"""Weighing the two accounts of a caption that fits badly: another image's, or right but for one word."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seensaid.trust.judge import Judge
from seensaid.trust.pairs import PairTrust
from seensaid.trust.rewrites import Rewrites, most_doubted
from seensaid.trust.words import WordTrust

# Evidence against a word, as a log ratio, from which it counts as doubted whatever the dataset's rate.
_DOUBTED_FROM = 2.0
_ROUNDS = 3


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
        match = _match_once_mended(pairs, owners, wrong, rewrites, match)
    return Verdicts(match, wrong)


def _match_once_mended(
    pairs: PairTrust, owners: np.ndarray, wrong: np.ndarray, rewrites: Rewrites, match: np.ndarray
) -> np.ndarray:
    return match
