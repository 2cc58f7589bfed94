"""A second look at a doubted word: does the caption fit its image better without it, or with its rival?"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from seensaid.auditing.margins import Margins
from seensaid.auditing.occurrences import Occurrences, key_of
from seensaid.auditing.pairs import Scores
from seensaid.data.lexicon import is_noun, plural
from seensaid.features.search import Vectors


@dataclass(frozen=True)
class Rewrites:
    occurrences: np.ndarray
    without: np.ndarray
    """The cosine of each caption with the word left out."""
    replaced: Scores
    """Of each caption with the rival in the word's place."""


def rewrite(
    chosen: np.ndarray,
    found: Occurrences,
    rivals: np.ndarray,
    caption_of: Callable[[int], str],
    embed: Callable[[list[str]], Vectors],
    margins: Margins,
) -> Rewrites:
    shortened, replaced = [], []
    for occurrence in chosen:
        caption = caption_of(found.pairs[occurrence])
        start, end = found.starts[occurrence], found.ends[occurrence]
        rival = inflected(found.terms.forms[rivals[occurrence]], like=caption[start:end])
        shortened.append(caption[:start] + caption[end:])
        replaced.append(caption[:start] + rival + caption[end:])
    images = margins.pairing.images[found.pairs[chosen]]
    without = replace(margins.pairing, text_vectors=embed(shortened)).cosines(images, np.arange(len(chosen)))
    return Rewrites(chosen, without, Scores(*margins.of_new_texts(images, embed(replaced))))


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
