"""The tagger of Misra et al. 2016: presence v from the grid, relevance r from the whole image."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from seensaid.base.choices import require_choice
from seensaid.tagger.probability import cell_logit_for, marginalise, noisy_or, relevance
from seensaid.training import Standardiser, Visual, VisualSource

METHODS = ("latent", "plain")

# s[i, j] when relevance is released. It is near the identity, or v would lose its meaning.
_NEAR_IDENTITY = ((8.0, 0.0), (0.0, 3.0))
# The image's vector enters every cell, so unscaled it would be learnt far faster than they are.
_CONTEXT_SCALE = 0.25
_IMAGES_PER_BATCH = 128


@dataclass(frozen=True, kw_only=True)
class TaggerSettings:
    method: str
    words: int
    pooled_width: int
    grid_width: int
    training_images: int

    def __post_init__(self) -> None:
        require_choice("method", self.method, METHODS)


class Logits(NamedTuple):
    """Each is [images, words]."""

    seen: Tensor
    said: Tensor


class Relevance(nn.Module):
    """Four linear scores for each word (Eq. 3), and from them r (Eq. 4-5)."""

    def __init__(self, width: int, words: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(4 * words, width))
        self.bias = nn.Parameter(torch.tensor(_NEAR_IDENTITY).flatten().repeat(words))
        # Until training releases it, r is exactly the identity.
        self.released = nn.Buffer(torch.tensor(False))

    def forward(self, pooled: Tensor) -> Tensor:
        scores = nn.functional.linear(pooled, self.weight).float() + self.bias
        return relevance(scores.unflatten(1, (-1, 2, 2)))


class Tagger(nn.Module):
    def __init__(self, settings: TaggerSettings) -> None:
        super().__init__()
        self.standardiser = Standardiser(settings.pooled_width, settings.grid_width)
        self.presence = nn.Linear(settings.grid_width, settings.words)
        # A cell's feature is its own vector and the image's, as the paper's cells each see most of the image.
        self.context = nn.Linear(settings.pooled_width, settings.words, bias=False)
        self.relevance = (
            Relevance(settings.pooled_width, settings.words) if settings.method == "latent" else None
        )
        # Content hashes, so that an audit never lets a tagger judge an image that it was trained on.
        self.training_images = nn.Buffer(torch.zeros(settings.training_images, 16, dtype=torch.uint8))
        # Each word's seen logit on the training images: [unsaid or said, mean or deviation, words].
        self.usual = nn.Buffer(torch.zeros(2, 2, settings.words))

    @torch.no_grad()
    def start_at(self, frequency: Tensor, cells: int) -> None:
        """Make v equal each word's frequency on every image. From zero, the noisy-OR would be saturated."""
        self.presence.weight.zero_()
        self.context.weight.zero_()
        self.presence.bias.copy_(cell_logit_for(frequency, cells))

    def forward(self, visual: Visual) -> Logits:
        pooled, grid = self.standardiser(visual)
        # The bias is added apart, in full precision: it is large, and the rest is small beside it.
        shared = self.presence.bias + self.context(_CONTEXT_SCALE * pooled)
        seen = noisy_or(nn.functional.linear(grid, self.presence.weight) + shared[:, None])
        if self.relevance is None or not self.relevance.released:
            return Logits(seen, seen)
        return Logits(seen, marginalise(seen, self.relevance(pooled)))

    @torch.no_grad()
    def predict(self, source: VisualSource) -> Iterator[Logits]:
        for visual in source.in_batches(_IMAGES_PER_BATCH):
            yield Logits(*(logits.cpu() for logits in self(visual)))

    def predict_all(self, source: VisualSource) -> Logits:
        return Logits(*map(torch.cat, zip(*self.predict(source), strict=True)))

    def was_trained_on(self, keys: np.ndarray) -> np.ndarray:
        return np.isin(keys, self.training_images.cpu().numpy().view(keys.dtype))
