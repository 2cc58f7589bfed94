"""What the page's script is told about one pair. Offsets count code points."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from seensaid.cleaning.repairs import place_for_words, suggestions, words_to_add
from seensaid.findings.issues import Issue
from seensaid.findings.record import (
    WRONG_WORD_BELOW,
    Finding,
    WordFinding,
    doubted_words,
    flags,
    omissions,
    wrong_words,
)
from seensaid.reviewing.counts import Assessment, assessment_of
from seensaid.reviewing.pictures import PairWithImage, is_long
from seensaid.reviewing.tabs import tone

_MOST_WORDS_TO_ADD = 8


class Badge(TypedDict):
    text: str
    tone: str


class Replacement(TypedDict):
    """A suggestion to put `text` in place of a span of the caption."""

    start: int
    end: int
    text: str
    label: str


class Mark(TypedDict):
    """A span of the caption that makes a claim."""

    start: int
    end: int
    reliability: float | None
    state: Literal["checked", "doubted", "unchecked"]


class Addition(TypedDict):
    """Unsaid words that may go in at the offset `at`, with what goes before, between and after them."""

    words: list[str]
    at: int
    opening: str
    separator: str
    closing: str


class Card(PairWithImage):
    language: str | None
    assessment: Assessment
    badges: list[Badge]
    is_long: bool
    phrases: list[Mark]
    sentences: list[Mark]
    replacements: list[Replacement]
    """By start. One that cuts a sentence comes before those within it."""
    addition: Addition | None
    facets: list[str]
    duplicate_of: PairWithImage | None


@dataclass(frozen=True, kw_only=True)
class CardMaker:
    issue_types: Mapping[str, Issue]
    bins: int
    """Of the histogram."""
    is_tag_list: bool

    def card(self, finding: Finding, pairs: Mapping[str, PairWithImage]) -> Card:
        """`pairs` holds this pair, and the one that it duplicates if that is in the dataset."""
        issues = [self.issue_types[name] for name in flags(finding) if name in self.issue_types]
        phrases, sentences = _marks(finding)
        return Card(
            id=finding["id"],
            image=finding["image"],
            caption=finding["caption"],
            picture=pairs[finding["id"]]["picture"],
            language=finding.get("language"),
            assessment=assessment_of(finding),
            badges=[
                {"text": each.name.replace("_", " ").capitalize(), "tone": tone(each)} for each in issues
            ],
            is_long=is_long(finding["caption"]),
            phrases=phrases,
            sentences=sentences,
            replacements=[
                Replacement(start=start, end=end, text=text, label=label)
                for start, end, text, label in suggestions(finding, self.is_tag_list)
            ],
            addition=self._addition(finding),
            facets=facets(finding, self.bins),
            duplicate_of=pairs.get(finding.get("duplicate_of") or ""),
        )

    def _addition(self, finding: Finding) -> Addition | None:
        words = words_to_add(finding, is_tag_list=self.is_tag_list)[:_MOST_WORDS_TO_ADD]
        if not words or not (place := place_for_words(finding["caption"], self.is_tag_list)):
            return None
        at, opening, separator, closing = place
        return Addition(words=words, at=at, opening=opening, separator=separator, closing=closing)


def trimmed(finding: Finding) -> Finding:
    """Without the words that appear on no card, which make up most of it."""
    return {**finding, "words": finding["words"] and _marked_words(finding)}


def facets(finding: Finding, bins: int) -> list[str]:
    """The bar of the histogram and the listed words that count this pair. A click on one filters by it."""
    match = finding["match"]
    return [
        *([] if match is None else [f"bin:{min(int(match * bins), bins - 1)}"]),
        *(f"wrong:{word['text'].lower()}" for word in wrong_words(finding)),
        *(f"unsaid:{item['word'].lower()}" for item in omissions(finding)),
    ]


def _marked_words(finding: Finding) -> list[WordFinding]:
    """Audits up to 0.2 have no claims, and gave a reliability of 1 to a word that they did not check."""
    if finding.get("claims") is not None:
        return doubted_words(finding)
    return [word for word in finding["words"] or () if word["reliability"] not in (None, 1)]


def _marks(finding: Finding) -> tuple[list[Mark], list[Mark]]:
    """Of phrases, and of whole sentences. The doubted come first, so that they show where two overlap."""
    claims = finding.get("claims") or []
    phrases = [_mark(each) for each in (*claims, *_marked_words(finding)) if each.get("kind") != "statement"]
    sentences = [_mark(claim) for claim in claims if claim["kind"] == "statement"]
    scored = [_mark(sentence) for sentence in finding.get("sentences") or ()]
    if len(scored) > 1 or not any(mark["state"] == "doubted" for mark in phrases):
        sentences += [mark for mark in scored if mark["state"] == "doubted"]
    for marks in (phrases, sentences):
        marks.sort(key=lambda mark: mark["state"] != "doubted")
    return phrases, sentences


def _mark(span: Mapping[str, Any]) -> Mark:
    mark = Mark(start=span["start"], end=span["end"], reliability=span["reliability"], state="unchecked")
    if mark["reliability"] is not None:
        mark["state"] = "doubted" if mark["reliability"] < WRONG_WORD_BELOW else "checked"
    return mark
