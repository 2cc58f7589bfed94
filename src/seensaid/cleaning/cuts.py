"""Removing sentences or tags from a caption. What stays is unchanged, byte for byte."""

from __future__ import annotations

import re

from seensaid.cleaning.edits import spelled_like, tag_key
from seensaid.findings.issues import MISMATCHED
from seensaid.findings.record import WRONG_WORD_BELOW, Finding, WordFinding, wrong_words

Span = tuple[int, int]

_WORD = re.compile(r"[^\W_]")
_TAG = re.compile(r"[^,，、\s](?:[^,，、\n]*[^,，、\s])?")
_LIST_MARKER = re.compile(r"[ \t]*(?:[-*+•]|\d{1,2}[.)])[ \t]+")


def has_words(text: str) -> bool:
    return _WORD.search(text) is not None


def without_false_sentences(finding: Finding) -> Finding:
    """The same object if no sentence is false. In a caption of another image, none is to blame."""
    false = [
        (sentence["start"], sentence["end"])
        for sentence in finding.get("sentences") or ()
        if sentence["reliability"] is not None and sentence["reliability"] < WRONG_WORD_BELOW
    ]
    if not false or MISMATCHED in finding["issues"]:
        return finding
    caption = finding["caption"]
    spans = [_with_list_marker(caption, span) for span in _merged(caption, false, "")]
    return _without(finding, spans, "")


def without_false_tags(finding: Finding) -> Finding:
    """Removes each tag with a wrong word, unless a likelier word makes it a tag that the list lacks."""
    caption, wrong = finding["caption"], wrong_words(finding)
    tags = list(_TAG.finditer(caption)) if wrong else []
    listed, false = {tag_key(tag[0]) for tag in tags}, []
    for word in wrong:
        for tag in (tag for tag in tags if tag.start() <= word["start"] < tag.end()):
            instead = spelled_like(caption, word["instead"] or "")
            fixed = tag_key(caption[tag.start() : word["start"]] + instead + caption[word["end"] : tag.end()])
            if not instead or fixed in listed:
                false.append(tag.span())
            listed.add(fixed)
    return _without(finding, false, ",，、")


def _without(finding: Finding, spans: list[Span], separators: str) -> Finding:
    """Its caption less those spans, and its words at their new offsets."""
    caption = finding["caption"]
    cuts = [_with_one_gap(caption, span, separators) for span in _merged(caption, spans, separators)]
    starts, ends = [0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(caption)]
    kept = ""
    words: list[WordFinding] = []
    for start, end in zip(starts, ends, strict=True):
        shift = start - len(kept)
        words += [
            {**word, "start": word["start"] - shift, "end": word["end"] - shift}
            for word in wrong_words(finding)
            if start <= word["start"] and word["end"] <= end
        ]
        kept += caption[start:end]
    return {**finding, "caption": kept, "words": words, "sentences": None}


def _merged(caption: str, spans: list[Span], separators: str) -> list[Span]:
    """Joins the spans that have only a gap between them."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and all(_is_gap(character, separators) for character in caption[merged[-1][1] : start]):
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _with_one_gap(caption: str, span: Span, separators: str) -> Span:
    """Takes in the gap on one side, so that the text's edges and its paragraph breaks stay as they were."""
    before, after = start, end = span
    while before and _is_gap(caption[before - 1], separators):
        before -= 1
    while after < len(caption) and _is_gap(caption[after], separators):
        after += 1
    breaks_after = caption.count("\n", end, after) > caption.count("\n", before, start)
    return (before, end) if before and (after == len(caption) or breaks_after) else (start, after)


def _with_list_marker(caption: str, span: Span) -> Span:
    """A list item that loses all of its text loses its bullet or number too."""
    start, end = span
    line_start = caption.rfind("\n", 0, start) + 1
    ends_line = not caption[end:].partition("\n")[0].strip()
    if ends_line and _LIST_MARKER.fullmatch(caption, line_start, start):
        return start - len(caption[line_start:start].lstrip()), end
    return span


def _is_gap(character: str, separators: str) -> bool:
    return character.isspace() or character in separators
