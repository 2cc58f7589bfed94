"""The training and validation data of a run."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from seensaid.base.progress import log
from seensaid.data import Dataset
from seensaid.features import Encoder
from seensaid.training.encoded import EncodedPairs

# Validation runs every epoch, so a larger set is cut to a slice.
_VALIDATION_IMAGES = 500
_HELD_OUT_SHARE = 0.04
_LEAST_HELD_OUT = 40


@dataclass(frozen=True)
class Splits:
    whole: Dataset
    """The training data as it was given."""
    train: Dataset
    validation: Dataset | None

    @classmethod
    def of(cls, whole: Dataset, validation: Dataset | None, seed: int) -> Splits:
        """Without `validation`, a few of the training images are held out if they can be spared."""
        rng = np.random.default_rng(seed)
        if validation is not None:
            validation.require_captions()
            return cls(whole, whole, validation.take(_of_some_images(validation, _VALIDATION_IMAGES, rng)))
        count = min(_VALIDATION_IMAGES, int(_HELD_OUT_SHARE * whole.image_count))
        if count < _LEAST_HELD_OUT:
            return cls(whole, whole, None)
        held_out = _of_some_images(whole, count, rng)
        return cls(whole, whole.take(~held_out), whole.take(held_out))

    def encode(self, encoder: Encoder) -> tuple[EncodedPairs, EncodedPairs | None]:
        for note in self.whole.notes:  # such as that every split is being trained on
            log.info("%s: %s", self.whole.label, note)
        if self.validation is None:
            log.info("Too few images to hold some out, so the last epoch is kept. Pass --val to validate.")
        elif self.train is not self.whole:
            log.info(
                "Holding out %d images for validation. Pass --val to train on all.",
                self.validation.image_count,
            )
        train = EncodedPairs.encode(encoder, self.train, grid=True)
        if self.validation is None:
            return train, None
        return train, EncodedPairs.encode(encoder, self.validation, grid=True)


def _of_some_images(dataset: Dataset, count: int, rng: np.random.Generator) -> np.ndarray:
    captioned = np.unique(dataset.image_index[dataset.has_caption()])
    return np.isin(dataset.image_index, rng.permutation(captioned)[:count])
