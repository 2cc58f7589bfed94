"""Which words name the same thing, and which could stand in each other's place."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from seensaid.auditing.words.everyday import GO_WITHOUT_SAYING, PEOPLE
from seensaid.auditing.words.occurrences import Terms
from seensaid.features.search import unit

# Cosines between words, once what all their vectors share is taken out.
_NAMES_ABOVE = 0.62
_SAME_ABOVE = 0.75
_PULL_OF_RELATED_WORDS = 6.0


class Relatedness:
    def __init__(self, terms: Terms, vectors: np.ndarray, is_reportable: np.ndarray) -> None:
        """`is_reportable` marks the words that may be called unsaid."""
        self._terms = terms
        worth_saying = [key not in GO_WITHOUT_SAYING for key in terms.column_of]
        self.is_reportable = is_reportable & terms.is_noun & worth_saying
        centred = unit(vectors - vectors[terms.is_common].mean(0))
        self.similarity = centred @ centred.T
        people = np.array([key in PEOPLE for key in terms.column_of])
        same = (self.similarity > _NAMES_ABOVE) | np.outer(people, people) | np.eye(len(terms), dtype=bool)
        self.synonyms = csr_array(same).astype(np.float32)

    def synonyms_of(self, column: int) -> list[int]:
        bounds = self.synonyms.indptr
        return list(self.synonyms.indices[bounds[column] : bounds[column + 1]].tolist())

    def named(self, said: csr_array) -> np.ndarray:
        """[rows, words]: whether the word or a synonym is said."""
        return (said @ self.synonyms).toarray() > 0

    def best_replacements(self, columns: np.ndarray, appeal: np.ndarray, said: csr_array) -> np.ndarray:
        """For each word, a related one that its image shows and its caption lacks."""
        terms = self._terms
        others = said.toarray()
        others[np.arange(len(columns)), columns] = 0
        allowed = terms.is_common & (terms.is_noun == terms.is_noun[columns, None])
        allowed &= (self.similarity[columns] < _SAME_ABOVE) & ~self.named(csr_array(others))
        fit = appeal + _PULL_OF_RELATED_WORDS * self.similarity[columns]
        return np.where(allowed, fit, -np.inf).argmax(1)
