"""A network with one hidden layer, over groups of features of which any may be missing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

Features = dict[str, np.ndarray]
"""[rows, values] for each group. A NaN marks its group as missing in that row."""

_CLIP = 6.0
_ROWS_AT_A_TIME = 32_768


@dataclass(frozen=True, kw_only=True)
class Classifier:
    groups: dict[str, int]
    """How many values each group has, in the order of the inputs."""
    centre: list[float]
    spread: list[float]
    hidden: list[list[float]]
    """[inputs and a bias, units]"""
    output: list[list[float]]
    """[units and a bias, outputs]"""

    @cached_property
    def _layers(self) -> list[np.ndarray]:
        return [np.array(each, np.float32) for each in (self.hidden, self.output)]

    def logits(self, features: Features) -> np.ndarray:
        """[rows, outputs]"""
        (hidden, output), parts = self._layers, []
        for start in range(0, max(1, len(next(iter(features.values())))), _ROWS_AT_A_TIME):
            some = {name: rows[start : start + _ROWS_AT_A_TIME] for name, rows in features.items()}
            units = self.inputs(some) @ hidden[:-1] + hidden[-1]
            parts.append((units * expit(units)) @ output[:-1] + output[-1])
        return np.concatenate(parts)

    def inputs(self, features: Features) -> np.ndarray:
        """The standardised values, with 0 for a missing group's, then whether each group is there."""
        rows = len(next(iter(features.values())))
        groups = [
            features.get(name, np.full((rows, size), np.nan, np.float32))
            for name, size in self.groups.items()
        ]
        present = np.column_stack([~np.isnan(group).any(1) for group in groups])
        centre, spread = np.array([self.centre, self.spread], np.float32)
        values = ((np.hstack(groups) - centre) / spread).clip(-_CLIP, _CLIP)
        return np.hstack([np.where(present.repeat(list(self.groups.values()), axis=1), values, 0), present])
