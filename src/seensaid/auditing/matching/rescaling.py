"""Putting any backbone's and any language's cosines on the scale that the calibration was fitted on."""

from __future__ import annotations

import numpy as np

from seensaid.auditing.batch import Batch
from seensaid.auditing.matching.margins import Pairing
from seensaid.auditing.matching.mixture import Rescaling

_RANDOM_PAIRS = 2000
_LEAST_RANGE = 0.02


def fit_rescaling(sample: Batch, pairing: Pairing, fit: np.ndarray, ceiling: float = np.inf) -> Rescaling:
    """Until random pairs, and those that `fit`, lie where the default backbone's do in English.

    `ceiling` is the cosine of unrelated texts, for a set of one subject, whose random pairs fit too.
    """
    rng, (matching, unrelated) = np.random.default_rng(0), sample.context.calibration.scale
    images, texts = (rng.choice(rows, _RANDOM_PAIRS) for rows in (pairing.image_rows, pairing.text_rows))
    chance = min(float(pairing.cosines(images, texts).mean()), ceiling)
    usual = float(np.average(pairing.own_cosines(), weights=np.nan_to_num(fit, nan=1.0) + 1e-9))
    slope = (matching.mean - unrelated.mean) / max(usual - chance, _LEAST_RANGE)
    return Rescaling(slope, unrelated.mean - slope * chance)
