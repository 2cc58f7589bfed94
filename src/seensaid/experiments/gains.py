"""A method against its baseline, seed by seed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import stats

NOTE = "A gain is the mean difference over the seeds, and ± is half of its 95% t-interval."


def gain(method: Sequence[float], baseline: Sequence[float]) -> tuple[float, float | None]:
    """The mean paired difference, and half of its 95% interval if there are several seeds."""
    differences = np.subtract(method, baseline)
    if len(differences) == 1:
        return float(differences[0]), None
    return float(differences.mean()), float(stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences))
