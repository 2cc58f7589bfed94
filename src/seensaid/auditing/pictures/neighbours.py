"""The nearest binary codes by Hamming distance: exactly among few, and in the nearest clusters among many."""

from __future__ import annotations

import math

import numpy as np

MOST_FOR_EXACT_SEARCH = 30_000
_CLUSTERS_SEARCHED = 32


class CodeIndex:
    """An inverted file, and not a graph, since it gives the same answers with any number of threads."""

    def __init__(self, codes: np.ndarray) -> None:
        import faiss

        bits = 8 * codes.shape[1]
        self._index: faiss.IndexBinary = faiss.IndexBinaryFlat(bits)
        if len(codes) > MOST_FOR_EXACT_SEARCH:
            clustered = faiss.IndexBinaryIVF(self._index, bits, math.isqrt(len(codes)))
            clustered.cp.max_points_per_centroid, clustered.nprobe = 64, _CLUSTERS_SEARCHED
            clustered.train(codes)
            self._index = clustered
        self._index.add(codes)

    def nearest(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a query's row and a code's row, with up to `count` for each query."""
        _, found = self._index.search(queries, count)
        return np.nonzero(found >= 0)[0], found[found >= 0]
