"""Boilerplate that shows in a caption's form. The phrases are English; the rest serves any language."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import regex

from seensaid.language import ENGLISH, looks_like_tags, split_sentences

_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+", regex.V1
)
_FILE_NAME = regex.compile(
    r"""(?: (?:\S++\ ){0,5} \S*\.(?:jpe?g|png|gif|webp|bmp|tiff?|svg|avif|heic)(?:\?\S*)?
      | _?(?:img|image|dsc[nf]?|pxl|pic|photo|scan|untitled|screen\ ?shot|whatsapp\ image|gopr|dji|mg|p)
          [\W_]*\d(?:[\d\W_]|at|[ap]m|wa|copy|scaled|edited)*+
      | (?=\S*\d)[\da-f-]{16,}+ | (?=\w*\d{6})\w++
      | (?=.*\d{5})[\d\W_]++ )""",
    regex.IGNORECASE | regex.VERBOSE,
)
_URL = regex.compile(
    r"(?:https?://|www\.)\S+|(?<![\w.-])[\w-]++(?:\.[\w-]++)*\.(?:com|net|org)\b\S*", regex.I
)
_UNQUOTED_LINK = regex.compile(r"(?<![\"'“‘`])\bhttps?://\S", regex.IGNORECASE)
# By name, since <PERSON>, <image> and <lora:x> are placeholders.
_HTML = regex.compile(
    r"</?(?:a|b|i|p|br|div|span|img|em|strong|ul|li|h[1-6]|table|td|tr|font|script|style|html|body|iframe)"
    r"(?:\s[^<>]{0,500})?/?>|<\w+\s+[\w-]+=[\"']|<!--|<!doctype|&nbsp;|&lt;/?\w",
    regex.IGNORECASE,
)
_REFUSAL = regex.compile(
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
    r"|\blet me know if\b|\bI hope (?:this|that) (?:\w+ )?helps\b|\bwould you like me to\b"
    r"|<\|\w+\|>|\[/?INST\]|</?think>|<end_of_\w+>",
    regex.IGNORECASE,
)
_STOCK_SITE = regex.compile(
    r"\broyalty[ -]free\b|\ball rights reserved\b|\blorem ipsum dolor\b(?![^\"”]*[\"”])"
    r"|(?<!\b(?:an?|the|this|of|like|for|in) (?:\w+ )?)\bstock "
    r"(?:photo|image|picture|illustration|vector|footage)s?"
    r"(?: (?:&|and) images| video)?[\W\d]*\Z",
    regex.IGNORECASE,
)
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
        def share(has: Callable[[str], object]) -> float:
            return sum(bool(has(caption)) for caption in captions) / len(captions)

        return cls(
            lists_keywords=is_tag_list or share(lambda each: looks_like_tags(each) or _is_spam(each)) > 0.5,
            capitalises_words=share(lambda each: _is_capitalised(each.split())) > 0.5,
            closes_sentences=share(_CLOSED.search) > 0.75,
        )


def boilerplate_kind(caption: str, habits: Habits) -> str | None:
    caption = caption.strip()
    words = _WORD.findall(caption)
    if not words or _FILE_NAME.fullmatch(caption):
        return "file name"
    if _UNQUOTED_LINK.search(caption) or 2 * sum(map(len, _URL.findall(caption))) > len(caption):
        return "URL"
    for kind, pattern in ("HTML", _HTML), ("refusal", _REFUSAL), ("chat", _CHAT), ("stock site", _STOCK_SITE):
        if pattern.search(caption):
            return kind
    if _loops(words):
        return "repetition"
    if habits.lists_keywords:
        return None
    if _is_spam(caption) or (not habits.capitalises_words and _is_word_heap(words)):
        return "keywords"
    return "cut off" if not looks_like_tags(caption) and _is_cut_off(caption, words, habits) else None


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
