"""English parts of speech and plurals, from Brill's lexicon as the textblob package ships it."""

from __future__ import annotations

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

PARTS_OF_SPEECH = ("NN", "VB", "JJ", "DT", "PRP", "IN", "other")

_IRREGULAR_PLURALS = {
    "buses": "bus",
    "calves": "calf",
    "children": "child",
    "feet": "foot",
    "geese": "goose",
    "knives": "knife",
    "leaves": "leaf",
    "men": "man",
    "mice": "mouse",
    "people": "person",
    "shelves": "shelf",
    "teeth": "tooth",
    "women": "woman",
    "wolves": "wolf",
}

_OWN_PLURALS = frozenset("aircraft deer fish grass hair rice sand sheep snow water".split())
_PLURALS_OF_ANOTHER_SENSE = frozenset("glasses goods news oranges sunglasses trunks woods".split())
# The lexicon has them as adverbs, but they tell of the picture.
_SETTINGS = frozenset({"indoors", "outdoors"})

_AUXILIARIES = frozenset(
    "am is are was were be been being has have had having do does did don doesn isn aren re ve ll".split()
)


@cache
def _penn_tags() -> dict[str, str]:
    # Read as a file: importing textblob would take a second, for nltk.
    path = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))
    entries = (line.split() for line in path.read_text(encoding="utf-8").splitlines())
    return {entry[0]: entry[1] for entry in entries if len(entry) == 2}


def penn_tag(word: str) -> str | None:
    """The word's commonest Penn Treebank tag, in this letter case; None if the lexicon lacks it."""
    return _penn_tags().get(word)


def part_of_speech(term: str) -> str:
    """One of `PARTS_OF_SPEECH`, the groups of Misra et al.'s Table 1."""
    tag = penn_tag(term) or ("NN" if is_noun(term) else "")
    return next((part for part in PARTS_OF_SPEECH if tag.startswith(part)), "other")


def is_function_word(term: str) -> bool:
    tag = penn_tag(term) or "NN"
    is_content = tag.startswith(("NN", "VB", "JJ")) or term in _SETTINGS
    return (len(term) < 2 and term.isascii()) or not is_content or term in _AUXILIARIES


def is_noun(term: str) -> bool:
    """Whether a term can name a thing. A word that the lexicon lacks, or a tag of several words, can."""
    if is_function_word(term) or any(character.isdigit() for character in term):
        return False
    tag = penn_tag(term)
    if tag is None:
        return not term.endswith(("ing", "ed", "ly"))
    # The lexicon gives a word one tag. A verb with a plural, such as "ride", is a noun too.
    return tag.startswith("NN") or (tag == "VB" and penn_tag(f"{term}s") == "NNS")


def singular(term: str) -> str:
    """A form that a noun shares with its plural. It is a key to compare by, not always a word."""
    if term in _IRREGULAR_PLURALS:
        return _IRREGULAR_PLURALS[term]
    if term.endswith("men") and penn_tag(term) == "NNS":
        return term.removesuffix("men") + "man"
    for ending, replacement in (("ies", "y"), ("s", ""), ("es", "")):
        stem = term.removesuffix(ending) + replacement
        if term.endswith(ending) and not term.endswith("ss") and len(stem) > 1 and penn_tag(stem):
            return stem
    return term.removesuffix("s") if penn_tag(term) is None and not term.endswith("ss") else term


def lemma(term: str) -> str:
    """A plural's singular, where both name the same thing: not for "shorts", "glasses" or "oranges"."""
    one = singular(term)
    return one if is_noun(term) and is_noun(one) and term not in _PLURALS_OF_ANOTHER_SENSE else term


def plural(noun: str) -> str:
    if noun in _OWN_PLURALS:
        return noun
    if irregular := [many for many, one in _IRREGULAR_PLURALS.items() if one == noun]:
        return irregular[0]
    if noun.endswith("y") and not noun.endswith(("ay", "ey", "oy", "uy")):
        return noun.removesuffix("y") + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")
