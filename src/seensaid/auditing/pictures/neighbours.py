"""The nearest binary codes by Hamming distance: exactly among few, and in the nearest clusters among many."""

from __future__ import annotations

import math

import numpy as np
import torch

from seensaid.features.inverted_file import InvertedFile, k_means, nearest_centroids

MOST_FOR_EXACT_SEARCH = 30_000
_CLUSTERS_SEARCHED = 32


class CodeIndex:
    """An inverted file, and not a graph, since it gives the same answers with any number of threads."""

    def __init__(self, codes: np.ndarray) -> None:
        lists = 1 if len(codes) <= MOST_FOR_EXACT_SEARCH else 2 * math.isqrt(len(codes))
        self._index = InvertedFile(codes, _signs, lists)

    def nearest(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a query's row and a code's row, with up to `count` for each query."""
        _, found = self._index.search(queries, count, _CLUSTERS_SEARCHED)
        return np.nonzero(found >= 0)[0], found[found >= 0]


def clusterings(sample: np.ndarray, clusters: int, count: int) -> list[np.ndarray]:
    """The centroids of `count` clusterings, each fitted on other codes of the `sample`."""
    return [k_means(sample, _signs, clusters, seed).numpy() for seed in range(count)]


def clusters_of(codes: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    return nearest_centroids(codes, _signs, torch.tensor(centroids), 1)[:, 0]


def _signs(codes: np.ndarray) -> torch.Tensor:
    """The product of two is the number of bits, less twice their Hamming distance."""
    return torch.from_numpy(np.unpackbits(codes, axis=1).view(np.int8) * 2 - 1).float()
