"""How well words fit each image of a batch, by the whole image, its best cell and the mention head."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit, logsumexp
from torch import Tensor

from seensaid.auditing.batch import Batch
from seensaid.auditing.claims.head import MentionHead
from seensaid.auditing.claims.reference import TEMPERATURE
from seensaid.auditing.claims.table import Evidence
from seensaid.auditing.claims.vocabulary import Vocabulary
from seensaid.auditing.matching.mixture import Rescaling
from seensaid.base.devices import mixed_precision
from seensaid.base.progress import progress

_IMAGES_PER_STEP = 32


class WordLogits(NamedTuple):
    """Each is [images, terms], or has one value for each claim."""

    whole: np.ndarray
    """The log of the share of the whole image that a term wins from the vocabulary's nouns."""
    cell: np.ndarray
    """The same of the cell where its share is largest. NaN without a mention head."""
    mention: np.ndarray
    """The mention head's logit that a caption says it. NaN for an image that the head was trained on."""

    @property
    def best(self) -> np.ndarray:
        """For ranking terms within an image."""
        return np.where(np.isnan(self.mention), self.whole, self.mention + self.whole / 3)

    @property
    def said(self) -> np.ndarray:
        """The probability that a caption says it. Without the head, the whole image's share stands in."""
        return np.where(np.isnan(self.mention), np.exp(self.whole), expit(self.mention))

    def evidence(self) -> Evidence:
        """Flattened."""
        whole, cell, mention = (each.ravel() for each in self)
        return {
            "similarity": whole * 0,
            "head": mention * 0,
            "whole": whole,
            "cell": cell + mention * 0,
            "mention": mention,
        }


class WordScorer:
    def __init__(self, batch: Batch, vocabulary: Vocabulary, rescaling: Rescaling) -> None:
        self._batch, self._vocabulary, self._rescaling = batch, vocabulary, rescaling
        self._device, reference = batch.context.encoder.device, batch.context.calibration.reference
        self._head = MentionHead.of(reference.head).to(self._device) if reference.head else None
        self._in_training_set = reference.was_trained_on(batch.keys)
        self._nouns = np.flatnonzero([term.is_noun for term in vocabulary.terms[: vocabulary.references]])

    def of_vocabulary(self) -> WordLogits:
        steps = [self._logits_in(step, self._vocabulary.vectors) for step in self._steps()]
        return WordLogits(*map(np.concatenate, zip(*steps, strict=True)))

    def of_vocabulary_and(
        self, vectors: np.ndarray, places: np.ndarray, images: np.ndarray
    ) -> tuple[WordLogits, WordLogits]:
        """In one pass over the cells: the vocabulary's, and those of `vectors[places[n]]` in `images[n]`."""
        width, order = len(self._vocabulary.terms), np.argsort(images, kind="stable")
        dense = np.zeros((3, len(self._batch.keys), width), np.float32)
        found = np.zeros((3, len(images)), np.float32)
        for step in self._steps():
            here = order[slice(*np.searchsorted(images[order], [step[0], step[-1] + 1]))]
            used, columns = np.unique(places[here], return_inverse=True)
            logits = np.stack(self._logits_in(step, np.vstack([self._vocabulary.vectors, vectors[used]])))
            dense[:, step] = logits[..., :width]
            found[:, here] = logits[:, images[here] - step[0], width + columns]
        return WordLogits(*dense), WordLogits(*found)

    def _steps(self) -> Iterator[np.ndarray]:
        count = len(self._batch.keys)
        with progress("Looking for words", count) as advance:
            for start in range(0, count, _IMAGES_PER_STEP):
                step = np.arange(start, min(start + _IMAGES_PER_STEP, count))
                yield step
                advance(len(step))

    def _logits_in(self, images: np.ndarray, vectors: np.ndarray) -> WordLogits:
        pooled = self._batch.image_vectors[images]
        whole = self._rescaling(pooled @ vectors.T) / TEMPERATURE
        whole -= logsumexp(whole[:, self._nouns], axis=1, keepdims=True)
        if self._head is None or (cells := self._batch.cells(images)) is None:
            return WordLogits(whole, whole * np.nan, whole * np.nan)
        words = torch.from_numpy(vectors).to(self._device)
        queries = self._head.queries(words)
        mention = self._head(
            torch.from_numpy(pooled).to(self._device), self._head.cell_logits(cells, queries), queries
        )
        mention = np.where(self._in_training_set[images, None], np.nan, mention.cpu().numpy())
        return WordLogits(whole, self._best_cells(cells, words).cpu().numpy(), mention)

    def _best_cells(self, cells: Tensor, words: Tensor) -> Tensor:
        with mixed_precision(cells.device):
            logits = (cells @ (words / TEMPERATURE).T).float()
        return (logits - logits[..., self._nouns].logsumexp(2, keepdim=True)).amax(1)
