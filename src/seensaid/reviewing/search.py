"""Search by whole words. `page/search.js` applies the same rules to the one-file report.

A mark is put at both ends of each word, in the text and in the query, so that a search is for a substring.
"""

from __future__ import annotations

import re
import unicodedata

import numpy as np
import pyarrow as pa
import regex

_MARK = "\x01"
# These scripts put no spaces between words, or attach particles to them, so a match may start anywhere.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = regex.compile(rf"([[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+)", regex.VERSION1)
_ACCENT = re.compile("[\u0300-\u036f]")
_IGNORED = regex.compile(r"[^\x01\p{L}\p{M}\p{N}\p{So}]+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_TERM = re.compile(r'["“”„]([^"“”„]*)["“”„]?|([^\s"“”„]+)')


def searchable(text: str) -> str:
    """Its words and emoji alone, in lower case and without accents."""
    if text.isascii():  # the same, and several times as fast
        words = _ASCII_WORD.findall(text.lower())
        return _MARK + (2 * _MARK).join(words) + _MARK if words else ""
    text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))).lower()
    return _IGNORED.sub("", _MARK.join(_WORD.split(text)))


def terms(query: str) -> list[str]:
    """Quoted words are one term. A `*` at either end of a term lets the word go on there."""
    found = []
    for typed in map("".join, _TERM.findall(query)):
        term = searchable(typed)
        term = term.removeprefix(_MARK) if typed.startswith("*") else term
        found.append(term.removesuffix(_MARK) if typed.endswith("*") else term)
    return list(filter(None, found))


def contains(texts: pa.ChunkedArray, part: str) -> np.ndarray:
    """Which of these large strings hold `part`.

    On a million captions this takes 0.05 s, and Arrow's `match_substring` 0.26 s.
    """
    return np.concatenate([np.zeros(0, bool), *(_contains(chunk, part.encode()) for chunk in texts.chunks)])


def _contains(texts: pa.LargeStringArray, part: bytes) -> np.ndarray:
    _, offset_buffer, data_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    data = np.frombuffer(data_buffer, np.uint8)[: offsets[-1]]
    room = max(len(data) - len(part) + 1, 0)
    # Comparing whole arrays is quickest while many places still fit.
    starts = np.flatnonzero(
        np.logical_and.reduce([data[n : n + room] == byte for n, byte in enumerate(part[:3])])
    )
    for n, byte in enumerate(part[3:], 3):
        starts = starts[data[starts + n] == byte]
    rows = offsets.searchsorted(starts, side="right") - 1
    found = np.zeros(len(texts), bool)
    found[rows[(rows >= 0) & (starts + len(part) <= offsets[rows + 1])]] = True
    return found
