"""Rewriting a caption as its finding suggests. The report and `clean` share these rules."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from seensaid.cleaning.denials import denied_things, thing_of
from seensaid.findings.record import Finding, WordFinding, omissions, wrong_words
from seensaid.language import ENGLISH, looks_like_tags

_ARTICLE_AT_END = re.compile(r"(?<![\w-])(an?)(\s+)\Z", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’)]*\Z")
_UNDERSCORE_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])_(?=[^\W_])")
_SPACE_BETWEEN_WORDS = re.compile(r"(?<=\w) (?=\w)")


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


def with_words_fixed(finding: Finding, is_tag_list: bool = False) -> str:
    caption, words = finding["caption"], wrong_words(finding)
    if is_tag_list:
        words = [{**word, "instead": spelled_like(caption, word["instead"] or "") or None} for word in words]
    pieces = split_caption(caption, words)
    return "".join(fixed or lead + (word["text"] if word else "") for lead, word, fixed in pieces)


def words_to_add(
    finding: Finding, min_seen: float = 0, is_tag_list: bool = False, joiner: str = " "
) -> list[str]:
    """What is unsaid, less what the caption denies and what is offered in place of a wrong word.

    `joiner` stands between the words of a tag where the list has no such tag to follow.
    """
    caption = finding["caption"]
    offered = {word["instead"] for word in wrong_words(finding)}
    words = [each["word"] for each in omissions(finding) if each["seen"] >= min_seen]
    denied = denied_things(caption) if words else set()
    words = [word for word in words if word not in offered and not (denied and thing_of(word) in denied)]
    if not holds_tags(caption, is_tag_list):
        return words
    listed = {tag_key(tag) for tag in caption.split(",")}
    return [spelled_like(caption, word.replace(" ", joiner)) for word in words if tag_key(word) not in listed]


def with_words_added(caption: str, words: list[str], is_tag_list: bool) -> str:
    opening, closing = frame_for_added_words(caption, is_tag_list)
    separator = _tag_separator(caption) if holds_tags(caption, is_tag_list) else ", "
    return caption.rstrip() + opening + separator.join(words) + closing if words else caption


def frame_for_added_words(caption: str, is_tag_list: bool) -> tuple[str, str]:
    """What goes before and after them. A bare list is grammatical whatever kind of word it holds."""
    caption = caption.rstrip()
    if caption.endswith(","):
        return _tag_separator(caption[:-1]).removeprefix(","), ""
    if holds_tags(caption, is_tag_list):
        return _tag_separator(caption), ""
    return ("" if _SENTENCE_END.search(caption) else ".") + " Also visible: ", "."


def holds_tags(caption: str, is_tag_list: bool) -> bool:
    return is_tag_list or looks_like_tags(caption)


def tag_key(tag: str) -> str:
    """The same for every spelling of a tag."""
    return " ".join(tag.lower().replace("_", " ").split())


def lead_of_underscores(tags: str) -> int:
    """How many more words the list joins with underscores than with spaces."""
    return len(_UNDERSCORE_BETWEEN_WORDS.findall(tags)) - len(_SPACE_BETWEEN_WORDS.findall(tags))


def spelled_like(tags: str, tag: str) -> str:
    """`tag` with the list's way of joining words, and its letter case."""
    if lead := lead_of_underscores(tags):
        tag = ("_" if lead > 0 else " ").join(tag.replace("_", " ").split())
    if tags.isupper():
        return tag.upper()
    initials = [letter for each in tags.split(",") if (letter := each.strip()[:1]).isalpha()]
    if len(initials) > 1 and all(map(str.isupper, initials)):
        return tag.title() if tags.istitle() else tag[:1].upper() + tag[1:]
    return tag


def _tag_separator(tags: str) -> str:
    return "," if "," in tags and ", " not in tags else ", "


def _replaced(lead: str, old: str, new: str, *, shouted: bool, opens: bool) -> str:
    def with_article(found: re.Match[str]) -> str:
        ending = ENGLISH.indefinite_article(new).removeprefix("a")
        return found[1][0] + (ending.upper() if shouted else ending) + found[2]

    if shouted:
        new = new.upper()
    elif old[0].isupper() and (opens or not old.isupper()):  # the capitals of "TV" are its own
        new = new[0].upper() + new[1:]
    return _ARTICLE_AT_END.sub(with_article, lead) + new
