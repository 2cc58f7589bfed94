"""Training a captioner, as the loop sees it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from seensaid.base.devices import mixed_precision
from seensaid.captioner.architectures.rstnet import RstNet
from seensaid.captioner.language_task import pretrain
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
    watch: Callable[[CaptionerTask, float], None] | None = None

    def __init__(
        self, captioner: Captioner, source: VisualSource, pairs: TrainingPairs, validation: References | None
    ) -> None:
        super().__init__()
        self.model = captioner.network
        self.method = METHODS[captioner.settings.method](captioner.network, captioner.settings.nic_options)
        self.captioner, self.source, self.pairs, self._validation = captioner, source, pairs, validation
        self.to(source.device)

    def begin(self, schedule: Schedule) -> None:
        network = self.captioner.network
        network.standardiser.fit(self.source.sample())
        if isinstance(network, RstNet):
            pretrain(network.language, self.pairs, schedule)

    def batches(self, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        return self.pairs.shuffled(size, rng)

    def divide(self, batch: np.ndarray, count: int) -> tuple[list[np.ndarray], np.ndarray]:
        parts = self.pairs.divide(batch, count)
        return parts, np.array([self.pairs.weight(part) for part in parts])

    def loss(self, batch: np.ndarray, done: float) -> Tensor:
        with mixed_precision(self.source.device):
            return self.method.loss(self.captioner.network, self.pairs.batch(batch, self.source), done)

    def end_epoch(self, done: float) -> None:
        if self.watch:
            self.watch(self, done)
        self.method.end_epoch()

    def validate(self) -> float | None:
        if self._validation is None:
            return None
        candidates = list(self.captioner.captions(self._validation.source, beams=1))
        return caption_scores(candidates, self._validation.captions)["cider"]
