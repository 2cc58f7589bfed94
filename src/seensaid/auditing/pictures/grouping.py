"""Sorting pictures into groups of copies."""

from __future__ import annotations

import numpy as np

from seensaid.auditing.pictures.fingerprints import Fingerprints, are_copies
from seensaid.auditing.pictures.neighbours import CodeIndex
from seensaid.base.progress import progress

NEIGHBOURS = 5
"""How many are compared with each picture."""
_QUERIES_AT_ONCE = 16_384


def originals(prints: Fingerprints, preferred: np.ndarray, neighbours: int = NEIGHBOURS) -> np.ndarray:
    """For each of the rows `preferred`, the first of them that shows the same picture. That may be itself.

    A picture joins only one that has joined none, so the frames of a slow pan do not chain into one group.
    With no `neighbours`, only equal bytes are found.
    """
    _, first, inverse = np.unique(prints.keys[preferred], return_index=True, return_inverse=True)
    leader = first[inverse]  # as places in `preferred`
    active = np.sort(first[~prints.is_blank[preferred[first]]])
    # A group of more than `neighbours` is found in parts, whose leaders meet in the next round.
    while neighbours and len(active) > 1:
        better, worse = _links(prints, preferred[active], neighbours)
        for one, other in zip(active[better].tolist(), active[worse].tolist(), strict=True):
            if leader[one] == one and leader[other] == other:
                leader[other] = one
        linked = active[np.union1d(better, worse)]
        active = linked[leader[linked] == linked]
    while (leader[leader] != leader).any():
        leader = leader[leader]
    return preferred[leader]


def _links(prints: Fingerprints, rows: np.ndarray, neighbours: int) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of copies, as places in `rows`: each with its earlier place first, and sorted by that."""
    index, links = CodeIndex(prints.codes[rows]), []
    with progress("Looking for duplicates", len(rows)) as advance:
        for start in range(0, len(rows), _QUERIES_AT_ONCE):
            some = rows[start : start + _QUERIES_AT_ONCE]
            queries, found = index.nearest(prints.codes[some], neighbours + 1)
            queries += start
            pairs = np.minimum(queries, found) * len(rows) + np.maximum(queries, found)
            pairs = np.unique(pairs[queries != found])
            links.append(pairs[are_copies(prints, rows[pairs // len(rows)], prints, rows[pairs % len(rows)])])
            advance(len(some))
    return np.divmod(np.unique(np.concatenate(links)), len(rows))
