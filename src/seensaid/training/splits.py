"""The training and validation data of a run."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from seensaid.base.errors import InputError
from seensaid.base.progress import log
from seensaid.data import Dataset, DataSource, ReadOptions, read_dataset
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
    def read(
        cls, data: DataSource, val: DataSource | None, options: ReadOptions, val_split: str | None, seed: int
    ) -> Splits:
        """Without `val` or `val_split`, a few of the training images are held out if they can be spared."""
        if val is None and val_split is not None and options.split is None:
            raise InputError("--val-split needs --split too, or training would use the validation images.")
        rng = np.random.default_rng(seed)
        whole = read_dataset(data, options)
        whole.require_captions()
        if val is not None or val_split is not None:
            given = read_dataset(data if val is None else val, replace(options, split=val_split))
            given.require_captions()
            return cls(whole, whole, given.take(_of_some_images(given, _VALIDATION_IMAGES, rng)))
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
