"""The taggers of Misra et al. 2016: presence v from the grid or the whole image, and relevance r."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from seensaid.tagger.images import TaggedImages, Votes
from seensaid.tagger.model import Logits, Tagger, TaggerSettings
from seensaid.tagger.probability import cell_logit_for, marginalise, mean_probability, noisy_or, relevance
from seensaid.training import Visual

# s[i, j] when relevance is released. It is near the identity, or v would lose its meaning.
_NEAR_IDENTITY = ((8.0, 0.0), (0.0, 3.0))
# The share of training during which relevance is held at the identity (§4.1.2).
_IDENTITY_SHARE = 0.5
# Adam moves every parameter at one rate. A bias with no weights beside it is scaled, or r would hardly move.
_CONSTANT_RELEVANCE_SCALE = 50.0
# The image's vector enters every cell, so unscaled it would be learnt far faster than they are.
CONTEXT_SCALE = 0.25
# Multiple-fc8 has four more classifiers, to match the latent model's parameters. They start apart.
_MULTI_FC_COPIES, _MULTI_FC_SPREAD = 5, 0.003


class Relevance(nn.Module):
    """Four linear scores for each word (Eq. 3), and from them r (Eq. 4-5). With no width, r is constant."""

    def __init__(self, width: int, words: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(4 * words, width)) if width else None
        self._scale = 1.0 if width else _CONSTANT_RELEVANCE_SCALE
        self.bias = nn.Parameter(torch.tensor(_NEAR_IDENTITY).flatten().repeat(words) / self._scale)
        # Until training releases it, r is exactly the identity.
        self.released = nn.Buffer(torch.tensor(False))

    def forward(self, pooled: Tensor) -> Tensor:
        scores = self._scale * self.bias[None]
        if self.weight is not None:
            scores = scores + nn.functional.linear(pooled, self.weight)
        return relevance(scores.unflatten(1, (-1, 2, 2)))


class PaperTagger(Tagger):
    def __init__(self, settings: TaggerSettings) -> None:
        super().__init__(settings)
        self._copies = _MULTI_FC_COPIES if settings.method == "multi-fc" else 1
        outputs, has_cells = self._copies * settings.words, settings.head == "noisy-or"
        self.presence = nn.Linear(settings.grid_width if has_cells else settings.pooled_width, outputs)
        # A cell's feature is its own vector and the image's, as the paper's cells each see most of the image.
        self.context = nn.Linear(settings.pooled_width, outputs, bias=False) if has_cells else None
        width = settings.pooled_width if settings.relevance == "image" else 0
        is_learnt = settings.method == "latent" and settings.relevance != "size"
        self.relevance = Relevance(width, settings.words) if is_learnt else None

    @torch.no_grad()
    def prepare(self, train: TaggedImages) -> None:
        """From zero, the noisy-OR would be saturated."""
        sample = train.source.sample()
        self.standardiser.fit(sample)
        self.presence.weight.normal_(0, _MULTI_FC_SPREAD if self._copies > 1 else 0)
        cells = 1
        if self.context is not None:
            self.context.weight.zero_()
            cells = sample.grid.shape[1]
        self.presence.bias.copy_(cell_logit_for(train.frequency(), cells).repeat(self._copies))

    def forward(self, visual: Visual) -> Logits:
        seen, said = self._of_each_copy(visual)
        return Logits(mean_probability(seen), mean_probability(said))

    def loss(self, visual: Visual, votes: Votes, done: float) -> Tensor:
        """The log loss of h, summed over the words (§3.2). Each copy has its own."""
        if self.relevance is not None:
            self.relevance.released.fill_(done >= _IDENTITY_SHARE)
        said = self._of_each_copy(visual).said
        truth = (votes.said > 0).to(said)[:, None].expand_as(said)
        return binary_cross_entropy_with_logits(said, truth, reduction="sum") / len(said)

    def warm_up_share(self) -> float:
        return _IDENTITY_SHARE if self.relevance is not None else 0

    def cell_logits(self, visual: Visual) -> Tensor:
        return self._cells(self.standardiser(visual)).unflatten(2, (self._copies, -1)).mean(2)

    def _of_each_copy(self, visual: Visual) -> Logits:
        """Each is [images, copies, words]."""
        standard = self.standardiser(visual)
        seen = noisy_or(self._cells(standard)).unflatten(1, (self._copies, -1))
        if self.relevance is None or not self.relevance.released:
            return Logits(seen, seen)
        return Logits(seen, marginalise(seen, self.relevance(standard.pooled)[:, None]))

    def _cells(self, standard: Visual) -> Tensor:
        """The whole-image classifier is a noisy-OR of one cell."""
        # The bias is added apart, in full precision: it is large, and the rest is small beside it.
        if self.context is None:
            return nn.functional.linear(standard.pooled, self.presence.weight)[:, None] + self.presence.bias
        shared = self.presence.bias + self.context(CONTEXT_SCALE * standard.pooled)
        return nn.functional.linear(standard.grid, self.presence.weight) + shared[:, None]
