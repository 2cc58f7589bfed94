"""A method against its baseline, seed by seed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import stats

from seensaid import metrics

NOTE = "A gain is the mean difference over the seeds, and ± is half of its 95% t-interval."
_RESAMPLES = 1000


def gain(method: Sequence[float], baseline: Sequence[float]) -> tuple[float, float | None]:
    """The mean paired difference, and half of its 95% interval if there are several seeds."""
    differences = np.subtract(method, baseline)
    if len(differences) == 1:
        return float(differences[0]), None
    return float(differences.mean()), float(stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences))


def gain_over_images(method: np.ndarray, baseline: np.ndarray) -> tuple[float, float, float | None]:
    """The mean difference of scores [seeds, images], and half of its 95% intervals over images and seeds."""
    first, second = (metrics.Statistics.mean_of(each.mean(axis=0)) for each in (method, baseline))
    difference, (low, high), _ = metrics.compare(first, second, _RESAMPLES, 0)
    over_seeds = gain(method.mean(axis=1).tolist(), baseline.mean(axis=1).tolist())[1]
    return difference, (high - low) / 2, over_seeds
