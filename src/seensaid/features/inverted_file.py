"""Approximate search by inner product: an inverted file over k-means clusters (Sivic and Zisserman 2003).

It runs on torch alone. On a Mac, faiss brings a second OpenMP runtime, which aborts a process that has
torch's.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch

Vectors = Callable[[np.ndarray], torch.Tensor]
"""From some stored rows, which may be packed, to their float vectors."""

_ROWS_AT_ONCE = 2048
_SAMPLE_PER_LIST, _ITERATIONS = 32, 6
# Centroids are rounded to such steps, so that sums over vectors of ±1 are exact with any number of threads.
_STEP = 2.0**-12


class InvertedFile:
    def __init__(self, rows: np.ndarray, vectors: Vectors, lists: int) -> None:
        """With one list, the search is exact."""
        self._rows, self._vectors = rows, vectors
        self._centroids = k_means(rows, vectors, lists)
        self._members = _grouped(nearest_centroids(rows, vectors, self._centroids, 1)[:, 0], lists)

    def search(self, queries: np.ndarray, count: int, probes: int) -> tuple[np.ndarray, np.ndarray]:
        """For each query, the `count` largest products in its `probes` nearest lists, and their rows.

        The largest comes first. A row is -1 where too few were found.
        """
        best = torch.full((len(queries), count), -torch.inf)
        found = torch.full((len(queries), count), -1)
        probed = nearest_centroids(queries, self._vectors, self._centroids, probes)
        for members, askers in zip(self._members, _grouped(probed.ravel(), len(self._members)), strict=True):
            for rows in _parts(members if len(askers) else members[:0], 4 * _ROWS_AT_ONCE):
                candidates = self._vectors(self._rows[rows]).T
                for some in _parts(askers // probed.shape[1], _ROWS_AT_ONCE):
                    products, places = (self._vectors(queries[some]) @ candidates).topk(min(count, len(rows)))
                    best[some], order = torch.hstack([best[some], products]).topk(count)
                    found[some] = torch.hstack([found[some], torch.from_numpy(rows)[places]]).gather(1, order)
        return best.numpy(), found.numpy()


def k_means(rows: np.ndarray, vectors: Vectors, count: int, seed: int = 0) -> torch.Tensor:
    """Up to `count` centroids of length 1, fitted on a sample of the rows."""
    sample = vectors(rows[np.random.default_rng(seed).permutation(len(rows))[: _SAMPLE_PER_LIST * count]])
    centroids = _unit(sample[:count])
    for _ in range(_ITERATIONS):
        nearest = torch.cat([(part @ centroids.T).argmax(1) for part in sample.split(_ROWS_AT_ONCE)])
        centroids = _unit(centroids.index_add(0, nearest, sample))
    return centroids


def nearest_centroids(rows: np.ndarray, vectors: Vectors, centroids: torch.Tensor, count: int) -> np.ndarray:
    lists = np.zeros((len(rows), min(count, len(centroids))), np.int32)
    for some in _parts(np.arange(len(rows)), _ROWS_AT_ONCE):
        lists[some] = (vectors(rows[some]) @ centroids.T).topk(lists.shape[1]).indices.numpy()
    return lists


def _unit(vectors: torch.Tensor) -> torch.Tensor:
    return (torch.nn.functional.normalize(vectors) / _STEP).round() * _STEP


def _grouped(labels: np.ndarray, count: int) -> list[np.ndarray]:
    """The places of each label, ascending."""
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels, minlength=count).cumsum()[:-1])


def _parts(values: np.ndarray, size: int) -> list[np.ndarray]:
    return [values[start : start + size] for start in range(0, len(values), size)]
