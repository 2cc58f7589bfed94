"""P(match) for every pair of a dataset."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seensaid.auditing.margins import Margins, Pairing
from seensaid.auditing.mixture import CosineScale, Curve, Null, fit_cosines, fit_margins
from seensaid.features.search import nearest_others, sample

_PAIRS_FITTED_ON = 12_000
_LEAST_NULL_PAIRS = 3000
# A look-alike is one of this share of the images, the nearest.
_LOOKALIKE_SHARE = 1 / 75
_LEAST_LOOKALIKES = 3


class Scores(NamedTuple):
    margin: np.ndarray
    cosine: np.ndarray


@dataclass(frozen=True)
class Calibration:
    by_margin: Curve | None
    by_cosine: Curve | None

    @property
    def can_judge(self) -> bool:
        return self.by_margin is not None or self.by_cosine is not None

    def match(self, scores: Scores) -> np.ndarray:
        """Either score is enough to condemn a pair. With neither curve, nothing speaks against any."""
        match = np.ones(len(scores.margin))
        for curve, values in zip((self.by_margin, self.by_cosine), scores, strict=True):
            if curve is not None:
                match = np.minimum(match, curve(values))
        return match


class PairTrust:
    def __init__(
        self, pairing: Pairing, scale: CosineScale | None, rng: np.random.Generator, lookalikes: bool = True
    ) -> None:
        """`lookalikes` is whether the space is fine enough to tell a caption's image from a similar one."""
        self.pairing, self._scale = pairing, scale
        self.margins = Margins(pairing, rng)
        cosines = pairing.cosines(pairing.images, pairing.texts)
        self.scores = Scores(self.margins.of(pairing.images, pairing.texts, cosines), cosines)
        self._fitted_on = sample(len(pairing), _PAIRS_FITTED_ON, rng)
        self._nulls = self._make_nulls(rng)[: 2 if lookalikes else 1]
        self.calibration = self.calibrate(self.scores)
        self.match = self.calibration.match(self.scores)

    def calibrate(self, scores: Scores) -> Calibration:
        margins, cosines = (each[self._fitted_on] for each in scores)
        return Calibration(
            fit_margins(margins, self._nulls), self._scale and fit_cosines(cosines, self._scale)
        )

    def _make_nulls(self, rng: np.random.Generator) -> list[Null]:
        """Move real captions to random images, and to images that look like their own."""
        pairing, bank = self.pairing, self.margins.image_bank
        if len(bank) < 2:
            return []
        sources = np.resize(np.arange(len(self._fitted_on)), max(len(self._fitted_on), _LEAST_NULL_PAIRS))
        pairs = self._fitted_on[sources]
        owners, owner_of = np.unique(pairing.images[pairs], return_inverse=True)
        count = max(_LEAST_LOOKALIKES, round(_LOOKALIKE_SHARE * len(bank)))
        nearest = nearest_others(pairing.image_vectors, owners, bank, count)
        lookalikes = nearest[owner_of, rng.integers(nearest.shape[1], size=len(pairs))]
        # A wrong caption's true image may be elsewhere in the dataset, or not in it at all.
        true_images = np.where(rng.random(len(pairs)) < 0.5, self.scores.cosine[pairs], -np.inf)
        texts, paired = pairing.texts[pairs], pairing.paired()
        nulls = []
        for images in (rng.choice(bank, len(pairs)), lookalikes):
            margins = self.margins.of(images, texts, pairing.cosines(images, texts), true_images)
            wrong = ~paired[images, texts]
            nulls.append(Null(margins[wrong], sources[wrong]))
        return nulls
