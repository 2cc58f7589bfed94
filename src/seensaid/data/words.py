"""The units of a caption: its words, or its tags where it is a comma-separated list."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex
from scipy.sparse import csr_array

from seensaid.data.dataset import Dataset

# Unlike the standard library's, this \w takes in the vowel signs and accents of every script.
_WORD = regex.compile(r"\w+")
_TAG = regex.compile(r"[^,\s](?:[^,]*[^,\s])?")
_LEAST_TAGS = 3
_LONGEST_TAG = 3


class Word(NamedTuple):
    text: str
    start: int
    end: int

    @property
    def term(self) -> str:
        """The form that vocabularies hold."""
        return " ".join(self.text.lower().split())


def split_words(caption: str, is_tag_list: bool = False) -> list[Word]:
    pattern = _TAG if is_tag_list or looks_like_tags(caption) else _WORD
    return [Word(match[0], *match.span()) for match in pattern.finditer(caption)]


def looks_like_tags(caption: str) -> bool:
    """Three or more short parts between commas, and no full stop. One longer tag in five is allowed."""
    if caption.count(",") < _LEAST_TAGS - 1 or caption.rstrip().endswith("."):
        return False
    lengths = [len(part.split()) for part in caption.split(",")]
    return sum(length > _LONGEST_TAG for length in lengths) <= len(lengths) // 5


def caption_terms(dataset: Dataset) -> Iterator[list[str]]:
    for caption in dataset.captions:
        yield [word.term for word in split_words(caption.as_py(), dataset.is_tag_list)]


def commonest(captions: Iterable[Sequence[str]], count: int) -> list[str]:
    return [term for term, _ in Counter(term for terms in captions for term in terms).most_common(count)]


@dataclass(frozen=True)
class Mentions:
    """Which captions use which terms of a vocabulary."""

    vocabulary: list[str]
    matrix: csr_array
    """[captions, terms] of 0 and 1."""

    @classmethod
    def find(cls, captions: Iterable[Sequence[str]], vocabulary: list[str]) -> Mentions:
        column_of = {term: column for column, term in enumerate(vocabulary)}
        columns: list[int] = []
        ends = [0]
        for terms in captions:
            columns += sorted({column_of[term] for term in terms if term in column_of})
            ends.append(len(columns))
        ones = np.ones(len(columns), np.float32)
        shape = len(ends) - 1, len(vocabulary)
        return cls(vocabulary, csr_array((ones, np.array(columns, np.int32), ends), shape=shape))

    def by_image(self, images: np.ndarray, image_count: int, weights: np.ndarray | None = None) -> csr_array:
        """[images, terms]: how many of each image's captions use each term, or their total weight."""
        weights = np.ones(len(images), np.float32) if weights is None else weights.astype(np.float32)
        owners = csr_array((weights, (images, np.arange(len(images)))), shape=(image_count, len(images)))
        return owners @ self.matrix
