"""Prior shift: how much likelier a dataset's claims are to be wrong than the calibration's, in logits."""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_expit

SHIFT_DEVIATION = 1.0
"""Of the Gaussian prior on the shift."""


def highest_shift(*, is_verified: bool, is_calibrated: bool = True) -> float:
    """`is_verified` if the verifier saw every image, and `is_calibrated` if the backbone has its own file."""
    if is_verified:
        return 3.0
    # The backbone alone takes a detailed caption's true words for errors, and so overestimates the shift.
    # An uncalibrated one's bias cannot be told from a high rate of errors at all.
    return 1.5 if is_calibrated else 0.0


def fit_shift(logits: np.ndarray, priors: np.ndarray, weights: np.ndarray, highest: float) -> float:
    """The most probable shift from 0 to `highest`.

    It is never negative, or an obviously wrong word would pass in a dataset whose errors are rare.
    """
    if highest == 0:
        return 0.0
    known = ~np.isnan(logits)
    ratios, priors, weights = (logits - priors)[known], priors[known], weights[known]

    def loss(shift: float) -> float:
        likelihoods = np.logaddexp(log_expit(priors + shift) + ratios, log_expit(-priors - shift))
        return float((shift / SHIFT_DEVIATION) ** 2 / 2 - weights @ likelihoods)

    return round(float(minimize_scalar(loss, bounds=(0, highest)).x), 3)
