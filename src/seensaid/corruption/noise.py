"""Known noise for captions. Each kind changes `count` pairs, or as many as it can."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from seensaid.data.dataset import Dataset
from seensaid.language import ENGLISH, Word, split_words
from seensaid.language.vocabulary import caption_terms, commonest

_RESHUFFLES = 100
_REPLACEMENT_WORDS = 1000
_TRIES = 20


@dataclass(frozen=True)
class Change:
    caption: str
    source: int | None = None
    """The pair that the caption was taken from."""
    word: str | None = None
    """The word that was replaced or left out."""
    span: tuple[int, int] | None = None
    """Where its replacement stands in the new caption."""


def uniform(dataset: Dataset, count: int, rng: np.random.Generator) -> dict[int, Change]:
    """Shuffle the captions of some pairs among them, so that none stays with its image."""
    images = dataset.image_index
    pairs = _shuffled_pairs(dataset, rng)[:count]
    sources = rng.permutation(pairs)
    for _ in range(_RESHUFFLES):
        for stuck in np.flatnonzero(images[sources] == images[pairs]):
            other = rng.integers(len(pairs))
            if images[pairs[stuck]] not in (images[sources[other]], images[pairs[other]]):
                sources[[stuck, other]] = sources[[other, stuck]]
    moved = images[sources] != images[pairs]
    return _moves(dataset, dict(zip(pairs[moved].tolist(), sources[moved].tolist(), strict=True)))


def foreign(dataset: Dataset, ratio: float, rng: np.random.Generator) -> tuple[np.ndarray, dict[int, Change]]:
    """The pairs that are kept, and for a share `ratio` of them a caption of an image that is not.

    No caption is used twice, so a share ratio / (1 + ratio) of the images is left out.
    """
    captioned = _shuffled_pairs(dataset, rng)
    order = rng.permutation(np.unique(dataset.image_index[captioned]))
    given = np.r_[0, np.bincount(dataset.image_index[captioned])[order].cumsum()]
    enough = int(np.argmax(given >= np.round(ratio * (len(captioned) - given))))
    is_kept = ~np.isin(dataset.image_index, order[: min(enough, len(order) - 1)])
    pairs, sources = captioned[is_kept[captioned]].tolist(), captioned[~is_kept[captioned]].tolist()
    moves = dict(zip(pairs[: round(ratio * len(pairs))], sources, strict=False))
    return np.flatnonzero(is_kept), _moves(dataset, moves)


def asymmetric(
    dataset: Dataset, count: int, rng: np.random.Generator, present: np.ndarray
) -> dict[int, Change]:
    """Swap captions between images that share an object (Fu et al., §4.1). `present` is [images, classes]."""
    images = dataset.image_index
    pairs = _shuffled_pairs(dataset, rng)
    showing = [rng.permutation(pairs[column[images[pairs]]]).tolist() for column in present.T]
    sources: dict[int, int] = {}
    for pair in pairs.tolist():
        if len(sources) >= count:
            break
        for shared in rng.permutation(np.flatnonzero(present[images[pair]])):
            pool = showing[shared]
            while pool and pool[-1] in sources:
                pool.pop()
            free = (
                other for other in reversed(pool) if other not in sources and images[other] != images[pair]
            )
            if pair not in sources and (partner := next(free, None)) is not None:
                sources |= {pair: partner, partner: pair}
    return _moves(dataset, sources)


def lookalike(
    dataset: Dataset, count: int, rng: np.random.Generator, nearest: dict[int, np.ndarray]
) -> dict[int, Change]:
    """Give pairs a caption of one of their image's `nearest` images."""
    pairs = _shuffled_pairs(dataset, rng).tolist()
    pairs_of = defaultdict(list)
    for pair in pairs:
        pairs_of[dataset.image_index[pair]].append(pair)
    sources: dict[int, int] = {}
    for pair in pairs:
        if len(sources) >= count:
            break
        if others := [image for image in nearest.get(dataset.image_index[pair], ()) if image in pairs_of]:
            sources[pair] = int(rng.choice(pairs_of[rng.choice(others)]))
    return _moves(dataset, sources)


def wrong_word(dataset: Dataset, count: int, rng: np.random.Generator) -> dict[int, Change]:
    """Replace one noun of a caption by a common noun that none of its image's captions has."""
    nouns = [term for term in commonest(caption_terms(dataset), _REPLACEMENT_WORDS) if ENGLISH.is_noun(term)]
    said: dict[int, set[str]] = defaultdict(set)
    for image, terms in zip(dataset.image_index, caption_terms(dataset), strict=True):
        said[image].update(map(ENGLISH.noun_key, terms))
    changes = {}
    for pair, word in _one_noun_each(dataset, count, rng).items():
        absent = (
            str(noun)
            for noun in rng.choice(nouns, _TRIES)
            if ENGLISH.noun_key(noun) not in said[dataset.image_index[pair]]
        )
        if replacement := next(absent, None):
            caption = dataset.captions[pair].as_py()
            changed = caption[: word.start] + replacement + caption[word.end :]
            changes[pair] = Change(changed, word=word.text, span=(word.start, word.start + len(replacement)))
    return changes


def omit(dataset: Dataset, count: int, rng: np.random.Generator) -> dict[int, Change]:
    """Leave one noun, or one tag, out of a caption."""
    changes = {}
    for pair, word in _one_noun_each(dataset, count, rng).items():
        caption = dataset.captions[pair].as_py()
        before, after = caption[: word.start].rstrip(", "), caption[word.end :]
        changes[pair] = Change(before + after if before else after.lstrip(", "), word=word.text)
    return changes


def _shuffled_pairs(dataset: Dataset, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(np.flatnonzero(dataset.has_caption()))


def _moves(dataset: Dataset, sources: dict[int, int]) -> dict[int, Change]:
    return {pair: Change(dataset.captions[source].as_py(), source=source) for pair, source in sources.items()}


def _one_noun_each(dataset: Dataset, count: int, rng: np.random.Generator) -> dict[int, Word]:
    chosen: dict[int, Word] = {}
    for pair in _shuffled_pairs(dataset, rng).tolist():
        if len(chosen) >= count:
            break
        words = split_words(dataset.captions[pair].as_py(), dataset.is_tag_list)
        if len(words) > 1 and (nouns := [word for word in words if ENGLISH.is_noun(word.term)]):
            chosen[pair] = nouns[rng.integers(len(nouns))]
    return chosen
