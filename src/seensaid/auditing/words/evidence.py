"""What each source of evidence sees of each term in an image."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import logsumexp
from torch import Tensor

from seensaid.auditing.batch import Batch
from seensaid.auditing.ridge import LeaveOneOutRidge
from seensaid.auditing.words.head import MentionHead
from seensaid.auditing.words.objects import LinkedTerms
from seensaid.auditing.words.reference import TEMPERATURE
from seensaid.auditing.words.relations import Relations
from seensaid.auditing.words.vocabulary import Vocabulary
from seensaid.base.devices import mixed_precision
from seensaid.language import ENGLISH


class Evidence(NamedTuple):
    """Each is [images, terms], or has one value for each claim. NaN where its source is missing."""

    context: np.ndarray
    """How far the captions of the dataset's similar images lean towards the term."""
    whole: np.ndarray
    """Its cosine with the whole image, as a logit."""
    centred: np.ndarray
    """That, less the image's mean over the reference nouns."""
    whole_share: np.ndarray
    """The log of the share of the whole image that it wins from the reference nouns."""
    cell: np.ndarray
    """Its cosine with the best cell."""
    share: np.ndarray
    """The log of the largest share of a cell that it wins from the reference nouns."""
    area: np.ndarray
    """The log of the sum of its shares of all cells."""
    mention: np.ndarray
    """The mention head's logit that a caption says it."""
    mention_cells: np.ndarray
    """The cells' part of that."""
    objects: np.ndarray
    """The object head's logit that its class is there."""
    tagger: np.ndarray
    """A tagger's logit that it fits the image."""
    seen: np.ndarray
    """The tagger's logit that it is there, if the tagger was trained to see what captions leave out."""


class CellLogits(NamedTuple):
    """Each is [images, cells, terms]."""

    plain: Tensor | None
    mention: Tensor | None


@dataclass(frozen=True, kw_only=True)
class WordSpace:
    vocabulary: Vocabulary
    ridge: LeaveOneOutRidge
    """From an image to the root of the share of its captions that use each term."""
    is_reportable: np.ndarray
    """For each alternative, whether it may be called unsaid."""
    slope: float = 1.0
    offset: float = 0.0
    """With `slope`, puts a cosine on the scale of the backbone that the classifiers were fitted on."""

    def logits(self, cosines: np.ndarray) -> np.ndarray:
        return (self.offset + self.slope * cosines) / TEMPERATURE

    def meanings(self, vocabulary: Vocabulary) -> np.ndarray:
        """To compare terms by. Without a text side, terms are alike if they go with the same images."""
        return vocabulary.vectors if vocabulary.vectors.shape[1] else self.ridge.coefficients.T

    @cached_property
    def relations(self) -> Relations:
        count = self.vocabulary.alternatives
        return Relations(self.vocabulary.terms[:count], self.meanings(self.vocabulary)[:count])


class EvidenceSources:
    def __init__(self, batch: Batch, space: WordSpace, vocabulary: Vocabulary) -> None:
        """`vocabulary` is the space's, extended by the batch's new words."""
        self._batch, self._space, self._terms = batch, space, len(vocabulary)
        context, self._device = batch.context, batch.context.encoder.device
        self._words = torch.from_numpy(vocabulary.vectors.astype(np.float32)).to(self._device)
        self._nouns = np.flatnonzero([term.is_noun for term in vocabulary.terms[: vocabulary.references]])
        self._reference, self._head = context.calibration.reference, None
        self.mention_bias = np.full(len(vocabulary), np.nan, np.float32)
        if context.has_text and self._reference.head:
            self._head = (
                MentionHead(*self._reference.head["down"].shape).requires_grad_(False).to(self._device)
            )
            self._head.load_state_dict(
                {name: torch.tensor(each) for name, each in self._reference.head.items()}
            )
            self._queries = self._head.queries(self._words)
            self.mention_bias = self._queries.bias.cpu().numpy()
        self.linked = LinkedTerms(context.calibration.object_head, vocabulary.terms)
        tagger = context.tagger
        self._tagger = tagger and tagger.logits(batch.dataset, batch.dataset_images)
        # The tagger's vocabulary is commonest first, so a noun is read from the commoner of its two numbers.
        ranked = reversed(list(enumerate(tagger.vocabulary if tagger else ())))
        row_of = {ENGLISH.noun_key(word): row for row, word in ranked}
        self._tagger_rows = np.array([row_of.get(term.word, -1) for term in vocabulary.terms], int)
        self.tagger_usual = (
            self._of_terms(tagger.usual) if tagger else np.full((2, 2, len(vocabulary)), np.nan)
        )

    def of(self, images: np.ndarray) -> tuple[Evidence, CellLogits]:
        vectors, keys = self._batch.image_vectors[images], self._batch.keys[images]
        missing = np.full((len(images), self._terms), np.nan, np.float32)
        found = dict.fromkeys(Evidence._fields, missing)
        context = self._space.ridge.predict(vectors, keys)
        found["context"] = np.hstack([context, missing[:, context.shape[1] :]])
        plain = mention = None
        if self._words.shape[1]:
            pooled, cells = torch.from_numpy(vectors).to(self._device), self._batch.cells(images)
            whole = found["whole"] = self._space.logits((pooled @ self._words.T).cpu().numpy())
            found["centred"] = whole - whole[:, self._nouns].mean(1, keepdims=True)
            found["whole_share"] = whole - logsumexp(whole[:, self._nouns], axis=1, keepdims=True)
            if cells is not None:
                plain = self._cell_logits(cells)
                found["cell"], found["share"], found["area"] = self._best_cells(plain)
            found["objects"] = self.linked.logits(pooled, cells, keys)
            if self._head:
                mention = None if cells is None else self._head.cell_logits(cells, self._queries)
                is_familiar = self._reference.was_trained_on(keys)[:, None]
                found["mention"], found["mention_cells"] = (
                    np.where(is_familiar, missing, each.cpu().numpy())
                    for each in self._head(pooled, mention, self._queries)
                )
        if self._tagger:
            found["tagger"], found["seen"] = self._of_terms(self._tagger(images))
        return Evidence(**found), CellLogits(plain, mention)

    def _of_terms(self, values: np.ndarray) -> np.ndarray:
        return np.where(self._tagger_rows < 0, np.nan, values[..., self._tagger_rows])

    def _cell_logits(self, cells: Tensor) -> Tensor:
        with mixed_precision(cells.device):
            logits = (cells @ (self._words * (self._space.slope / TEMPERATURE)).T).float()
        return logits + self._space.offset / TEMPERATURE

    def _best_cells(self, logits: Tensor) -> list[np.ndarray]:
        is_noun = torch.zeros(self._terms, device=self._device)
        is_noun[self._nouns] = 1
        # One exponential serves both sums. Logits are cosines over TEMPERATURE, so none overflows.
        odds = logits.exp()
        shares = odds / (odds @ is_noun)[..., None]
        return [each.cpu().numpy() for each in (logits.amax(1), shares.amax(1).log(), shares.sum(1).log())]
