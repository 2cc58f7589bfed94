"""A rejected caption is still a good sentence: find a training image that it does fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from seensaid.auditing.matching.mixture import Curve
from seensaid.features.search import nearest
from seensaid.findings.record import MISMATCH_BELOW

_WEIGHT_OF_A_MOVED_CAPTION = 0.5
# A pair that would count less than this costs more time than it teaches.
_LEAST_WEIGHT = 0.1


@dataclass(frozen=True)
class Rematching:
    """What to train on: captions, each with an image and a weight."""

    captions: np.ndarray
    """The pair that each caption comes from."""
    images: np.ndarray
    weights: np.ndarray
    moved: np.ndarray


def rejected_pairs(match: np.ndarray) -> np.ndarray:
    return np.flatnonzero(match < MISMATCH_BELOW)


def rematch(
    match: np.ndarray,
    images: np.ndarray,
    image_vectors: np.ndarray,
    rejected_texts: np.ndarray,
    by_cosine: Curve | None,
) -> Rematching:
    """Keep pairs at their P(match), and move each rejected caption to the other image that it fits best.

    `images` is each pair's row in `image_vectors`. `rejected_texts` has a row for each of `rejected_pairs`.
    """
    kept, rejected = np.flatnonzero(match >= _LEAST_WEIGHT), rejected_pairs(match)
    if len(image_vectors) < 2 or len(rejected) == 0:
        return Rematching(kept, images[kept], match[kept], np.zeros(len(kept), bool))
    cosines, rows = nearest(rejected_texts, image_vectors, 2)
    best = np.arange(len(rejected)), (rows[:, 0] == images[rejected]).astype(int)
    fit = by_cosine(cosines[best]) if by_cosine else np.ones(len(rejected))
    moves = (fit >= MISMATCH_BELOW) & (rows[best] >= 0)
    return Rematching(
        captions=np.concatenate([kept, rejected[moves]]),
        images=np.concatenate([images[kept], rows[best][moves]]),
        weights=np.concatenate(
            [match[kept], (_WEIGHT_OF_A_MOVED_CAPTION * fit * (1 - match[rejected]))[moves]]
        ),
        moved=np.arange(len(kept) + moves.sum()) >= len(kept),
    )
