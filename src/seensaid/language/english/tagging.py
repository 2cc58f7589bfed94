"""Parts of speech in context: each word's readings, weighted by its neighbours, from left to right."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import regex

from seensaid.language.english.concepts import concept_of
from seensaid.language.english.grammar import CLOSED_CLASS_OF
from seensaid.language.english.morphology import Reading, readings, singular
from seensaid.language.english.wordnet import ancestors
from seensaid.language.interface import Token
from seensaid.language.words import Word

_START = Reading("", "X", "", 1)
_POSSESSIVES = frozenset("my your his her its our their s".split())
_OPENS_SENTENCE = regex.compile(r"[.!?:\n]")


@lru_cache(maxsize=100_000)
def candidates(term: str) -> tuple[Reading, ...]:
    """Never empty, and the likeliest first. An unknown word is judged by its ending."""
    if term in CLOSED_CLASS_OF:
        return (Reading(term, CLOSED_CLASS_OF[term], "", 1),)
    if term == "can":
        return (Reading(term, "AUX", "", 1), Reading(term, "NOUN", "NN", 1))
    if term.isdecimal():
        return (Reading(term, "NUM", "", 1),)
    if any(map(str.isdigit, term)) or (len(term) < 2 and term.isascii()):
        return (Reading(term, "X", "", 1),)
    if known := readings(term):
        return known
    if " " not in term and term.endswith(("ing", "ed", "ly")):
        return (Reading(term, "ADV" if term.endswith("ly") else "VERB", "", 1),)
    return (Reading(singular(term), "NOUN", "NN" if singular(term) == term else "NNS", 1),)


def tag(text: str, words: list[Word]) -> list[Token]:
    words = list(_with_compounds(text, words))
    options = [candidates(word.term) for word in words]
    # In a title, or a caption in capitals, a capital says nothing.
    has_names = any(word.text[0].islower() and word.term not in CLOSED_CLASS_OF for word in words)
    tokens: list[Token] = []
    before, has_verb = _START, False
    for index, word in enumerate(words):
        gap = text[words[index - 1].end : word.start] if index else "."
        opens = gap != " " and bool(_OPENS_SENTENCE.search(gap))
        if opens:
            before, has_verb = _START, False
        elif "," in gap and before.pos != "ADJ":
            before = _START
        after: tuple[Reading, ...] = (_START,)
        following = ""
        if index + 1 < len(words):
            link, following = text[word.end : words[index + 1].start].strip(), words[index + 1].text
            after = (
                options[index + 1]
                if link in ("", "-")
                else (_START._replace(pos="CONJ"),)
                if link == ","
                else after
            )
        chosen = options[index][0]
        if len(options[index]) > 1:
            chosen = max(options[index], key=lambda each: each.weight * _fit(each, before, after, has_verb))
        if has_names and word.text[0].isupper() and _is_name(word, opens, following):
            chosen = Reading(word.term, "PROPN", "NN", 1)
        tokens.append(Token(*word, chosen.lemma, chosen.pos))
        has_verb = chosen.pos != "CONJ" and (
            has_verb or chosen.pos == "AUX" or chosen.form in ("VB", "VBZ", "VBG")
        )
        before = chosen
    return tokens


def _fit(reading: Reading, before: Reading, after: tuple[Reading, ...], has_verb: bool) -> float:
    """The factor by which the neighbours make a reading likelier."""
    in_phrase = before.pos in ("DET", "ADJ", "NUM") or before.lemma in _POSSESSIVES
    noun_follows = after[0].pos in ("NOUN", "ADJ") or any(
        each.form == "NN" for each in after[1:] if after[0].form != "VBG"
    )
    if reading.pos == "VERB" and reading.form in ("VB", "VBZ"):
        if before.lemma == "to" and reading.form == "VB":
            return 30 if after[0].pos in ("DET", "PRON") else 2
        if (
            in_phrase
            or before.pos in ("ADP", "VERB", "AUX")
            or after[0].pos == "AUX"
            or after[0].lemma == "of"
        ):
            return 0.001
        agrees = before.pos == "PRON" or (
            before.pos in ("NOUN", "PROPN") and (before.form == "NNS") == (reading.form == "VB")
        )
        if agrees and not has_verb:
            is_agent = before.pos == "PRON" or concept_of(before.lemma, before.pos).kind in (
                "person",
                "animal",
            )
            return 200 if after[0].pos == "DET" or reading.form == "VB" or is_agent else 6
        return 20 if after[0].pos == "DET" else 0.1
    if reading.pos == "VERB":
        if before.pos == "AUX" or (after[0].pos == "DET" and not in_phrase):
            return 30
        if in_phrase or before.pos == "ADP":
            return 0.5 if noun_follows else 0.02
        return 3
    if reading.pos == "ADJ":
        if noun_follows:
            return 20 if concept_of(reading.lemma, "ADJ").kind == "colour" else 3
        return (
            1 if after[0].pos == "CONJ" or before.pos in ("AUX", "ADV", "CONJ") else 0.1 if in_phrase else 0.5
        )
    if reading.pos == "AUX":
        verb_follows = any(each.form == "VB" or each.pos in ("AUX", "ADV") for each in after)
        return 2 if verb_follows and (not in_phrase or before.lemma == "that") else 0
    if reading.pos == "ADV":
        return 0.1 if in_phrase and after[0].pos != "ADJ" else 1
    return 1


def _is_name(word: Word, opens: bool, following: str) -> bool:
    """Of a capitalised word. At a sentence's start, the next must be capitalised too: "Rose Tyler"."""
    if word.term in CLOSED_CLASS_OF or not word.text[0].isalpha():
        return False
    if not readings(word.term):
        return not opens or len(word.text) > 1
    if opens:
        return following.istitle() and len(following) > 1 and following.lower() not in CLOSED_CLASS_OF
    return word.text[1:2].islower()


def _with_compounds(text: str, words: list[Word]) -> Iterator[Word]:
    index = 0
    while index < len(words):
        word = words[index]
        index += 1
        if index < len(words) and (link := text[word.end : words[index].start]) in (" ", "-"):
            second = words[index]
            is_action = word.term.endswith("ing") and index > 1 and _precedes_verb(words[index - 2].term)
            if not is_action and _is_compound(word.term, link, second.term):
                word = Word(text[word.start : second.end], word.start, second.end)
                index += 1
        yield word


def _precedes_verb(term: str) -> bool:
    """As "man" does in "a man riding horses"."""
    lemma, pos, _, _ = candidates(term)[0]
    return pos == "AUX" or lemma == "while" or concept_of(lemma, pos).kind in ("person", "animal")


@lru_cache(maxsize=200_000)
def _is_compound(first: str, link: str, second: str) -> bool:
    """Whether WordNet has both as the name of one thing, and the first does not just describe the second."""
    if link == " " and (first in CLOSED_CLASS_OF or second in CLOSED_CLASS_OF):
        return False
    whole = next((each for each in readings(first + link + second) if each.pos == "NOUN"), None)
    if whole is None or link == "-":
        return whole is not None
    concept = concept_of(whole.lemma, "NOUN")
    if not concept.is_visible or candidates(first)[0].pos != "ADJ":
        return concept.is_visible
    if concept.kind == "person" or "colour" in (
        concept_of(first, "ADJ").kind,
        concept_of(second, "ADJ").kind,
    ):
        return False
    return set(concept_of(singular(second), "NOUN").senses).isdisjoint(ancestors(concept.senses[0]))
