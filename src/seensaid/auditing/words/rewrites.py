"""Does a caption fit its image better without a doubted word, or with its replacement?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from seensaid.auditing.matching.margins import Margins, Scores
from seensaid.auditing.words.occurrences import Occurrences, key_of
from seensaid.data.lexicon import is_noun, plural


@dataclass(frozen=True)
class Rewrites:
    occurrences: np.ndarray
    without: np.ndarray
    """The cosine of each caption with the word left out."""
    replaced: Scores
    """Of each caption with the replacement in the word's place."""


def rewrite(
    chosen: np.ndarray,
    found: Occurrences,
    replacements: np.ndarray,
    captions: Sequence[str],
    embed: Callable[[list[str]], np.ndarray],
    margins: Margins,
) -> Rewrites:
    shortened, replaced = [], []
    for occurrence in chosen:
        caption = captions[found.pairs[occurrence]]
        start, end = found.starts[occurrence], found.ends[occurrence]
        replacement = inflected(found.terms.forms[replacements[occurrence]], like=caption[start:end])
        shortened.append(caption[:start] + caption[end:])
        replaced.append(caption[:start] + replacement + caption[end:])
    images = margins.pairing.image_rows[found.pairs[chosen]]
    without = (margins.pairing.images.vectors[images] * embed(shortened)).sum(1)
    return Rewrites(chosen, without, margins.of_new_texts(images, embed(replaced)))


def inflected(forms: list[str], like: str) -> str:
    """A word in the same number as the one that it replaces."""
    is_plural = key_of(like.lower()) != like.lower()
    matching = [form for form in forms if (key_of(form) != form) == is_plural]
    if matching:
        return matching[0]
    return plural(forms[0]) if is_plural and is_noun(forms[0]) else forms[0]


def most_doubted(wrong: np.ndarray, pairs: np.ndarray, above: float, per_pair: int) -> np.ndarray:
    """The occurrences with P(wrong) `above` a bar, but only the worst few of each pair."""
    order = np.lexsort((-wrong, pairs))
    rank = np.arange(len(pairs)) - np.searchsorted(pairs[order], pairs[order])
    return np.sort(order[(rank < per_pair) & (wrong[order] > above)])
