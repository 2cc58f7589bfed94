"""What the page's script is told about one pair. Offsets count code points."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import TypedDict

from seensaid.cleaning.edits import holds_tags, spelled_like, split_caption, with_words_added, words_to_add
from seensaid.findings.issues import Issue
from seensaid.findings.record import (
    MISMATCH_BELOW,
    WRONG_WORD_BELOW,
    Finding,
    SentenceFinding,
    doubted_words,
    flags,
    omissions,
    wrong_words,
)
from seensaid.reviewing.counts import Fate, fate
from seensaid.reviewing.pictures import Pictured
from seensaid.reviewing.tabs import tone

_WORDS_IN_LABEL = 4


class Badge(TypedDict):
    text: str
    tone: str


class Replacement(TypedDict):
    """A suggestion to put `text` in place of a span of the caption."""

    start: int
    end: int
    text: str
    label: str


class Card(Pictured):
    language: str | None
    fate: Fate
    badges: list[Badge]
    words: list[SentenceFinding]
    """The spans of the doubted words."""
    sentences: list[SentenceFinding]
    """The spans of the false sentences."""
    replacements: list[Replacement]
    """By start. One that cuts a sentence comes before those within it."""
    unsaid: list[str]
    frame: list[str]
    """What goes before, between and after the unsaid words that are added."""
    facets: list[str]
    duplicate_of: Pictured | None


@dataclass(frozen=True, kw_only=True)
class CardMaker:
    issue_types: Mapping[str, Issue]
    bins: int
    """Of the histogram."""
    is_tag_list: bool

    def card(self, finding: Finding, pairs: Mapping[str, Pictured]) -> Card:
        """`pairs` holds this pair, and the one that it duplicates if that is in the dataset."""
        issues = [self.issue_types[name] for name in flags(finding) if name in self.issue_types]
        words = doubted_words(finding)
        false = _false_sentences(finding)
        is_tags = holds_tags(finding["caption"], self.is_tag_list)
        cuts = [] if is_tags else _sentence_cuts(finding, false)
        replacements = [*_word_fixes(finding, is_tags), *cuts]
        is_one_sentence = len(finding.get("sentences") or ()) == 1
        return Card(
            id=finding["id"],
            image=finding["image"],
            caption=finding["caption"],
            picture=pairs[finding["id"]]["picture"],
            language=finding.get("language"),
            fate=fate(flags(finding), finding["match"], self.issue_types),
            badges=[
                {"text": each.name.replace("_", " ").capitalize(), "tone": tone(each)} for each in issues
            ],
            words=[{"start": w["start"], "end": w["end"], "reliability": w["reliability"]} for w in words],
            sentences=[] if is_one_sentence and words else false,
            replacements=sorted(replacements, key=lambda each: (each["start"], -each["end"])),
            unsaid=words_to_add(finding, is_tag_list=is_tags),
            frame=_frame(finding["caption"], is_tags),
            facets=facets(finding, self.bins),
            duplicate_of=pairs.get(finding.get("duplicate_of") or ""),
        )


def trimmed(finding: Finding) -> Finding:
    """Without the words that are not doubted, which make up most of it and appear on no card."""
    return {**finding, "words": finding["words"] and doubted_words(finding)}


def facets(finding: Finding, bins: int) -> list[str]:
    """The bar of the histogram and the listed words that count this pair. A click on one filters by it."""
    match = finding["match"]
    return [
        *([] if match is None else [f"bin:{min(int(match * bins), bins - 1)}"]),
        *(f"wrong:{word['text'].lower()}" for word in wrong_words(finding)),
        *(f"unsaid:{item['word'].lower()}" for item in omissions(finding)),
    ]


def _false_sentences(finding: Finding) -> list[SentenceFinding]:
    return [
        sentence
        for sentence in finding.get("sentences") or ()
        if sentence["reliability"] is not None and sentence["reliability"] < WRONG_WORD_BELOW
    ]


def _frame(caption: str, is_tags: bool) -> list[str]:
    """Found by adding two placeholders as `clean` would."""
    return with_words_added(caption, ["\0", "\0"], is_tags).removeprefix(caption.rstrip()).split("\0")


def _word_fixes(finding: Finding, is_tags: bool) -> Iterator[Replacement]:
    caption, words = finding["caption"], wrong_words(finding)
    if is_tags:
        words = [
            {**word, "instead": word["instead"] and spelled_like(caption, word["instead"])} for word in words
        ]
    for lead, word, fixed in split_caption(caption, words):
        if word and fixed:
            # The article before the word may change with it.
            unchanged = len(commonprefix([lead, fixed]))  # noqa: RUF071 (these are not paths)
            start = word["start"] - len(lead) + unchanged
            label = f"{word['text']} → {word['instead']}"
            yield Replacement(start=start, end=word["end"], text=fixed[unchanged:], label=label)


def _sentence_cuts(finding: Finding, false: Sequence[SentenceFinding]) -> Iterator[Replacement]:
    """Only where something would be left of a caption that belongs to its image."""
    caption, match = finding["caption"], finding["match"]
    if len(finding.get("sentences") or ()) < 2 or (match is not None and match < MISMATCH_BELOW):
        return
    for sentence in false:
        start, end = sentence["start"], sentence["end"]
        opening = " ".join(caption[start:end].split()[:_WORDS_IN_LABEL])[:40]
        next_start = len(caption) - len(caption[end:].lstrip())
        yield Replacement(start=start, end=next_start, text="", label=f"cut “{opening}…”")
