"""Training RSTNet's language model on the captions alone, before the captioner that reads it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from seensaid.base.devices import mixed_precision
from seensaid.base.progress import log
from seensaid.captioner.architectures.rstnet import LanguageModel
from seensaid.captioner.pairs import TrainingPairs
from seensaid.captioner.vocabulary import PAD, START
from seensaid.training import Schedule, Task, fit


def pretrain(model: LanguageModel, pairs: TrainingPairs, schedule: Schedule) -> None:
    """For a quarter of the captioner's epochs. It is then frozen again."""
    log.info("Training the language model first")
    fit(
        _LanguageTask(model.requires_grad_(True), pairs),
        replace(schedule, epochs=max(1, schedule.epochs // 4)),
    )
    model.requires_grad_(False).zero_grad()


class _LanguageTask(Task):
    def __init__(self, model: LanguageModel, pairs: TrainingPairs) -> None:
        super().__init__()
        self.model: LanguageModel = model
        self._pairs = pairs

    def batches(self, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        return self._pairs.shuffled(size, rng)

    def divide(self, batch: np.ndarray, count: int) -> tuple[list[np.ndarray], np.ndarray]:
        parts = np.array_split(batch, count)
        return parts, np.array([self._pairs.label_count(part) for part in parts])

    def loss(self, batch: np.ndarray, done: float) -> Tensor:
        labels = torch.from_numpy(self._pairs.padded(batch)[0]).to(self.model.embedding.weight.device)
        with mixed_precision(labels.device):
            hidden = self.model(nn.functional.pad(labels[:, :-1], (1, 0), value=START))
            return nn.functional.cross_entropy(
                self.model.output(hidden[labels != PAD]), labels[labels != PAD]
            )

    def validate(self) -> None:
        return None
