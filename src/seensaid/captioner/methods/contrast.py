"""NIC's default score for each word: how much likelier it and its caption are with their image than without.

Eq. 3-5 read the model's certainty, which depends on a word's place in its sentence far more than on the
image. Scoring the same caption with other images cancels that part.
"""

from __future__ import annotations

import math
from dataclasses import replace

import torch
from torch import Tensor

from seensaid.captioner.architectures import Decoder
from seensaid.captioner.pairs import Batch

# A score is 0.5 at this many standard deviations above what a wrong image gets. Chosen on validation images.
_WORD_MIDPOINT, _CAPTION_MIDPOINT = 1.0, 1.5
_CAPTION_STEEPNESS = 2.0
_LEAST_DEVIATION = 1e-3


@torch.no_grad()
def contrast_scores(
    model: Decoder, batch: Batch, epsilon1: bool = True, epsilon2: bool = True, logits: Tensor | None = None
) -> Tensor:
    """The mean of ε1 (the word's) and ε2 (its caption's) for each label, or one of them alone.

    The batch's own `logits` save one of the three passes.
    """
    encoded = model.encode(batch.visual)
    if batch.spare is not None:
        encoded = [torch.cat(both) for both in zip(encoded, model.encode(batch.spare), strict=True)]
    images = len(encoded[0])
    own = _log_probabilities(batch, batch.logits(model, encoded) if logits is None else logits)
    # The batch's images are in the dataset's order, where neighbours may be alike.
    first, second = (
        _log_probabilities(
            batch, replace(batch, owners=(batch.owners + shift) % images).logits(model, encoded)
        )
        for shift in (images // 3, images - images // 3)
    )
    gains = own - (first + second) / 2
    # Two wrong images differ by chance alone. This has the variance that `gains` has for a wrong pair.
    null = (first - second) * math.sqrt(3) / 2
    of_word = (gains / _deviation(null[batch.real]) - _WORD_MIDPOINT).sigmoid()
    z_of_caption = gains.sum(1, keepdim=True) / _deviation(null.sum(1))
    of_caption = (_CAPTION_STEEPNESS * (z_of_caption - _CAPTION_MIDPOINT)).sigmoid().expand_as(gains)
    if epsilon1 and epsilon2:
        return (of_word + of_caption) / 2
    return of_word if epsilon1 else of_caption


def _log_probabilities(batch: Batch, logits: Tensor) -> Tensor:
    """Of each label, and 0 for padding."""
    found = torch.zeros(batch.labels.shape, device=batch.labels.device)
    found[batch.real] = -torch.nn.functional.cross_entropy(
        logits.float(), batch.labels[batch.real], reduction="none"
    )
    return found


def _deviation(centred: Tensor) -> Tensor:
    return centred.square().mean().sqrt().clamp(min=_LEAST_DEVIATION)
