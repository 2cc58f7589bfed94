"""Training a tagger, as the loop sees it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from seensaid.base.devices import mixed_precision
from seensaid.metrics import average_precision
from seensaid.tagger.model import Tagger
from seensaid.training import Schedule, Task, VisualSource
from seensaid.training.task import shuffled_batches

SCHEDULE = Schedule(epochs=6, batch_size=64, learning_rate=8e-4, weight_decay=1.5)

# The share of training during which relevance is held at the identity (§4.1.2).
_IDENTITY_SHARE = 0.5


@dataclass(frozen=True)
class TaggedImages:
    source: VisualSource
    counts: csr_array
    """[images, words]: how many of an image's captions use each word."""

    def said(self, images: np.ndarray) -> Tensor:
        return torch.from_numpy(self.counts[images].toarray() > 0).float()


class TaggerTask(Task):
    validation_name = "word mAP"

    def __init__(self, tagger: Tagger, train: TaggedImages, validation: TaggedImages | None) -> None:
        super().__init__()
        self.model: Tagger = tagger.to(train.source.device)
        self._train, self._validation = train, validation
        sample = train.source.sample()
        tagger.standardiser.fit(sample)
        frequency = ((train.counts > 0).sum(0) + 0.5) / (len(train.source) + 1)
        tagger.start_at(torch.from_numpy(frequency), cells=sample.grid.shape[1])

    def batches(self, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        return shuffled_batches(len(self._train.source), size, rng)

    def loss(self, batch: np.ndarray, done: float) -> Tensor:
        """The log loss of h, summed over the words (§3.2)."""
        if self.model.relevance is not None:
            self.model.relevance.released.fill_(done >= _IDENTITY_SHARE)
        with mixed_precision(self._train.source.device):
            said = self.model(self._train.source[batch]).said
        truth = self._train.said(batch).to(said)
        return binary_cross_entropy_with_logits(said, truth, reduction="sum") / len(batch)

    def validate(self) -> float | None:
        if self._validation is None or self._validation.counts.nnz == 0:
            return None
        said = self.model.predict_all(self._validation.source).said.numpy()
        return float(np.nanmean(average_precision(said, self._validation.counts.toarray() > 0)))

    def finish(self) -> None:
        """Note how each word scores where it is said and where it is not: the audit's yardstick."""
        sums = torch.zeros(2, 3, self._train.counts.shape[1], dtype=torch.float64)
        start = 0
        for seen, _ in self.model.predict(self._train.source):
            said = self._train.said(np.arange(start, start + len(seen)))
            powers = torch.stack([torch.ones_like(seen), seen, seen.square()])
            sums += torch.einsum("giw,piw->gpw", torch.stack([1 - said, said]), powers)
            start += len(seen)
        mean, square = (sums[:, 1:] / sums[:, :1].clamp(min=1)).unbind(1)
        self.model.usual.copy_(torch.stack([mean, (square - mean.square()).clamp(min=0).sqrt()], dim=1))
