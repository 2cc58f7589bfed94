"""The terms that a dataset's captions use, and which caption uses which."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from seensaid.data.dataset import Dataset
from seensaid.language.words import split_words, with_spaces


def caption_terms(dataset: Dataset) -> Iterator[list[str]]:
    for caption in dataset.captions:
        yield [word.term for word in split_words(caption.as_py(), dataset.is_tag_list)]


def commonest(captions: Iterable[Sequence[str]], count: int) -> list[str]:
    """A tag that is written both with underscores and with spaces counts once, in its commoner spelling."""
    spelling_of: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for term, times in Counter(term for terms in captions for term in terms).most_common():
        uses[spelling_of.setdefault(with_spaces(term), term)] += times
    return [term for term, _ in uses.most_common(count)]


@dataclass(frozen=True)
class Mentions:
    """Which captions use which terms of a vocabulary."""

    vocabulary: list[str]
    matrix: csr_array
    """[captions, terms] of 0 and 1."""

    @classmethod
    def find(cls, captions: Iterable[Sequence[str]], vocabulary: list[str]) -> Mentions:
        # The exact spelling wins, since a stored vocabulary may hold both spellings of a tag.
        column_of = {with_spaces(term): column for column, term in enumerate(vocabulary)}
        column_of |= {term: column for column, term in enumerate(vocabulary)}
        columns: list[int] = []
        ends = [0]
        for terms in captions:
            spelled = (term if term in column_of else with_spaces(term) for term in terms)
            columns += sorted({column_of[term] for term in spelled if term in column_of})
            ends.append(len(columns))
        ones = np.ones(len(columns), np.float32)
        shape = len(ends) - 1, len(vocabulary)
        return cls(vocabulary, csr_array((ones, np.array(columns, np.int32), ends), shape=shape))

    def by_image(self, images: np.ndarray, image_count: int, weights: np.ndarray | None = None) -> csr_array:
        """[images, terms]: how many of each image's captions use each term, or their total weight."""
        weights = np.ones(len(images), np.float32) if weights is None else weights.astype(np.float32)
        owners = csr_array((weights, (images, np.arange(len(images)))), shape=(image_count, len(images)))
        return owners @ self.matrix
