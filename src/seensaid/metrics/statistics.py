"""A score as per-image statistics and a formula over their sum, so that resampling images is cheap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Statistics:
    rows: np.ndarray
    """[images, columns]"""
    formula: Callable[[np.ndarray], np.ndarray]
    """Turns [..., columns] sums of rows into [...] scores."""

    @classmethod
    def mean_of(cls, values: np.ndarray) -> Statistics:
        return cls(np.column_stack([values, np.ones(len(values))]), lambda sums: sums[..., 0] / sums[..., 1])

    def overall(self) -> float:
        return float(self.formula(self.rows.sum(axis=0)))

    def per_image(self) -> np.ndarray:
        return self.formula(self.rows)


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, with zero where the denominator is zero."""
    return np.divide(numerator, denominator, out=np.zeros(np.shape(numerator)), where=denominator != 0)
