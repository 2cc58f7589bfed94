"""Boilerplate that shows in a caption's form. The phrases are English; the rest serves any language."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import regex

from seensaid.language import ENGLISH, split_sentences
from seensaid.syntax import Parsed, looks_like_tags, parse, plain_text

_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+", regex.V1
)
NAME_OF_A_FILE = regex.compile(
    r"""_?(?:img|image|dsc[nf]?|pxl|pic|photo|scan|untitled|screen\ ?shot|whatsapp\ image
          |(?:gopr|dji|mg|p)(?=[\W_]*\d{4}))
        [\W_]*\d(?:[\d\W_]|at|[ap]m|wa|copy|scaled|edited)*+
      | (?=\S*\d)[\da-f-]{16,}+ | (?=\w*\d{6})\w++
      | (?=.*\d{5})[\d\W_]++""",
    regex.IGNORECASE | regex.VERBOSE,
)
"""As a camera or a program gives it."""
_WITH_FILE_TYPE = regex.compile(
    r"(?:\S++ ){0,5}\S*\.(?:jpe?g|png|gif|webp|bmp|tiff?|svg|avif|heic)(?:\?\S*)?", regex.IGNORECASE
)
_URL = regex.compile(
    r"(?:https?://|www\.)\S+|(?<![\w.-])[\w-]++(?:\.[\w-]++)*\.(?:com|net|org)\b\S*", regex.I
)
_UNQUOTED_LINK = regex.compile(r"(?<![\"'“‘`])\bhttps?://\S", regex.IGNORECASE)
# A caption may end inside a tag, or hold one that was escaped.
_BROKEN_HTML = regex.compile(r"<\w+\s+[\w-]+=[\"']|&nbsp;|&lt;/?\w", regex.IGNORECASE)
REFUSAL = regex.compile(
    r"\bas an? (?:ai|(?:large |text-based )?language model)\b[ \w-]{0,20},"
    r"|\bI(?:['’]m| am)? (?:\w+ ){0,2}?(?:can['’]?t|cannot|can not|unable to|not able to|won['’]t)"
    r" (?:\w+ ){0,3}?(?:describe|assist|provide|identify|generate|fulfil+|comply|analy[sz]e"
    r"|process|create|caption|help with|(?:see|view) (?:\w+ )?images?)\b"
    r"|\bI (?:don['’]t|do not) see an(?:y)? (?:\w+ )?(?:image|picture|photo)",
    regex.IGNORECASE,
)
_CHAT = regex.compile(
    r"\A\W*(?:(?:sure|certainly|of course|okay|ok|absolutely|alright)(?: thing)?[,!.] |(?:assistant|user) ?:"
    r"|I['’](?:d be happy|ll) (?:to )?(?:help|describe)"
    r"|here(?:['’]s| is| are) (?:\w+,? ){1,4}(?:caption|description|tag|alt[ -]text)s?\b)"
    r"|\blet me know if\b|\bI hope (?:this|that) (?:\w+ )?helps\b|\bwould you like me to\b",
    regex.IGNORECASE,
)
_STOCK_SITE = regex.compile(
    r"\broyalty[ -]free\b|\ball rights reserved\b|\blorem ipsum dolor\b(?![^\"”]*[\"”])"
    r"|(?<!\b(?:an?|the|this|of|like|for|in) (?:\w+ )?)\bstock "
    r"(?:photo|image|picture|illustration|vector|footage)s?"
    r"(?: (?:&|and) images| video)?[\W\d]*\Z"
    r"|\bstock (?:photo|image|picture|illustration|vector|footage)s? [-|–—] [\w.]++(?: \w++)?\W*\Z",
    regex.IGNORECASE,
)
_PLACEHOLDERS = ("<image>", "<video>", "<bbox>", "<ref-object>", "\ufeff")
_HASHTAG = regex.compile(r"(?<!\w)#\p{L}")
_CLOSED = regex.compile(r"[.!?。！？।؟][\"'”’»」』)\]*\s\p{So}\p{Mn}]*\Z")
_LEADS_ON = frozenset("a an the and or but its their whose which while of with to for from at into".split())
# They can end a sentence that has a second clause: "a car with its lights on", "as people look on".
_OPEN_A_CLAUSE = frozenset("with has have as while that where being".split())
_MAY_LEAD_ON = frozenset("on in near under beside is are his".split())

_LONGEST_LOOP = 60
_LEAST_KEYWORDS, _LEAST_CAPITALISED = 6, 10
_WORDS_OF_A_PARAGRAPH = 20


@dataclass(frozen=True, kw_only=True)
class Habits:
    """What is usual in a dataset, and so is no fault in it."""

    lists_keywords: bool
    capitalises_words: bool
    closes_sentences: bool

    @classmethod
    def of(cls, captions: list[str], is_tag_list: bool) -> Habits:
        captions = [plain_text(each) for each in captions]

        def share(has: Callable[[str], object]) -> float:
            return sum(bool(has(caption)) for caption in captions) / len(captions)

        return cls(
            lists_keywords=is_tag_list or share(lambda each: looks_like_tags(each) or _is_spam(each)) > 0.5,
            capitalises_words=share(lambda each: _is_capitalised(each.split())) > 0.5,
            closes_sentences=share(_CLOSED.search) > 0.75,
        )


def boilerplate_kind(caption: str, habits: Habits) -> str | None:
    """Weights, markdown and JSON are a caption's syntax, and no fault. HTML and a model's tokens are."""
    parsed = parse(caption)
    marks = [(kind, caption[start:end]) for start, end, kind, _ in parsed.marks]
    if _BROKEN_HTML.search(caption) or any(kind == "html" and text[0] == "<" for kind, text in marks):
        return "HTML"
    if any(kind == "leftover" and text not in _PLACEHOLDERS for kind, text in marks):
        return "chat"
    text = plain_text(caption).strip()
    words = _WORD.findall(text)
    if not words or NAME_OF_A_FILE.fullmatch(text) or _WITH_FILE_TYPE.fullmatch(text):
        return "file name"
    if _UNQUOTED_LINK.search(text) or 2 * sum(map(len, _URL.findall(text))) > len(text):
        return "URL"
    for kind, pattern in ("refusal", REFUSAL), ("chat", _CHAT), ("stock site", _STOCK_SITE):
        if pattern.search(text):
            return kind
    # Fields and lines may say the same, as a short caption and a long one do.
    lines = [" ".join(each.text for each in line) for _, line in groupby(parsed.segments, lambda s: s.line)]
    if any(_loops(_WORD.findall(each)) for each in (lines if parsed.is_json else [text])):
        return "repetition"
    return None if habits.lists_keywords else _fault_of_prose(parsed, text, habits)


def _fault_of_prose(parsed: Parsed, text: str, habits: Habits) -> str | None:
    """Tags that have a line or a field of their own are no spam, and only the last line can be cut off."""
    lines = [text]
    if parsed.is_json or "\n" in parsed.caption.strip():
        lines = [segment.text for segment in parsed.segments if not segment.is_tag]
    for line in lines:
        if _is_spam(line) or (not habits.capitalises_words and _is_word_heap(_WORD.findall(line))):
            return "keywords"
    last = parsed.segments[-1]
    if last.is_tag or (parsed.is_json and parsed.caption[last.end :].strip()):
        return None
    # A list's items and a caption on each line need no full stop.
    is_listed = last.label or any(
        each.is_tag or not _CLOSED.search(each.text) for each in parsed.segments[:-1]
    )
    ending = last.text if is_listed else text
    return "cut off" if _is_cut_off(ending, _WORD.findall(ending), habits) else None


def _loops(words: list[str]) -> bool:
    """Whether some words come three times in a row, and fill six places or more."""
    numbers: dict[str, int] = {}
    text = np.array([numbers.setdefault(word.lower(), len(numbers)) for word in words])
    if len(words) - len(numbers) < 4:
        return False
    return any(
        b"\1" * max(2 * period, 6 - period) in (text[period:] == text[:-period]).tobytes()
        for period in range(1, min(len(words) // 3, _LONGEST_LOOP) + 1)
    )


def _is_spam(caption: str) -> bool:
    """Hashtags, a run of capitalised keywords, or a list in which one word keeps coming back."""
    if len(_HASHTAG.findall(caption)) >= _LEAST_KEYWORDS:
        return True
    parts = [part.split() for part in regex.split(r"[,|;]|[.!?] ", caption)]
    for is_list, group in groupby(parts, key=lambda part: 0 < len(part) <= 4):
        if is_list and len(items := list(group)) >= _LEAST_KEYWORDS - 1:
            words = [word for item in items for word in item]
            uses = Counter(word.lower() for word in words if not ENGLISH.is_function_word(word.lower()))
            if len(items) >= _LEAST_KEYWORDS and _is_capitalised(words) and not caption.isupper():
                return True
            if max(uses.values(), default=0) >= max(4, len(items) / 2):
                return True
    return False


def _is_word_heap(words: list[str]) -> bool:
    """A long run of ordinary words, each with a capital, that no function word joins."""
    runs = groupby(words, key=lambda word: word.istitle() and _is_content_word(word.lower()))
    return any(is_heap and len(list(run)) >= _LEAST_CAPITALISED for is_heap, run in runs)


def _is_content_word(word: str) -> bool:
    return ENGLISH.is_known(word) and not ENGLISH.is_function_word(word)


def _is_capitalised(words: list[str]) -> bool:
    return sum(word[0].isupper() for word in words) >= 0.8 * len(words)


def _is_cut_off(caption: str, words: list[str], habits: Habits) -> bool:
    """A caption may lack its full stop, so that counts only beside another sign."""
    stem = caption.rstrip(".… ") if caption.endswith(("...", "…")) else caption
    if _CLOSED.search(stem) or len(words) < 4:
        return False
    if stem.endswith(words[-1]) and _leads_on(words):
        return True
    last = stem[split_sentences(stem)[-1].start :]
    before = stem.removesuffix(last)
    follows_sentences = bool(_CLOSED.search(before)) and not looks_like_tags(last.rstrip(","))
    if stem != caption:
        return habits.closes_sentences or follows_sentences
    is_paragraph = len(words) >= _WORDS_OF_A_PARAGRAPH and follows_sentences
    # A title or a credit has capitals: "Photo by Reuters".
    is_prose = 2 * sum(word[0].isupper() for word in _WORD.findall(last)[1:]) < max(1, len(last.split()) - 1)
    return is_paragraph and is_prose and (habits.closes_sentences or len(split_sentences(before)) > 1)


def _leads_on(words: list[str]) -> bool:
    """Whether they are English, and the last one needs more to follow."""
    *earlier, last = words[-12:]
    dangles = last in _LEADS_ON or (last in _MAY_LEAD_ON and _OPEN_A_CLAUSE.isdisjoint(earlier))
    return dangles and sum(ENGLISH.is_known(word.lower()) for word in earlier) >= 0.8 * len(earlier)
