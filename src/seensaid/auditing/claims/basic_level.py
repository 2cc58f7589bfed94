"""The basic-level word for each object: "car", and not "automobile", "sedan" or "vehicle"."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from seensaid.auditing.claims.claim import Term
from seensaid.auditing.claims.reference import Reference
from seensaid.language import ENGLISH
from seensaid.language.english.wordnet import Synset, ancestors

_LEAST_CERTAINTY = 0.6
# A word is worth listing if it is said of this share of the reference images, and is not this many times
# rarer than a broader word.
_LEAST_SHARE_SAID, _MOST_TIMES_RARER = 0.0012, 4


def is_basic_level(terms: Sequence[Term], reference: Reference, count: int) -> np.ndarray:
    """For each of `terms`, whose first `count` are the reference vocabulary's."""
    shares, is_shown = np.full(len(terms), _LEAST_SHARE_SAID), np.ones(len(terms), bool)
    shares[:count], is_shown[:count] = (
        np.exp(reference.usage.log_frequency[:count]),
        reference.is_shown[:count],
    )
    senses = [term.concept.senses[0] if term.is_noun and term.is_concrete else None for term in terms]
    commonest: dict[Synset, int] = {}
    commonest_under: dict[Synset, int] = {}
    for column, sense in enumerate(senses):
        if sense:
            commonest.setdefault(sense, column)
            for above in ancestors(sense):
                commonest_under.setdefault(above, column)

    def is_usual(column: int, term: Term, sense: Synset) -> bool:
        broader = (shares[commonest[above]] for above in ancestors(sense)[1:] if above in commonest)
        first, concept = commonest_under[sense], term.concept
        # "Baseball glove" says which sense of the commoner "glove" is meant.
        is_first = first == column or (senses[first] == sense and " " in term.word)
        # Captions mostly use "swing" in another sense, and no picture tells a tourist from a resident.
        is_plain = (
            concept.certainty >= _LEAST_CERTAINTY and ENGLISH.is_noun(term.word) and not concept.is_role
        )
        is_seen = (is_shown[column] or concept.kind == "person") and term not in reference.modifiers
        is_common = (
            shares[column] >= _LEAST_SHARE_SAID
            and max(broader, default=0) < _MOST_TIMES_RARER * shares[column]
        )
        return (
            term.kind == "object" and not concept.is_broad and is_first and is_plain and is_seen and is_common
        )

    return np.array(
        [bool(sense and is_usual(column, terms[column], sense)) for column, sense in enumerate(senses)], bool
    )
