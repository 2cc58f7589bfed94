"""What each source of evidence sees of each word in an image."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seensaid.base.devices import mixed_precision
from seensaid.trust.occurrences import Terms
from seensaid.trust.ridge import LeaveOneOutRidge
from seensaid.trust.search import Vectors, unit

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
    tagger: np.ndarray
    """A tagger's seen logit."""


@dataclass(frozen=True)
class TaggerView:
    seen: Callable[[np.ndarray], np.ndarray]
    """Images to logits [images, words]. NaN for a word that it lacks, or an image that it was trained on."""
    usual: np.ndarray
    """[unsaid or said, mean or deviation, words] of those logits in training."""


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
        whole = cell = share = tagger = np.full((len(images), len(self._terms)), np.nan, np.float32)
        if self._text:
            whole = self._text.standard(unit(self._pooled[images]) @ self._text.words.T) / TEMPERATURE
            if self._text.cells:
                cell, share = self._best_cells(self._text.cells(images), self._text.words)
        if self._tagger:
            tagger = self._tagger.seen(images)
        return Sight(self._ridge.predict(images), whole, cell, share, tagger)

    def _best_cells(self, cells: Tensor, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with mixed_precision(cells.device):
            logits = (cells @ torch.from_numpy(words / TEMPERATURE).to(cells.device).T).float()
        rivals = torch.from_numpy(np.flatnonzero(self._terms.is_rival & self._terms.is_noun)).to(cells.device)
        contest = logits.index_select(2, rivals).logsumexp(2, keepdim=True)
        return logits.amax(1).cpu().numpy(), (logits - contest).amax(1).cpu().numpy()
