"""Which terms a picture can refute. Images show that of a word when they look different where it is said."""

from __future__ import annotations

import numpy as np

from seensaid.auditing.words.claims import Term
from seensaid.auditing.words.gathering import WordStatistics
from seensaid.auditing.words.reference import Reference, Usage
from seensaid.auditing.words.vocabulary import PROVABLE_FROM, Vocabulary

# In deviations above the term's mean score. A colour, count or action moves the score less than a thing does.
# A word that the dictionary calls abstract needs more: "wave" and "cooking" pass, but not "view".
_LEAST_LIFT = {("noun", True): 1.25, ("noun", False): 2.2, ("other", True): 0.45, ("other", False): 1.6}
_LEAST_LIFT_IN_DATASET = 0.5
_PLAIN_KINDS = frozenset({"animal", "food", "clothing", "vehicle", "furniture"})
_LEAST_CERTAINTY = 0.6


def is_shown(terms: list[Term], usage: Usage) -> np.ndarray:
    least = [_LEAST_LIFT["noun" if term.is_noun else "other", term.is_concrete] for term in terms]
    # Most pictures show a person, so none stands out for it.
    return (np.fmax(usage.whole_lift, usage.share_lift) > least) | [
        _is_always_visible(term) for term in terms
    ]


def visible_terms(vocabulary: Vocabulary, reference: Reference, statistics: WordStatistics) -> np.ndarray:
    """The reference's verdict where it has one, else the dataset's or the dictionary's."""
    lifts = np.fmax.reduce([each.lift for each in (statistics.context, statistics.whole, statistics.share)])
    visible = np.zeros(len(vocabulary), bool)
    visible[: len(lifts)] = (lifts > _LEAST_LIFT_IN_DATASET) & (statistics.images_said >= PROVABLE_FROM)
    shown = dict(zip(reference.terms, is_shown(reference.terms, reference.usage), strict=True))
    visible[: vocabulary.references] = [shown[term] for term in vocabulary.terms[: vocabulary.references]]
    for column, term in enumerate(vocabulary.terms[vocabulary.references :], vocabulary.references):
        last = term._replace(word=term.word.split()[-1])
        is_plain = term.concept.kind in _PLAIN_KINDS and term.concept.certainty >= _LEAST_CERTAINTY
        visible[column] |= is_plain or shown.get(last, False) or _is_always_visible(term)
    return visible


def _is_always_visible(term: Term) -> bool:
    return term.kind in ("colour", "count") or (term.concept.kind == "person" and not term.concept.is_role)
