"""Cross-entropy on the captions as they are (Fu et al., Eq. 1)."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, nn

from seensaid.captioner.architectures import Decoder
from seensaid.captioner.pairs import Batch
from seensaid.captioner.reward import RewardWeights


class Plain(nn.Module):
    """Every method derives from this one. A method's parameters and buffers go into the checkpoint."""

    weighs_pairs = False
    """Whether an audit chooses and weighs the training pairs."""

    def __init__(self, model: Decoder, options: Collection[str] = ()) -> None:
        super().__init__()

    def loss(self, model: Decoder, batch: Batch, done: float) -> Tensor:
        weights = batch.weights[batch.real]
        losses = label_losses(model, batch, batch.logits(model))
        return (weights * losses).sum() / weights.sum().clamp(min=1)

    def reward_weights(self, model: Decoder, batch: Batch, done: float) -> RewardWeights:
        """For the second stage's reward. A caption's own weight is that of its most trusted label."""
        captions = batch.weights.amax(1)
        return RewardWeights(batch.weights / captions[:, None].clamp(min=1e-6), captions)

    def end_epoch(self) -> None:
        """A method keeps nothing past this call but its parameters and buffers."""


def label_losses(model: Decoder, batch: Batch, logits: Tensor) -> Tensor:
    return SmoothedCrossEntropy.apply(logits.float(), batch.labels[batch.real], model.label_smoothing)


class SmoothedCrossEntropy(torch.autograd.Function):
    """Equal to torch's. Its gradient, prediction − target, needs one vocabulary-wide array and not four."""

    @staticmethod
    def forward(context: Any, logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        log_probabilities = logits.log_softmax(-1)
        context.save_for_backward(log_probabilities, labels)
        context.smoothing = smoothing
        of_label = log_probabilities.gather(1, labels[:, None])[:, 0]
        return -(1 - smoothing) * of_label - smoothing * log_probabilities.mean(1)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        log_probabilities, labels = context.saved_tensors
        difference = log_probabilities.exp().sub_(context.smoothing / log_probabilities.shape[1])
        difference[torch.arange(len(labels)), labels] -= 1 - context.smoothing
        return difference.mul_(gradients[0][:, None]), None, None
