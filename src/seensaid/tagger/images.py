"""Images with what their captions say: a tagger's training data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from seensaid.training import Visual, VisualSource

IMAGES_PER_BATCH = 64


class Votes(NamedTuple):
    said: Tensor
    """[images, words]"""
    captions: Tensor
    """[images, 1]"""


@dataclass(frozen=True)
class TaggedImages:
    source: VisualSource
    counts: csr_array
    """[images, words]: how many of an image's captions use each word, or their total weight."""
    captions: np.ndarray
    """How many captions each image has, or their total weight."""

    def __getitem__(self, images: np.ndarray) -> tuple[Visual, Votes]:
        votes = self.counts[images].toarray(), self.captions[images, None]
        return self.source[images], Votes(
            *(torch.from_numpy(v).float().to(self.source.device) for v in votes)
        )

    def frequency(self) -> Tensor:
        """The share of the images of which each word is said, kept away from 0 and 1."""
        return torch.from_numpy(((self.counts > 0).sum(0) + 0.5) / (len(self.source) + 1))

    def in_batches(self) -> Iterator[tuple[Visual, Votes]]:
        for start in range(0, len(self.source), IMAGES_PER_BATCH):
            yield self[np.arange(start, min(start + IMAGES_PER_BATCH, len(self.source)))]
