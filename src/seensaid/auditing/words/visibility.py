"""Which terms a picture can refute. Images show that of a word when they look different where it is said."""

from __future__ import annotations

import numpy as np

from seensaid.auditing.words.claims import Claim, Term
from seensaid.auditing.words.gathering import WordStatistics
from seensaid.auditing.words.reference import Reference, Usage
from seensaid.auditing.words.vocabulary import PROVABLE_FROM, Vocabulary
from seensaid.language import ENGLISH
from seensaid.language.english.wordnet import Synset, ancestors

# In deviations above the term's mean score. A colour, count or action moves the score less than a thing does.
# A word that the dictionary calls abstract needs more: "wave" and "cooking" pass, but not "view".
_LEAST_LIFT = {("noun", True): 1.25, ("noun", False): 2.2, ("other", True): 0.45, ("other", False): 1.6}
_LEAST_LIFT_IN_DATASET = 0.5
_PLAIN_KINDS = frozenset({"animal", "food", "clothing", "vehicle", "furniture"})
_SEPARATE_KINDS = frozenset({"person", "animal", "food", "vehicle", "furniture", "artifact", "scene"})
_LEAST_CERTAINTY = 0.6
# A word is worth listing as unsaid if it is said of this share of the reference images or of the dataset's,
# and is not this much rarer than a broader word.
_LEAST_SHARE_SAID, _LEAST_SHARE_IN_DATASET, _MOST_TIMES_RARER = 0.0012, 0.02, 4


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


def is_refutable_as_a_detail(claim: Claim, is_in_reference: bool) -> bool:
    """Of a noun in a long caption, which also names clothes, fittings and background.

    Those are often there though no cell shows them, so a low score refutes only a separate thing or a scene.
    The dataset cannot vouch for a word here: "patches" goes with cows without being seen.
    """
    kinds = _SEPARATE_KINDS if is_in_reference else _PLAIN_KINDS & _SEPARATE_KINDS
    return claim.term.concept.kind in kinds and not claim.is_modifier


def reportable_terms(vocabulary: Vocabulary, reference: Reference, in_dataset: np.ndarray) -> np.ndarray:
    """Which alternatives may be called unsaid: the usual word for each object.

    That is "car", and not "automobile", "sedan" or "vehicle". No picture tells a tourist from a resident.
    `in_dataset` is about the share of the dataset's images that each term is said of.
    """
    terms = vocabulary.terms[: vocabulary.alternatives]
    shares = np.where(in_dataset[: len(terms)] < _LEAST_SHARE_IN_DATASET, 0.0, in_dataset[: len(terms)])
    shares[: vocabulary.references] = np.exp(reference.usage.log_frequency[: vocabulary.references])
    senses = [term.concept.senses[0] if term.is_noun and term.is_concrete else None for term in terms]
    commonest: dict[Synset, int] = {}
    commonest_under: dict[Synset, int] = {}
    for column, sense in enumerate(senses):
        if sense:
            commonest.setdefault(sense, column)
            for above in ancestors(sense):
                commonest_under.setdefault(above, column)

    def is_usual(column: int, sense: Synset) -> bool:
        broader = (shares[commonest[above]] for above in ancestors(sense)[1:] if above in commonest)
        first = commonest_under[sense]
        # "Baseball glove" says which sense of the commoner "glove" is meant.
        is_first = first == column or (senses[first] == sense and " " in terms[column].word)
        return is_first and max(broader, default=0) < _MOST_TIMES_RARER * shares[column]

    is_object = [_is_plainly_an_object(term) and term not in reference.modifiers for term in terms]
    usual = [bool(sense and is_usual(column, sense)) for column, sense in enumerate(senses)]
    return np.array(usual, bool) & np.array(is_object, bool) & (shares >= _LEAST_SHARE_SAID)


def _is_plainly_an_object(term: Term) -> bool:
    """Not "swing" or "shade", which captions mostly use in another sense."""
    is_certain = term.concept.certainty >= _LEAST_CERTAINTY and ENGLISH.is_noun(term.word)
    return term.kind == "object" and is_certain and not term.concept.is_role


def _is_always_visible(term: Term) -> bool:
    return term.kind in ("colour", "count") or (term.concept.kind == "person" and not term.concept.is_role)
