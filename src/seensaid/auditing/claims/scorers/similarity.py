"""Evidence from the backbone's cached features: how well a claim's word and its sentence fit the image."""

from __future__ import annotations

import numpy as np
from scipy.special import logsumexp

from seensaid.auditing.batch import Batch
from seensaid.auditing.claims.claim import Claim
from seensaid.auditing.claims.reference import TEMPERATURE
from seensaid.auditing.claims.scorers.word_logits import WordLogits, WordScorer
from seensaid.auditing.claims.table import ClaimTable, Evidence
from seensaid.auditing.claims.vocabulary import Vocabulary
from seensaid.auditing.matching.mixture import Rescaling
from seensaid.features.search import chunks, unit

_OF_WORDS = ("whole", "cell", "mention", "whole contrast", "mention contrast")
"""The fields of `WordLogits`, then two of them as log odds against the terms that the claim's excludes."""
# How far a word's likeness to the claim's own counts for it as a replacement, in logits.
_SIMILARITY_WEIGHT = 6.0


class SimilarityScorer:
    def __init__(self, batch: Batch, vocabulary: Vocabulary, rescaling: Rescaling) -> None:
        self._batch, self.vocabulary, self._rescaling = batch, vocabulary, rescaling
        self.logits = WordLogits(*np.zeros((3, 0, len(vocabulary.terms)), np.float32))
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
        words = WordScorer(batch, self.vocabulary, self._rescaling)
        self.logits, values[:3, rows] = words.of_vocabulary_and(vectors, places, images[rows])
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


def _is_seen(claim: Claim) -> bool:
    """A new word costs a pass of the text tower, which tells nothing of an adjective such as "tall"."""
    return claim.term is not None and claim.term.kind != "attribute" and claim.kind != "denial"
