"""Training a captioner, as the loop sees it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from seensaid.base.devices import mixed_precision
from seensaid.captioner.methods import METHODS
from seensaid.captioner.model import Captioner
from seensaid.captioner.pairs import TrainingPairs
from seensaid.metrics import caption_scores
from seensaid.training import Schedule, Task, VisualSource

SCHEDULE = Schedule(epochs=4, batch_size=96, learning_rate=2e-3, weight_decay=0.1)


@dataclass(frozen=True)
class References:
    source: VisualSource
    captions: list[list[str]]
    """For each image of `source`."""


class CaptionerTask(Task):
    validation_name = "CIDEr"

    def __init__(
        self, captioner: Captioner, source: VisualSource, pairs: TrainingPairs, validation: References | None
    ) -> None:
        super().__init__()
        self.model = captioner.network.to(source.device)
        self.method = METHODS[captioner.settings.method]()
        self._captioner, self._source, self._pairs, self._validation = captioner, source, pairs, validation
        captioner.network.standardiser.fit(source.sample())

    def batches(self, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        return self._pairs.shuffled(size, rng)

    def loss(self, batch: np.ndarray, done: float) -> Tensor:
        with mixed_precision(self._source.device):
            return self.method.loss(self._captioner.network, self._pairs.batch(batch, self._source), done)

    def validate(self) -> float | None:
        if self._validation is None:
            return None
        candidates = list(self._captioner.captions(self._validation.source, beams=1))
        return caption_scores(candidates, self._validation.captions)["cider"]
