"""What each source of evidence sees of each word in an image."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seensaid.auditing.occurrences import Terms
from seensaid.auditing.ridge import LeaveOneOutRidge
from seensaid.base.devices import mixed_precision
from seensaid.features.search import Vectors, unit

PROMPT = "a photo containing {}"
TEMPERATURE = 0.015
"""Cosines are divided by this, which makes them logits."""


class Sight(NamedTuple):
    """Each is [images, words], and NaN where its source is missing."""

    context: np.ndarray
    """How far the captions of similar images lean towards the word."""
    whole: np.ndarray
    """The word's cosine with the whole image."""
    cell: np.ndarray
    """Its cosine with the best cell."""
    share: np.ndarray
    """The log of the largest share of a cell that it wins from the rival nouns."""
    claim: np.ndarray
    """The same against everyday things alone. Synonyms do not split it, so it tells presence better."""
    tagger: np.ndarray
    """A tagger's logit that the word fits the image."""
    seen: np.ndarray
    """Its logit that the thing is there, if it was trained to see what captions leave out."""


@dataclass(frozen=True)
class TaggerView:
    look: Callable[[np.ndarray], np.ndarray]
    """Images to `Sight.tagger` and `Sight.seen`. NaN for a word that it lacks, or a training image."""
    usual: np.ndarray
    """[unsaid or said, mean or deviation, words] of the first of those in training."""


@dataclass(frozen=True)
class TextView:
    """What an image-text backbone adds."""

    embed: Callable[[list[str]], Vectors]
    words: np.ndarray
    """A unit vector for each word in `PROMPT`."""
    standard: Callable[[np.ndarray], np.ndarray]
    """Puts a cosine on the scale of the backbone that the constants were fitted on."""
    cells: Callable[[np.ndarray], Tensor] | None
    """Images to unit vectors [images, cells, width]."""


class Eyes:
    def __init__(
        self,
        terms: Terms,
        pooled: Vectors,
        ridge: LeaveOneOutRidge,
        text: TextView | None,
        tagger: TaggerView | None,
    ) -> None:
        self._terms, self._pooled, self._ridge, self._text, self._tagger = terms, pooled, ridge, text, tagger

    def look(self, images: np.ndarray) -> Sight:
        missing = np.full((len(images), len(self._terms)), np.nan, np.float32)
        whole, of_cells = missing, [missing] * 3
        if self._text:
            whole = self._text.standard(unit(self._pooled[images]) @ self._text.words.T) / TEMPERATURE
            if self._text.cells:
                of_cells = self._best_cells(self._text.cells(images), self._text.words)
        of_tagger = self._tagger.look(images) if self._tagger else [missing] * 2
        return Sight(self._ridge.predict(images), whole, *of_cells, *of_tagger)

    def _best_cells(self, cells: Tensor, words: np.ndarray) -> list[np.ndarray]:
        with mixed_precision(cells.device):
            logits = (cells @ torch.from_numpy(words / TEMPERATURE).to(cells.device).T).float()
        best = [logits.amax(1)]
        for rivals in (self._terms.is_rival & self._terms.is_noun, self._terms.is_everyday):
            contest = logits.index_select(2, torch.from_numpy(np.flatnonzero(rivals)).to(cells.device))
            best.append((logits - contest.logsumexp(2, keepdim=True)).amax(1))
        return [each.cpu().numpy() for each in best]
