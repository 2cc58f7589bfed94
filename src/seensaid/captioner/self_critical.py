"""The second stage (Fu et al., Eq. 2): draw captions, and favour those that score above their fellows."""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor, nn

from seensaid.base.devices import mixed_precision
from seensaid.captioner.architectures import Architecture, Memory, State
from seensaid.captioner.model import Captioner
from seensaid.captioner.pairs import Batch, TrainingPairs
from seensaid.captioner.reward import CiderReward
from seensaid.captioner.task import CaptionerTask, References
from seensaid.captioner.vocabulary import END, PAD, START, UNKNOWN
from seensaid.training import Schedule, Visual, VisualSource

SCHEDULE = Schedule(epochs=3, batch_size=96, learning_rate=2e-4, weight_decay=0.0)
DRAWS = 5
_MOST_REFERENCES = 50
# Label smoothing leaves a tenth of each prediction on words that never fit. Cooling the draws avoids them.
TEMPERATURE = 0.7


class SelfCriticalTask(CaptionerTask):
    def __init__(
        self, captioner: Captioner, source: VisualSource, pairs: TrainingPairs, validation: References | None
    ) -> None:
        super().__init__(captioner, source, pairs, validation)
        self.reward = CiderReward(pairs.by_image())

    def begin(self, schedule: Schedule) -> None:
        """The first stage has prepared the model."""

    def batches(self, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        return self.pairs.shuffled(size, rng, _MOST_REFERENCES)

    def divide(self, batch: np.ndarray, count: int) -> tuple[list[np.ndarray], np.ndarray]:
        parts = self.pairs.divide(batch, count)
        return parts, np.array([self.pairs.image_count(part) for part in parts])

    def loss(self, batch: np.ndarray, done: float) -> Tensor:
        model, written = self.captioner.network, self.pairs.batch(batch, self.source)
        # The gradient must be of the policy that drew the captions. cuDNN's LSTM has none in eval mode.
        for module in model.modules():
            module.training = not isinstance(module, nn.Dropout)
        with mixed_precision(self.source.device):
            with torch.no_grad():
                drawn = draw(model, model.encode(written.visual), self.captioner.max_words)
                trust = self.method.trust(model, written, done)
            torch.clear_autocast_cache()  # Older torch would reuse the weights that it cast with no gradient.
            rewards = torch.from_numpy(self.reward(drawn, written.labels, written.owners, trust))
            rewards = rewards.float().to(drawn.device)
            surrogate = policy_loss(model, written.visual, drawn, rewards)
        # The surrogate's own value says nothing, so the curve shows Eq. 2's: minus the mean reward.
        return surrogate - surrogate.detach() - rewards.mean()


def policy_loss(model: Architecture, visual: Visual, drawn: Tensor, rewards: Tensor) -> Tensor:
    """Its gradient estimates Eq. 2's. A draw's baseline is the mean reward of its image's other draws."""
    draws = rewards.shape[1]
    advantages = (rewards - rewards.mean(1, keepdim=True)).flatten() * draws / (draws - 1)
    labels = drawn.flatten(0, 1)
    order = (labels != PAD).sum(1).argsort(descending=True, stable=True)
    batch = Batch(visual, order // draws, labels[order], advantages[order, None].expand_as(labels))
    losses = nn.functional.cross_entropy(
        _policy(batch.logits(model)), batch.labels[batch.real], reduction="none"
    )
    return (batch.weights[batch.real] * losses).sum() / len(labels)


@torch.no_grad()
def draw(model: Architecture, memory: Memory, max_words: int) -> Tensor:
    """[images, draws, length]: random captions, each with its end token if it reached one, then padding."""
    images, device = len(memory[0]), memory[0].device
    drawn = torch.full((images, DRAWS, max_words), PAD, device=device)
    active, tokens = torch.arange(images, device=device), torch.full((images, DRAWS), START, device=device)
    state: State = []
    for position in range(max_words):
        hidden, state = model.step(memory, state, tokens)
        unfinished = (tokens != END) & (tokens != PAD)
        shares = _policy(model.output(hidden[unfinished])).softmax(-1).cumsum(-1)
        # Far quicker than torch.multinomial, which draws a number for every word.
        marks = (1 - torch.rand(len(shares), 1, device=device)) * shares[:, -1:]
        tokens = torch.full_like(tokens, PAD)
        tokens[unfinished] = torch.searchsorted(shares, marks)[:, 0]
        drawn[active, :, position] = tokens
        going = (tokens > END).any(1)
        if not going.any():
            break
        if not going.all():
            active, tokens = active[going], tokens[going]
            memory, state = ([tensor[going] for tensor in each] for each in (memory, state))
    return drawn[..., : position + 1]


def _policy(logits: Tensor) -> Tensor:
    never = torch.zeros(logits.shape[-1], device=logits.device)
    never[[PAD, START, UNKNOWN]] = -math.inf
    return torch.add(never, logits, alpha=1 / TEMPERATURE)
