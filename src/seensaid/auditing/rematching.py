"""A rejected caption is still a good sentence: find a training image that it does fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from seensaid.auditing.pairs import PairTrust

REJECTED_BELOW = 0.5
_WEIGHT_OF_A_MOVED_CAPTION = 0.5
# A pair that would count less than this costs more time than it teaches.
_LEAST_WEIGHT = 0.1


@dataclass(frozen=True)
class Repairing:
    """What to train on: captions, each with an image and a weight."""

    captions: np.ndarray
    """The pair that each caption comes from."""
    images: np.ndarray
    weights: np.ndarray
    moved: np.ndarray


def repair(trust: PairTrust) -> Repairing:
    """Keep pairs at their P(match), and move each rejected caption to the image that it fits best."""
    pairing, rivals = trust.pairing, trust.margins.rival_images
    kept = np.flatnonzero(trust.match >= _LEAST_WEIGHT)
    rejected = np.flatnonzero((trust.match < REJECTED_BELOW) & np.isfinite(rivals.cosines[pairing.texts, 0]))
    fit = np.ones(len(rejected))
    if trust.calibration.by_cosine:
        fit = trust.calibration.by_cosine(rivals.cosines[pairing.texts[rejected], 0])
    rejected, fit = rejected[fit >= REJECTED_BELOW], fit[fit >= REJECTED_BELOW]
    return Repairing(
        captions=np.concatenate([kept, rejected]),
        images=np.concatenate([pairing.images[kept], rivals.rows[pairing.texts[rejected], 0]]),
        weights=np.concatenate(
            [trust.match[kept], _WEIGHT_OF_A_MOVED_CAPTION * fit * (1 - trust.match[rejected])]
        ),
        moved=np.arange(len(kept) + len(rejected)) >= len(kept),
    )
