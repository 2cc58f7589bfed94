"""Ridge regression from image vectors, which predicts each training image as if it had been left out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from seensaid.features.store import positions_in


@dataclass(frozen=True, kw_only=True)
class LeaveOneOutRidge:
    """The leave-one-out prediction has a closed form, so no folds are needed."""

    centre: np.ndarray
    coefficients: np.ndarray
    mean_target: np.ndarray
    keys: np.ndarray
    """Of the training images. `targets` and `leverage` have a row for each."""
    targets: csr_array
    leverage: np.ndarray

    @classmethod
    def fit(
        cls, vectors: np.ndarray, keys: np.ndarray, targets: csr_array, weights: np.ndarray, penalty: float
    ) -> LeaveOneOutRidge:
        """`targets` is [images, outputs]. `penalty` is per dimension, for features of unit variance."""
        weights = weights.astype(np.float32)
        share = weights / weights.sum()
        centre = share @ vectors
        centred = vectors - centre
        weighted = centred * weights[:, None]
        scatter = (weighted.T @ centred).astype(np.float64)
        ridge = penalty * np.trace(scatter) / weights.sum() + 1e-9
        inverse = np.linalg.inv(scatter + ridge * np.eye(len(scatter))).astype(np.float32)
        leverage = weights * (((centred @ inverse) * centred).sum(1) + 1 / weights.sum())
        return cls(
            centre=centre,
            coefficients=inverse @ (weighted.T @ targets),
            mean_target=share @ targets,
            keys=keys,
            targets=csr_array(targets),
            leverage=leverage.clip(max=0.999),
        )

    def predict(self, vectors: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """[images, outputs], as departures from `mean_target`."""
        rows = positions_in(self.keys, keys)
        leverage = np.where(rows < 0, 0, self.leverage[rows])[:, None]
        own = self.targets[rows.clip(min=0)].toarray() - self.mean_target
        return (((vectors - self.centre) @ self.coefficients - leverage * own) / (1 - leverage)).astype(
            np.float32
        )
