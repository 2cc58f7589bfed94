"""Lemmas and inflected forms, from LemmInflect's tables.

Its models for unknown words are pickles, so they are never called.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from seensaid.language.english.concepts import concept_of, sense_weight
from seensaid.language.english.usage import caption_frequencies
from seensaid.language.english.wordnet import senses_as
from seensaid.language.interface import PartOfSpeech

_OPEN_CLASSES: tuple[PartOfSpeech, ...] = ("NOUN", "VERB", "ADJ", "ADV")
# The share of a lemma's uses in captions that each Penn Treebank form takes, roughly.
_SHARE_OF_FORM = {"NNS": 0.4, "VB": 0.03, "VBZ": 0.05, "VBG": 0.4, "VBD": 0.2, "JJR": 0.1, "JJS": 0.1}
# A noun that may be uncountable is taken so if its plural has under this share of its uses in captions.
_LEAST_PLURAL_SHARE = 0.05
_KINDS_OF_MASS_NOUNS = ("material", "natural object", "food", "plant")
# In a million words: what a form too rare to be listed is taken to have.
_RARE_USES = 3
# LemmInflect's first choices are "persons" and "fishes".
_USUAL_PLURALS = {"person": "people", "fish": "fish"}
# A plural such as "woods" is a word of its own from this share of its singular's uses in SemCor.
_LEAST_OWN_SENSE_SHARE = 0.1


class Reading(NamedTuple):
    """One way to understand a word."""

    lemma: str
    pos: PartOfSpeech
    form: str
    """The Penn Treebank tag, with VB also for VBP and VBD also for VBN."""
    weight: float


@lru_cache(maxsize=100_000)
def readings(term: str) -> tuple[Reading, ...]:
    """At most one for each open word class, the likeliest first. An unknown word has none."""
    best = []
    for pos in _OPEN_CLASSES:
        found = [_reading(term, lemma, pos) for lemma in _lemmas(term, pos) if senses_as(lemma, pos)]
        if pos == "NOUN" and len(found) > 1 and found[0].lemma == term:
            found = found[:1] if _is_own_word(term, found[1].lemma) else found[1:]
        if found:
            best.append(max(found, key=lambda reading: reading.weight))
    return tuple(sorted(best, key=lambda reading: -reading.weight))


def singular(noun: str) -> str:
    """Of a compound, the last word is changed."""
    known = next((reading.lemma for reading in readings(noun) if reading.pos == "NOUN"), None)
    if known or readings(noun):
        return known or noun
    first, space, last = noun.rpartition(" ")
    if space:
        return first + space + singular(last)
    return noun[:-1] if len(noun) > 3 and noun[-1] == "s" and noun[-2] not in "sui'" else noun


def plural(noun: str) -> str:
    """A noun that captions do not count, such as "furniture", stays as it is, and so does a plural."""
    first, space, last = noun.rpartition(" ")
    if space:
        return first + space + plural(last)
    if noun in _USUAL_PLURALS:
        return _USUAL_PLURALS[noun]
    if is_plural(noun):
        return noun
    forms = _inflections(noun, "NOUN").get("NNS") or (_regular(noun),)
    uses = caption_frequencies()
    concept = concept_of(noun, "NOUN")
    is_class = concept.is_broad and concept.kind == "artifact"
    may_be_mass = noun in forms and (concept.kind in _KINDS_OF_MASS_NOUNS or is_class)
    is_counted = uses.get(forms[0], _RARE_USES) >= _LEAST_PLURAL_SHARE * uses.get(noun, 0)
    return noun if may_be_mass and not is_counted else forms[0]


def is_plural(noun: str) -> bool:
    last = noun.rpartition(" ")[2]
    return singular(last) != last or _lemmas(last, "NOUN") != [last] or _is_only_plural(last)


def inflected(lemma: str, pos: PartOfSpeech, form: str) -> str:
    if pos == "NOUN":
        return plural(lemma) if form == "NNS" else lemma
    head, space, rest = lemma.partition(" ")
    return _inflections(head, pos).get(form, (head,))[0] + space + rest


def form_of(term: str, lemma: str, pos: PartOfSpeech) -> str:
    if pos == "NOUN":
        return "NN" if term == lemma else "NNS"
    if pos == "VERB":
        return (
            "VB" if term == lemma else "VBG" if term.endswith("ing") else "VBZ" if term[-1] == "s" else "VBD"
        )
    return "JJ" if term == lemma else "JJS" if term.endswith("st") else "JJR"


def _reading(term: str, lemma: str, pos: PartOfSpeech) -> Reading:
    form = form_of(term, lemma, pos)
    weights = [sense_weight(sense) for sense in senses_as(lemma, pos)]
    # Colours are visible as nouns, which would otherwise outweigh their adjectives.
    gain = 6 if pos == "ADJ" and concept_of(lemma, pos).kind == "colour" else 1
    return Reading(lemma, pos, form, sum(weights) * gain * _SHARE_OF_FORM.get(form, 1))


def _lemmas(term: str, pos: PartOfSpeech) -> list[str]:
    """The term itself, then what it may be a form of."""
    if (term, pos) == ("people", "NOUN"):
        return [term, "person"]
    cut = max(term.rfind(" "), term.rfind("-")) + 1
    last = term[cut:]
    found = _listed_lemmas(last, pos)
    if set(found) <= {last} and pos == "NOUN" and last.endswith("s") and not senses_as(last, pos):
        found = tuple(stem for stem in (last[:-1], last[:-2], last[:-3] + "y") if _regular(stem) == last)
    return list(dict.fromkeys([term, *(term[:cut] + lemma for lemma in found)]))


def _is_own_word(many: str, one: str) -> bool:
    """Whether a form such as "glasses" or "shorts" names another thing than several of its singular."""
    own, other = concept_of(many, "NOUN"), concept_of(one, "NOUN")
    if not own.is_visible or own.kind == "person":
        return False
    if many in _listed_lemmas(many, "NOUN") or own.kind == "clothing":
        return True
    own_uses = sum(sense.uses for sense in senses_as(many, "NOUN") if sense.synset == own.senses[0])
    other_uses = sum(sense.uses for sense in senses_as(one, "NOUN"))
    return other.kind in ("material", "abstract") and own_uses >= _LEAST_OWN_SENSE_SHARE * other_uses


def _is_only_plural(noun: str) -> bool:
    """As "jeans" and "sunglasses" are."""
    return (
        noun.endswith("s")
        and not noun.endswith(("ss", "us", "is"))
        and _regular(noun) not in _inflections(noun, "NOUN").get("NNS", ())
    )


def _regular(noun: str) -> str:
    from lemminflect.core.InflectionRules import InflectionRules

    return str(InflectionRules.buildRegNoun(noun)[0])


@lru_cache(maxsize=20_000)
def _inflections(lemma: str, pos: str) -> dict[str, tuple[str, ...]]:
    import lemminflect

    return dict(lemminflect.getAllInflections(lemma, pos)) if lemma.isalpha() else {}


@lru_cache(maxsize=100_000)
def _listed_lemmas(word: str, pos: str) -> tuple[str, ...]:
    import lemminflect

    return tuple(lemminflect.getAllLemmas(word, pos).get(pos, ())) if word.isalpha() else ()
