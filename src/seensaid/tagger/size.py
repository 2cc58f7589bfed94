"""A latent model whose relevance is the share of the image that shows the word.

Most unmentioned objects are small (Misra et al., Figure 4). Their linear r can learn to detect the object,
so nothing keeps v apart from h. Here r has no weights: v reads the best cell, and h reads all of them.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, linear

from seensaid.tagger.images import TaggedImages, Votes
from seensaid.tagger.model import Logits
from seensaid.tagger.paper import CONTEXT_SCALE, PaperTagger
from seensaid.training import Visual

# These three were chosen by presence mAP on held-out COCO training images.
# Of the soft maximum that gives h. At 1 it would be close to the noisy-OR, and at 0 it is the cells' mean.
_SHARPNESS = 0.5
# One cell's logit varies more than a pool of them does, so v needs more of the context to balance it.
_CONTEXT_WEIGHT_OF_SEEN = 2.0
# An unsaid word counts as half a negative where the logit of its best cell is this high.
_LOGIT_OF_HALF_WEIGHT = 3.0


class SizeTagger(PaperTagger):
    """It has the weights of the plain noisy-OR tagger and no others. In Eq. 1, r10 is 0 and r11 is h / v."""

    @torch.no_grad()
    def prepare(self, train: TaggedImages) -> None:
        super().prepare(train)
        self.presence.bias.copy_(train.frequency().logit())

    def forward(self, visual: Visual) -> Logits:
        best, context, said = self._parts(visual)
        return Logits((best + (_CONTEXT_WEIGHT_OF_SEEN - 1) * context).maximum(said), said)

    def loss(self, visual: Visual, votes: Votes, done: float) -> Tensor:
        """The log loss of h. A word that is clearly seen and not said is probably an omission."""
        best, _, said = self._parts(visual)
        truth = (votes.said > 0).to(said)
        weights = (_LOGIT_OF_HALF_WEIGHT - best.detach()).sigmoid().maximum(truth)
        return binary_cross_entropy_with_logits(said, truth, weights, reduction="sum") / len(said)

    def _parts(self, visual: Visual) -> tuple[Tensor, Tensor, Tensor]:
        """The logit of the best cell, the pooled vector's part in it, and the logit of h."""
        assert self.context is not None
        standard = self.standardiser(visual)
        cells = linear(standard.grid, self.presence.weight).float()
        context = self.context(CONTEXT_SCALE * standard.pooled).float()
        shared = context + self.presence.bias
        pooled = ((_SHARPNESS * cells).logsumexp(1) - math.log(cells.shape[1])) / _SHARPNESS
        return cells.amax(1) + shared, context, pooled + shared
