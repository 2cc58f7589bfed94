"""What each source of evidence sees of each word in an image."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seensaid.auditing.batch import Batch
from seensaid.auditing.ridge import LeaveOneOutRidge
from seensaid.auditing.words.occurrences import Terms, key_of
from seensaid.base.devices import mixed_precision

PROMPT = "a photo containing {}"
TEMPERATURE = 0.015
"""Cosines are divided by this, which makes them logits."""


class Evidence(NamedTuple):
    """Each is [images, words], and NaN where its source is missing."""

    context: np.ndarray
    """How far the captions of similar images lean towards the word."""
    whole: np.ndarray
    """The word's cosine with the whole image."""
    cell: np.ndarray
    """Its cosine with the best cell."""
    share: np.ndarray
    """The log of the largest share of a cell that it wins from the common nouns."""
    claim: np.ndarray
    """The same against everyday things alone. Synonyms do not split it, so it tells presence better."""
    tagger: np.ndarray
    """A tagger's logit that the word fits the image."""
    seen: np.ndarray
    """Its logit that the thing is there, if it was trained to see what captions leave out."""


@dataclass(frozen=True)
class TextSide:
    """What an image-text backbone adds."""

    words: np.ndarray
    """A unit vector for each word in `PROMPT`."""
    slope: float = 1.0
    offset: float = 0.0
    """With `slope`, puts a cosine on the scale of the backbone that the classifier was fitted on."""

    def logits(self, cosines: np.ndarray) -> np.ndarray:
        return (self.offset + self.slope * cosines) / TEMPERATURE


class EvidenceSources:
    def __init__(self, batch: Batch, terms: Terms, ridge: LeaveOneOutRidge, text: TextSide | None) -> None:
        self._batch, self._terms, self._ridge, self._text = batch, terms, ridge, text
        tagger = batch.context.tagger
        self._tagger = tagger and tagger.logits(batch.dataset, batch.dataset_images)
        # The tagger's vocabulary is commonest first, so a noun is read from the commoner of its two numbers.
        word_of = {
            key_of(word): n for n, word in reversed(list(enumerate(tagger.vocabulary if tagger else ())))
        }
        self._tagger_words = np.array([word_of.get(key, -1) for key in terms.column_of])
        self.tagger_usual = self._of_terms(tagger.usual) if tagger else None

    def of(self, images: np.ndarray) -> Evidence:
        missing = np.full((len(images), len(self._terms)), np.nan, np.float32)
        whole, of_cells, vectors = missing, [missing] * 3, self._batch.image_vectors[images]
        if self._text:
            whole = self._text.logits(vectors @ self._text.words.T)
            if (cells := self._batch.cells(images)) is not None:
                of_cells = self._best_cells(cells, self._text.words)
        of_tagger = self._of_terms(self._tagger(images)) if self._tagger else [missing] * 2
        return Evidence(self._ridge.predict(vectors, self._batch.keys[images]), whole, *of_cells, *of_tagger)

    def _of_terms(self, values: np.ndarray) -> np.ndarray:
        return np.where(self._tagger_words < 0, np.nan, values[..., self._tagger_words])

    def _best_cells(self, cells: Tensor, words: np.ndarray) -> list[np.ndarray]:
        with mixed_precision(cells.device):
            logits = (cells @ torch.from_numpy(words / TEMPERATURE).to(cells.device).T).float()
        best = [logits.amax(1)]
        for competitors in (self._terms.is_common & self._terms.is_noun, self._terms.is_everyday):
            contest = logits.index_select(2, torch.from_numpy(np.flatnonzero(competitors)).to(cells.device))
            best.append((logits - contest.logsumexp(2, keepdim=True)).amax(1))
        return [each.cpu().numpy() for each in best]
