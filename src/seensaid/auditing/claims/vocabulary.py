"""The words that are looked for in every image: the reference vocabulary, then the dataset's own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seensaid.auditing.claims.basic_level import is_basic_level
from seensaid.auditing.claims.claim import ParsedCaption, Term
from seensaid.auditing.claims.reference import Reference, prompt_of
from seensaid.auditing.claims.relations import Relations

Embed = Callable[[Sequence[str]], np.ndarray]

_MOST_OWN_TERMS, _LEAST_SHARE, _LEAST_USES = 500, 0.02, 3
# Each costs an uncalibrated backbone a pass of its text tower.
_MOST_BORROWED_TERMS = 600


def common_terms(captions: Sequence[ParsedCaption]) -> list[Term]:
    counts = Counter(
        term for caption in captions for term in dict.fromkeys(caption.named) if term.is_concrete
    )
    least = max(_LEAST_USES, _LEAST_SHARE * len(captions))
    return [term for term, count in counts.most_common(_MOST_OWN_TERMS) if count >= least]


@dataclass(frozen=True)
class Vocabulary:
    terms: list[Term]
    vectors: np.ndarray
    reference: Reference
    references: int
    """How many of the first terms are the reference vocabulary's."""

    @classmethod
    def of(cls, reference: Reference, common: Sequence[Term], embed: Embed) -> Vocabulary:
        shipped = reference.terms[: _MOST_BORROWED_TERMS if reference.vectors is None else None]
        known = set(shipped)
        own = [term for term in common if term not in known]
        vectors = embed(list(map(prompt_of, shipped))) if reference.vectors is None else reference.vectors
        if own:
            vectors = np.vstack([vectors, embed(list(map(prompt_of, own)))])
        return cls([*shipped, *own], vectors, reference, len(shipped))

    @cached_property
    def column_of(self) -> dict[Term, int]:
        return {term: column for column, term in enumerate(self.terms)}

    @cached_property
    def relations(self) -> Relations:
        return Relations(self.terms, self.vectors)

    @cached_property
    def reportable(self) -> np.ndarray:
        """The columns of the words that may be listed as unsaid."""
        return np.flatnonzero(is_basic_level(self.terms, self.reference, self.references))

    @cached_property
    def names_the_same(self) -> np.ndarray:
        """[reportable, reportable]: whether a caption that uses the one has no need of the other."""
        terms = [self.terms[column] for column in self.reportable]
        return self.relations.of(terms, self.vectors[self.reportable]).named[:, self.reportable]

    def vectors_of(self, terms: Sequence[Term], embed: Embed) -> np.ndarray:
        columns = np.array([self.column_of.get(term, -1) for term in terms], int)
        vectors = self.vectors[columns]
        vectors[columns < 0] = embed([prompt_of(terms[row]) for row in np.flatnonzero(columns < 0).tolist()])
        return vectors
