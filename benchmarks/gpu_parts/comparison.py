"""How far an output on the device lies from the CPU's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

# An audit leaves a score out on one side of a threshold, and rounding can move a pair across it.
_MOST_MISSING_ON_ONE_SIDE = 0.1


class Check(NamedTuple):
    passed: bool
    text: str


class Output(NamedTuple):
    values: Any
    """Texts, or numbers with one item in each row. None and NaN stand for a missing number."""
    tolerance: float


def compare(name: str, found: Output, expected: Output) -> Check:
    value = error(found.values, expected.values)
    return Check(value <= expected.tolerance, f"{name}: error {value:.4f}, at most {expected.tolerance}")


def error(found: Sequence[Any], expected: Sequence[Any]) -> float:
    """For texts, the share that differ. For numbers, the RMS difference over the CPU's deviation among items.

    A seeded network gives all items nearly the same output, so a cosine would pass one that ignores its
    input. Here that has an error of at least 1, and items in the wrong order have about 1.4.
    """
    if len(expected) == 0 or np.shape(found) != np.shape(expected):
        return np.inf
    if isinstance(expected[0], str):
        return float(np.mean(np.array(found) != np.array(expected)))
    ours, theirs = (np.ma.masked_invalid(np.array(each, float)) for each in (found, expected))
    squares = (ours - theirs) ** 2
    if not squares.count() or np.mean(ours.mask != theirs.mask) > _MOST_MISSING_ON_ONE_SIDE:
        return np.inf
    variance = np.ma.atleast_1d(theirs.var(0)).mean()
    return float(np.sqrt(squares.mean() / variance)) if variance else np.inf
