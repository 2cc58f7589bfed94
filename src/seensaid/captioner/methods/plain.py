"""Cross-entropy on the captions as they are (Fu et al., Eq. 1)."""

from __future__ import annotations

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from seensaid.captioner.architectures import Architecture
from seensaid.captioner.pairs import Batch


class Plain(nn.Module):
    """Every method derives from this one. A method's parameters and buffers go into the checkpoint."""

    weighs_pairs = False
    """Whether the trust layer chooses and weighs the training pairs."""

    def loss(self, model: Architecture, batch: Batch, done: float) -> Tensor:
        weights = batch.weights[batch.real]
        losses = label_losses(model, batch, batch.logits(model))
        return (weights * losses).sum() / weights.sum().clamp(min=1)


def label_losses(model: Architecture, batch: Batch, logits: Tensor) -> Tensor:
    labels = batch.labels[batch.real]
    return cross_entropy(logits.float(), labels, reduction="none", label_smoothing=model.label_smoothing)
