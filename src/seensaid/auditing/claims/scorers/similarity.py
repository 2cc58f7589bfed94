"""Evidence from the backbone's cached features: how well a claim's word and its sentence fit the image."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit, logsumexp
from torch import Tensor

from seensaid.auditing.batch import Batch
from seensaid.auditing.claims.claim import Claim
from seensaid.auditing.claims.head import MentionHead
from seensaid.auditing.claims.reference import TEMPERATURE
from seensaid.auditing.claims.table import ClaimTable, Evidence
from seensaid.auditing.claims.vocabulary import Vocabulary
from seensaid.auditing.matching.mixture import Rescaling
from seensaid.base.devices import mixed_precision
from seensaid.base.progress import progress
from seensaid.features.search import chunks, unit

_OF_WORDS = ("whole", "cell", "mention", "whole contrast", "mention contrast")
"""The fields of `WordLogits`, then two of them as log odds against the terms that the claim's excludes."""
_IMAGES_PER_STEP = 32
# How far a word's likeness to the claim's own counts for it as a replacement, in logits.
_SIMILARITY_WEIGHT = 6.0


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


class SimilarityScorer:
    def __init__(self, batch: Batch, vocabulary: Vocabulary, rescaling: Rescaling) -> None:
        self._batch, self.vocabulary, self._rescaling = batch, vocabulary, rescaling
        self._device, reference = batch.context.encoder.device, batch.context.calibration.reference
        self._head = MentionHead.of(reference.head).to(self._device) if reference.head else None
        self._in_training_set = reference.was_trained_on(batch.keys)
        self._nouns = np.flatnonzero([term.is_noun for term in vocabulary.terms[: vocabulary.references]])
        self.logits = WordLogits(*np.zeros((3, len(batch.keys), len(vocabulary.terms)), np.float32))
        """Of the vocabulary in each image, once `score` has run."""
        self.replacements = np.zeros(0, int)
        """For each claim, the column of the word that would best take its place, or -1."""

    def score(self, table: ClaimTable) -> Evidence:
        batch, images = self._batch, self._batch.images[table.pairs]
        looked_for = {
            row: claim.term for row, claim in enumerate(table.claims) if claim.term and _is_seen(claim)
        }
        rows, terms = np.array(list(looked_for), int), list(dict.fromkeys(looked_for.values()))
        place_of = {term: place for place, term in enumerate(terms)}
        places = np.array([place_of[term] for term in looked_for.values()], int)
        vectors = self.vocabulary.vectors_of(terms, batch.embed)
        values = np.full((len(_OF_WORDS), len(table)), np.nan, np.float32)
        values[:3, rows] = self._look(images[rows], vectors, places)
        self.replacements = np.full(len(table), -1)
        for some in chunks(len(rows)):
            used, inverse = np.unique(places[some], return_inverse=True)
            related, here = (
                self.vocabulary.relations.of([terms[each] for each in used], vectors[used]),
                rows[some],
            )
            biases = np.where(related.excluded, _SIMILARITY_WEIGHT * related.similarity, -np.inf)[inverse]
            here, biases = here[np.isfinite(biases).any(1)], biases[np.isfinite(biases).any(1)]
            others = WordLogits(*(each[images[here]] for each in self.logits))
            values[3, here] = values[0, here] - logsumexp(others.whole + biases, axis=1)
            values[4, here] = values[2, here] - logsumexp(others.mention + biases, axis=1)
            self.replacements[here] = (others.best + biases).argmax(1)
        cosines = self._sentence_cosines(table)
        # Other languages' cosines lie on scales of their own.
        is_english = np.array([caption.is_english for caption in table.captions], bool)[table.pairs]
        return dict(zip(_OF_WORDS, values, strict=True)) | {
            "sentence cosine": np.where(is_english, self._rescaling(cosines) / TEMPERATURE, np.nan),
            "similarity": np.where(is_english | ~table.is_of("statement"), 0, np.nan),
            "head": np.where(np.isnan(self.logits.mention[images, 0]), np.nan, 0),
        }

    def _sentence_cosines(self, table: ClaimTable) -> np.ndarray:
        """For each claim. A vector for each of a sample's claims would take gigabytes."""
        batch = self._batch
        _, firsts, sentence_of = np.unique(table.sentences, return_index=True, return_inverse=True)
        pairs = table.pairs[firsts]
        texts = [
            table.captions[pair].sentences[table.claims[row].sentence].text
            for pair, row in zip(pairs, firsts, strict=True)
        ]
        cosines = np.zeros(len(texts), np.float32)
        if texts:
            vectors = batch.context.encoder.texts(texts)
            for rows in chunks(len(texts)):
                images = batch.image_vectors[batch.images[pairs[rows]]]
                cosines[rows] = np.einsum("nd,nd->n", images, unit(vectors[rows]))
        return cosines[sentence_of]

    def _look(self, images: np.ndarray, vectors: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Fills `logits`, and returns the same of `vectors[places]`, each in its one of `images`."""
        count, width = self.logits.whole.shape
        found, order = np.zeros((3, len(images)), np.float32), np.argsort(images, kind="stable")
        with progress("Looking for words", count) as advance:
            for start in range(0, count, _IMAGES_PER_STEP):
                step = np.arange(start, min(start + _IMAGES_PER_STEP, count))
                here = order[slice(*np.searchsorted(images[order], [start, step[-1] + 1]))]
                used, columns = np.unique(places[here], return_inverse=True)
                logits = self._logits_in(step, np.vstack([self.vocabulary.vectors, vectors[used]]))
                for dense, values in zip(self.logits, logits, strict=True):
                    dense[step] = values[:, :width]
                found[:, here] = np.stack(logits)[:, images[here] - start, width + columns]
                advance(len(step))
        return found

    def _logits_in(self, images: np.ndarray, vectors: np.ndarray) -> WordLogits:
        pooled = self._batch.image_vectors[images]
        whole = self._rescaling(pooled @ vectors.T) / TEMPERATURE
        whole -= logsumexp(whole[:, self._nouns], axis=1, keepdims=True)
        if self._head is None or (cells := self._batch.cells(images)) is None:
            return WordLogits(whole, whole * np.nan, whole * np.nan)
        words = torch.from_numpy(vectors).to(self._device)
        queries = self._head.queries(words)
        mention, _ = self._head(
            torch.from_numpy(pooled).to(self._device), self._head.cell_logits(cells, queries), queries
        )
        mention = np.where(self._in_training_set[images, None], np.nan, mention.cpu().numpy())
        return WordLogits(whole, self._best_cells(cells, words).cpu().numpy(), mention)

    def _best_cells(self, cells: Tensor, words: Tensor) -> Tensor:
        with mixed_precision(cells.device):
            logits = (cells @ (words / TEMPERATURE).T).float()
        return (logits - logits[..., self._nouns].logsumexp(2, keepdim=True)).amax(1)


def _is_seen(claim: Claim) -> bool:
    """A new word costs a pass of the text tower, which tells nothing of an adjective such as "tall"."""
    return claim.term is not None and claim.term.kind != "attribute" and claim.kind != "denial"
