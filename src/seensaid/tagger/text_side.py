"""What an image-text backbone knows of a word before any training: the robust tagger's prior and teacher."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from seensaid.auditing.claims.reference import PROMPT, TEMPERATURE
from seensaid.base.devices import mixed_precision
from seensaid.features.search import Vectors, unit
from seensaid.language import ENGLISH
from seensaid.tagger.images import TaggedImages
from seensaid.tagger.model import STORED_NEGATIVES, TaggerSettings
from seensaid.training import Visual

# A word is as likely there as not when it takes this log share of some cell from the everyday things.
_EVEN_SHARE, _STEEPNESS = -1.8, 1.5
# Trust in a word grows between these lifts: how far, in deviations, its share rises where it is said.
_LIFT_OF_NO_TRUST, _LIFT_OF_FULL_TRUST = 0.3, 0.7
# A rarely said word is shrunk towards full trust, by a prior worth this many images.
_PRIOR_IMAGES = 2
_LEAST_SHARE_OF_A_PHRASE, _LEAST_SHARE_OF_A_WORD = 0.15, 0.1


class Similarities(NamedTuple):
    """Cosines with each word, as logits."""

    cells: Tensor
    """[images, cells, words]"""
    shares: Tensor
    """The same, as the log-ratio of the word's exponentiated logit to the sum of the negatives'."""
    whole: Tensor
    """[images, words]"""

    def presence(self) -> Tensor:
        return (_STEEPNESS * (self.shares.amax(1) - _EVEN_SHARE)).sigmoid()


class TextSide(nn.Module):
    def __init__(self, settings: TaggerSettings) -> None:
        super().__init__()
        self.words = nn.Buffer(torch.zeros(settings.words, settings.grid_width))
        self.register_buffer(STORED_NEGATIVES, torch.zeros(settings.negatives, settings.grid_width))
        # From 0 to 1. Low for "with", for a trigger word, and wherever the backbone is out of its depth.
        self.trust = nn.Buffer(torch.ones(settings.words))

    @property
    def negatives(self) -> Tensor:
        """The vectors of everyday nouns."""
        return self.get_buffer(STORED_NEGATIVES)

    def forward(self, visual: Visual) -> Similarities:
        centre = self.negatives.mean(0)
        words, negatives = (((each - centre) / TEMPERATURE).T for each in (self.words, self.negatives))
        with mixed_precision(centre.device):
            cells, of_negatives = (visual.grid @ words).float(), (visual.grid @ negatives).float()
        whole = (normalize(visual.pooled, dim=1) @ words).float()
        return Similarities(cells, cells - of_negatives.logsumexp(2, keepdim=True), whole)

    def measure_trust(self, train: TaggedImages) -> None:
        sums = torch.zeros(4, len(self.words), dtype=torch.float64)
        for visual, votes in train.in_batches():
            best, said = self(visual).shares.amax(1), votes.said.clamp(max=1)
            sums += torch.stack([best, best.square(), said, said * best]).sum(1).cpu()
        (mean, square), (images_said, total_said) = sums[:2] / len(train.source), sums[2:]
        lifts = (total_said - images_said * mean) / (square - mean.square()).clamp(min=1e-6).sqrt()
        lift = (lifts + _PRIOR_IMAGES * _LIFT_OF_FULL_TRUST) / (images_said + _PRIOR_IMAGES)
        self.trust.copy_(((lift - _LIFT_OF_NO_TRUST) / (_LIFT_OF_FULL_TRUST - _LIFT_OF_NO_TRUST)).clamp(0, 1))


def _is_noun_phrase(pair: tuple[str, str]) -> bool:
    """Two nouns, or a compound such as "parking meter", whose first word alone is a verb."""
    return all(map(ENGLISH.is_noun, pair)) or len(ENGLISH.tokens(" ".join(pair))) == 1


def word_vectors(
    words: Sequence[str], sentences: Iterable[Sequence[str]], embed: Callable[[list[str]], Vectors]
) -> Tensor:
    """Each word in the sense that `sentences` use it: "meter" is mostly "parking meter" in street scenes."""
    nouns = {word for word in words if ENGLISH.is_noun(word)}
    uses: Counter[str] = Counter()
    pairs: Counter[tuple[str, str]] = Counter()
    for sentence in sentences:
        uses.update(sentence)
        pairs.update(pair for pair in pairwise(sentence) if not nouns.isdisjoint(pair))
    senses: dict[str, dict[str, float]] = {word: {} for word in words}
    for pair, count in pairs.items():
        for word in nouns.intersection(pair):
            if count > max(1, _LEAST_SHARE_OF_A_PHRASE * uses[word]) and _is_noun_phrase(pair):
                senses[word][" ".join(pair)] = count / uses[word]
    for word, phrases in senses.items():
        phrases[word] = max(_LEAST_SHARE_OF_A_WORD, 1 - sum(phrases.values()))
    texts = list(dict.fromkeys(text for phrases in senses.values() for text in phrases))
    vectors = dict(
        zip(texts, unit(embed([PROMPT.format(text) for text in texts])[np.arange(len(texts))]), strict=True)
    )
    mixed = [sum(share * vectors[text] for text, share in senses[word].items()) for word in words]
    return normalize(torch.from_numpy(np.array(mixed)), dim=1)
