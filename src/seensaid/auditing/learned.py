"""A shared space for images and captions, learned from the pairs alone, for a backbone with no text side."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from seensaid.auditing.margins import Pairing
from seensaid.auditing.pairs import PairTrust
from seensaid.auditing.ridge import LeaveOneOutRidge
from seensaid.features.search import Vectors, chunks

_ROUNDS = 3
_WIDTH = 192
_PENALTY = 100.0


@dataclass(frozen=True)
class _Projected:
    """Sparse rows seen through a dense basis, computed when asked for."""

    rows: csr_array
    centre: np.ndarray
    basis: np.ndarray

    def __len__(self) -> int:
        return self.rows.shape[0]

    def __getitem__(self, index: np.ndarray) -> np.ndarray:
        return self.rows[index] @ self.basis - self.centre @ self.basis


def learn_pair_trust(
    pooled: Vectors, words: csr_array, images: np.ndarray, texts: np.ndarray, rng: np.random.Generator
) -> PairTrust:
    """Predict each image's tf-idf from all other images, and refit with the pairs that this trusts.

    `words` is [texts, terms] of 0 and 1; `images` and `texts` give each pair's rows.
    """
    tf_idf = words @ diags_array(np.log((1 + words.shape[0]) / (1 + words.sum(0))))
    tf_idf = (diags_array(1 / np.sqrt(tf_idf.power(2).sum(1)).clip(min=1e-6)) @ tf_idf).astype(np.float32)
    match = np.ones(len(images))
    for _ in range(_ROUNDS):
        weights = np.bincount(images, match + 1e-3)
        averaging = csr_array(
            ((match + 1e-3) / weights[images], (images, texts)), (len(pooled), words.shape[0])
        )
        ridge = LeaveOneOutRidge(pooled, (averaging @ tf_idf).astype(np.float32), weights, _PENALTY)
        basis = np.linalg.svd(ridge.coefficients, full_matrices=False)[2][:_WIDTH].T
        predicted = np.concatenate(
            [(ridge.predict(chunk) @ basis).astype(np.float16) for chunk in chunks(len(pooled))]
        )
        pairing = Pairing(predicted, _Projected(tf_idf, ridge.mean_target, basis), images, texts)
        # Similar images get the same prediction here, so vague true captions would pass for look-alikes'.
        trust = PairTrust(pairing, None, rng, lookalikes=False)
        match = trust.match
    return trust
