"""A linear map from image features to anything, that judges each image as if it had never seen it."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from seensaid.features.search import Vectors, chunks, unit


class LeaveOneOutRidge:
    """Ridge regression has the leave-one-out prediction in closed form, so no folds are needed."""

    def __init__(self, vectors: Vectors, targets: csr_array, weights: np.ndarray, penalty: float) -> None:
        """`targets` is [images, outputs]. `penalty` is per dimension, for features of unit variance."""
        self._vectors, self._targets, self._weights = vectors, targets, weights.astype(np.float32)
        share = self._weights / self._weights.sum()
        self.mean_target = share @ targets
        self._centre = sum(share[chunk] @ unit(vectors[chunk]) for chunk in chunks(len(vectors)))
        width = vectors[np.arange(1)].shape[1]
        scatter, covariance = np.zeros((width, width)), np.zeros((width, targets.shape[1]), np.float32)
        for chunk in chunks(len(vectors)):
            centred = self._centred(chunk)
            weighted = centred * self._weights[chunk, None]
            scatter += weighted.T @ centred
            covariance += weighted.T @ targets[chunk]
        ridge = penalty * np.trace(scatter) / self._weights.sum() + 1e-9
        self._inverse = np.linalg.inv(scatter + ridge * np.eye(width)).astype(np.float32)
        self.coefficients = self._inverse @ covariance

    def predict(self, images: np.ndarray) -> np.ndarray:
        """[images, outputs], as departures from `mean_target`."""
        centred, weights = self._centred(images), self._weights[images]
        leverage = weights * (((centred @ self._inverse) * centred).sum(1) + 1 / self._weights.sum())
        leverage = leverage.clip(max=0.999)[:, None]
        own = self._targets[images].toarray() - self.mean_target
        return ((centred @ self.coefficients - leverage * own) / (1 - leverage)).astype(np.float32)

    def _centred(self, images: np.ndarray) -> np.ndarray:
        return unit(self._vectors[images]) - self._centre
