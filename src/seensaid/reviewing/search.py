"""Search by whole words. `page/pairs.js` applies the same rules to the one-file report."""

from __future__ import annotations

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

# These scripts put no spaces between words, or attach particles to them.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_IN_WORD = r"\p{L}\p{M}\p{N}"
_SPACED_LETTER = regex.compile(rf"(?![{_UNSPACED}])[{_IN_WORD}]")
_OUTSIDE_WORD = rf"[^{_IN_WORD}]|[{_UNSPACED}]"


def searchable(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def terms(query: str) -> list[str]:
    return [term for term in searchable(query).split() if term.strip("*")]


def contains(texts: pa.Array | pa.ChunkedArray, term: str) -> np.ndarray:
    """Which of the `searchable` texts hold the term. A `*` at either end lets the word go on."""
    before = f"(?:^|{_OUTSIDE_WORD})" if _SPACED_LETTER.match(term[0]) else ""
    after = f"(?:$|{_OUTSIDE_WORD})" if _SPACED_LETTER.match(term[-1]) else ""
    literal = "".join(rf"\x{{{ord(character):x}}}" for character in term.strip("*"))
    return np.asarray(pc.match_substring_regex(texts, before + literal + after))
