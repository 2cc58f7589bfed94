"""Rewriting a caption as its finding suggests. The report and `clean` share these rules."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from seensaid.data.words import looks_like_tags
from seensaid.findings.record import Finding, WordFinding, omissions, wrong_words

_ARTICLE_AT_END = re.compile(r"(?<![\w-])(an?)(\s+)\Z", re.IGNORECASE)
_VOWEL_SOUND = re.compile(r"(?!uni(?![dmn])|u[kst][aeiou]|ur[ai]|eu|ewe|one\b)[aeiou]|hour|hon[eo][sru]|heir")
_SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’)]*\Z")


class Piece(NamedTuple):
    """Plain text, then the word that ends it. The last piece of a caption has no word."""

    lead: str
    word: WordFinding | None
    fixed: str | None
    """Both together with the likelier word put in, if there is one."""


def split_caption(caption: str, words: Iterable[WordFinding]) -> Iterator[Piece]:
    shouted, done = caption.isupper(), 0
    for word in words:
        lead, instead = caption[done : word["start"]], word["instead"]
        opens = word["start"] == 0
        fixed = instead and _replaced(lead, word["text"], instead, shouted=shouted, opens=opens)
        yield Piece(lead, word, fixed)
        done = word["end"]
    yield Piece(caption[done:], None, None)


def with_words_fixed(finding: Finding) -> str:
    pieces = split_caption(finding["caption"], wrong_words(finding))
    return "".join(fixed or lead + (word["text"] if word else "") for lead, word, fixed in pieces)


def words_to_add(finding: Finding) -> list[str]:
    """What is unsaid, less what is offered in place of a wrong word, which would then be said twice."""
    offered = {word["instead"] for word in wrong_words(finding)}
    return [item["word"] for item in omissions(finding) if item["word"] not in offered]


def with_words_added(caption: str, words: list[str], is_tag_list: bool) -> str:
    opening, closing = frame_for_added_words(caption, is_tag_list)
    return caption.rstrip() + opening + ", ".join(words) + closing if words else caption


def frame_for_added_words(caption: str, is_tag_list: bool) -> tuple[str, str]:
    """What goes before and after them. A bare list is grammatical whatever kind of word it holds."""
    caption = caption.rstrip()
    if caption.endswith(","):
        return " ", ""
    if is_tag_list or looks_like_tags(caption):
        return ", ", ""
    return ("" if _SENTENCE_END.search(caption) else ".") + " Also visible: ", "."


def _replaced(lead: str, old: str, new: str, *, shouted: bool, opens: bool) -> str:
    def with_article(found: re.Match[str]) -> str:
        ending = "n" if _VOWEL_SOUND.match(new.lower()) else ""
        return found[1][0] + (ending.upper() if shouted else ending) + found[2]

    if shouted:
        new = new.upper()
    elif old[0].isupper() and (opens or not old.isupper()):  # the capitals of "TV" are its own
        new = new[0].upper() + new[1:]
    return _ARTICLE_AT_END.sub(with_article, lead) + new
