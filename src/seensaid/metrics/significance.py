"""How much of a score, or of a gap between two systems, is the luck of which images were scored."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seensaid.metrics.statistics import Statistics

CONFIDENCE = 0.95
_DRAWS_AT_ONCE = 1 << 20


class Comparison(NamedTuple):
    difference: float
    """The system's score minus the baseline's."""
    interval: list[float]
    """The difference's 95% interval, by the paired bootstrap."""
    p_value: float
    """Two-sided, by approximate randomisation: how often exchanging captions leaves as large a gap."""


def interval(statistics: Statistics, resamples: int, seed: int) -> list[float]:
    """The ends of the 95% percentile interval, from resampling images with replacement."""
    return _middle(_bootstrap(statistics, resamples, seed))


def compare(system: Statistics, baseline: Statistics, resamples: int, seed: int) -> Comparison:
    """Compare two systems' statistics for one score, on the same images in the same order."""
    difference = system.overall() - baseline.overall()
    # One seed draws the same images for both.
    differences = _bootstrap(system, resamples, seed) - _bootstrap(baseline, resamples, seed)
    by_chance = _exchanged_differences(system, baseline, resamples, seed)
    as_large = np.count_nonzero(abs(by_chance) >= abs(difference) - 1e-12)
    return Comparison(difference, _middle(differences), float(as_large + 1) / (resamples + 1))


def _bootstrap(statistics: Statistics, resamples: int, seed: int) -> np.ndarray:
    images = len(statistics.rows)
    sums = [
        np.array([np.bincount(drawn, minlength=images) for drawn in draws]) @ statistics.rows
        for draws in _draws(images, (resamples, images), seed)
    ]
    return statistics.formula(np.concatenate(sums))


def _exchanged_differences(system: Statistics, baseline: Statistics, resamples: int, seed: int) -> np.ndarray:
    change = baseline.rows - system.rows
    moved = np.concatenate([exchanged @ change for exchanged in _draws(2, (resamples, len(change)), seed)])
    return system.formula(system.rows.sum(axis=0) + moved) - system.formula(baseline.rows.sum(axis=0) - moved)


def _draws(below: int, shape: tuple[int, int], seed: int) -> Iterator[np.ndarray]:
    """Random integers, a few rows at a time to bound the memory."""
    generator = np.random.default_rng(seed)
    rows, columns = shape
    step = max(1, _DRAWS_AT_ONCE // columns)
    for start in range(0, rows, step):
        yield generator.integers(below, size=(min(step, rows - start), columns))


def _middle(values: np.ndarray) -> list[float]:
    return np.quantile(values, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).tolist()
