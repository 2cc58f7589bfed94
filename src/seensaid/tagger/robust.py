"""The default tagger. One head learns what captions say; a second learns what is there.

Captions alone cannot teach the second: they name what stands out, and a head trained on them learns to
ignore the rest. So where no caption has a word, the seen head's label is a guess and not a zero.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, linear

from seensaid.tagger.images import TaggedImages, Votes
from seensaid.tagger.model import Logits, Tagger, TaggerSettings
from seensaid.tagger.text_side import Similarities, TextSide
from seensaid.training import Visual

# Without the text side, the guess is the said head's with its odds raised this many times. A common word
# is raised less, so that an image with no sign of it gets no more than the highest blind guess.
_ODDS_OF_BEING_THERE, _HIGHEST_BLIND_GUESS = 12.0, 0.15
# Adam moves every parameter at one rate. Scaling the biases and shared weights raises their effective rate.
_SCALAR_SCALE = 5.0


class HeadSettings(NamedTuple):
    sharpness: float
    """Of the soft maximum over the cells."""
    cell_scale: float
    """Multiplies the cells' weights, and so their effective learning rate."""
    whole_scale: float
    cell_prior: float
    """The first weight of a cell's similarity to the word."""
    whole_prior: float
    knows_shares: bool
    """The seen head is taught by the shares. Given them, it would copy their mistakes too."""


_SAID = HeadSettings(
    3.0, cell_scale=1.2, whole_scale=0.35, cell_prior=1.0, whole_prior=0.6, knows_shares=True
)
_SEEN = HeadSettings(
    3.0, cell_scale=1.5, whole_scale=0.4, cell_prior=0.3, whole_prior=0.1, knows_shares=False
)


class Evidence(NamedTuple):
    standard: Visual
    similarities: Similarities | None


class Head(nn.Module):
    """A soft maximum over the cells, plus a score of the whole image."""

    def __init__(self, settings: TaggerSettings, tuning: HeadSettings) -> None:
        super().__init__()
        self._tuning = tuning
        self.cell = nn.Parameter(torch.zeros(settings.words, settings.grid_width))
        self.whole = nn.Parameter(torch.zeros(settings.words, settings.pooled_width))
        self.bias = nn.Parameter(torch.zeros(settings.words))
        self.priors = nn.Parameter(torch.tensor([tuning.cell_prior, tuning.whole_prior]) / _SCALAR_SCALE)

    def cell_logits(self, evidence: Evidence) -> Tensor:
        logits = linear(evidence.standard.grid, self._tuning.cell_scale * self.cell).float()
        if (similarities := evidence.similarities) is None:
            return logits
        prior = similarities.shares if self._tuning.knows_shares else similarities.cells
        return logits.addcmul(prior, _SCALAR_SCALE * self.priors[0])

    def forward(self, evidence: Evidence) -> Tensor:
        cells, sharpness = self.cell_logits(evidence), self._tuning.sharpness
        best = ((sharpness * cells).logsumexp(1) - math.log(cells.shape[1])) / sharpness
        whole = linear(evidence.standard.pooled, self._tuning.whole_scale * self.whole)
        prior = self.priors[1] * evidence.similarities.whole if evidence.similarities else 0
        return best + whole + _SCALAR_SCALE * (self.bias + prior)

    def start_at(self, frequency: Tensor, evidence: Evidence) -> None:
        self.bias.add_((frequency.logit(eps=1e-4) - self(evidence).mean(0)) / _SCALAR_SCALE)


class RobustTagger(Tagger):
    def __init__(self, settings: TaggerSettings) -> None:
        super().__init__(settings)
        self.text = TextSide(settings) if settings.negatives else None
        self.seen, self.said = Head(settings, _SEEN), Head(settings, _SAID)
        # A noun and its plural have the same number here. Either one says that both are there.
        self.lemmas = nn.Buffer(torch.arange(settings.words))
        self.leaps = nn.Buffer(torch.zeros(settings.words))

    @torch.no_grad()
    def prepare(self, train: TaggedImages) -> None:
        sample = train.source.sample()
        self.standardiser.fit(sample)
        if self.text:
            self.text.measure_trust(train)
        evidence = self._evidence(sample.take(slice(None, None, max(1, len(sample.grid) // 250))))
        votes = torch.from_numpy((train.counts.sum(0) + 0.5) / (train.captions.sum() + 1))
        room = math.log(_HIGHEST_BLIND_GUESS) - votes.log()
        self.leaps.copy_(room.clamp(0, math.log(_ODDS_OF_BEING_THERE)))
        self.said.start_at(votes.to(sample.pooled), evidence)
        self.seen.start_at(self._guess(evidence, self.said(evidence)).mean(0), evidence)

    def forward(self, visual: Visual) -> Logits:
        evidence = self._evidence(visual)
        said = self.said(evidence)
        return Logits(self.seen(evidence).maximum(said), said)

    def loss(self, visual: Visual, votes: Votes, done: float) -> Tensor:
        """Each caption is one vote for the said head. One vote settles the seen head's label."""
        evidence = self._evidence(visual)
        said, seen = self.said(evidence), self.seen(evidence)
        captions = votes.captions.clamp(min=1e-6)
        of_said = binary_cross_entropy_with_logits(
            said, votes.said / captions, captions / captions.mean(), reduction="sum"
        )
        by_lemma = torch.zeros_like(votes.said).index_add(1, self.lemmas, votes.said)
        there = by_lemma[:, self.lemmas].clamp(max=1).maximum(self._guess(evidence, said))
        return (of_said + binary_cross_entropy_with_logits(seen, there, reduction="sum")) / len(said)

    def cell_logits(self, visual: Visual) -> Tensor:
        return self.seen.cell_logits(self._evidence(visual))

    def same_things(self) -> Tensor:
        return self.lemmas

    def _evidence(self, visual: Visual) -> Evidence:
        return Evidence(self.standardiser(visual), self.text(visual) if self.text else None)

    @torch.no_grad()
    def _guess(self, evidence: Evidence, said: Tensor) -> Tensor:
        """The probability that a word is there, whatever this image's captions say."""
        by_captions = (said + self.leaps).sigmoid()
        if self.text is None or evidence.similarities is None:
            return by_captions
        return by_captions.lerp(evidence.similarities.presence(), self.text.trust)
