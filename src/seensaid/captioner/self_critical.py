"""The second stage (Fu et al., Eq. 2): find several captions, and favour those that score above the rest."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from seensaid.base.devices import mixed_precision
from seensaid.captioner.architectures import Architecture
from seensaid.captioner.decoding import search
from seensaid.captioner.model import Captioner
from seensaid.captioner.pairs import Batch, TrainingPairs
from seensaid.captioner.reward import CiderReward, RewardWeights
from seensaid.captioner.task import CaptionerTask, References
from seensaid.captioner.vocabulary import END, PAD
from seensaid.training import Schedule, Visual, VisualSource

# On 7,000 images, three epochs gained half as much as one: the model learnt its references by heart.
SCHEDULE = Schedule(epochs=1, batch_size=96, learning_rate=2e-4, weight_decay=0.0)
BEAMS = 5
_MOST_REFERENCES = 50
# Each image teaches about as much, unless its beams earn nearly the same.
_LEAST_SPREAD = 0.1
# Counting the end token stops "with a". Counting it in full rewards stock endings that CIDEr does not.
_SHARE_OF_END = 0.3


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
        # The gradient must be of the policy that found the captions. cuDNN's LSTM has none in eval mode.
        for module in model.modules():
            module.training = not isinstance(module, nn.Dropout)
        with mixed_precision(self.source.device):
            with torch.no_grad():
                memory, longest = model.encode(written.visual), self.captioner.max_words
                found, _ = search(model, memory, beams=BEAMS, max_words=longest, finish_all=True)
                weights = self.method.reward_weights(model, written, done)
            torch.clear_autocast_cache()  # Older torch would reuse the weights that it cast with no gradient.
            rewards = torch.from_numpy(self._rewards(found, written, weights)).float().to(found.device)
            surrogate = policy_loss(model, written.visual, found, rewards)
        # The surrogate's own value says nothing, so the curve shows Eq. 2's: minus the mean reward.
        return surrogate - surrogate.detach() - rewards.mean()

    def _rewards(self, found: Tensor, written: Batch, weights: RewardWeights) -> np.ndarray:
        with_end = self.reward(found, written.labels, written.owners, weights)
        weights = weights._replace(guesses=None if weights.guesses is None else _without_end(weights.guesses))
        as_scored = self.reward(_without_end(found), _without_end(written.labels), written.owners, weights)
        return _SHARE_OF_END * with_end + (1 - _SHARE_OF_END) * as_scored


def _without_end(tokens: Tensor) -> Tensor:
    return tokens.masked_fill(tokens == END, PAD)


def policy_loss(model: Architecture, visual: Visual, found: Tensor, rewards: Tensor) -> Tensor:
    """Eq. 2's gradient over each image's beams, with their mean reward as the baseline."""
    beams = rewards.shape[1]
    spread, mean = torch.std_mean(rewards, dim=1, keepdim=True)
    advantages = ((rewards - mean) / (spread + _LEAST_SPREAD)).flatten()
    labels = found.flatten(0, 1)
    order = (labels != PAD).sum(1).argsort(descending=True, stable=True)
    batch = Batch(visual, order // beams, labels[order], advantages[order, None].expand_as(labels))
    losses = nn.functional.cross_entropy(batch.logits(model), batch.labels[batch.real], reduction="none")
    return (batch.weights[batch.real] * losses).sum() / len(labels)
