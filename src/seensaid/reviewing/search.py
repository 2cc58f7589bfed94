"""Search by whole words. `page/pairs.js` applies the same rules to the one-file report.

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
_ASCII_WORD = re.compile("([a-z0-9]+)")  # the same on ASCII text, and several times as fast


def searchable(text: str) -> str:
    text = unicodedata.normalize("NFC", text).lower()
    return _MARK.join((_ASCII_WORD if text.isascii() else _WORD).split(text))


def terms(query: str) -> list[str]:
    """A `*` at either end of a term lets the word go on there."""
    marked = (searchable(term) for term in query.split())
    return [term for each in marked if (term := re.sub(rf"^\*+{_MARK}?|{_MARK}?\*+$", "", each))]


def contains(texts: pa.ChunkedArray, part: str) -> np.ndarray:
    """Which of these large strings hold `part`. Arrow's own search, a string at a time, is far slower."""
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
