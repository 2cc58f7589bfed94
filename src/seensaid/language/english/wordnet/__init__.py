"""The facts that the word check needs from Princeton University's WordNet 3.0, under the licence beside this.

`scripts/build_wordnet_tables.py` rebuilds the two tables. No kept package holds WordNet: `wn` and NLTK
download it when they run.
"""

from __future__ import annotations

from bisect import bisect_left
from functools import cache, lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

FOLDER = Path(__file__).parent


class Synset(NamedTuple):
    """A set of synonyms: one meaning."""

    row: int
    topic: str
    """Its lexicographer file, such as `noun.animal` or `verb.motion`."""
    hypernyms: tuple[int, ...]
    """Their rows."""
    hyponym_count: int
    is_instance: bool
    """As Paris is of a city."""

    @property
    def pos(self) -> str:
        return self.topic.partition(".")[0].upper()


class Sense(NamedTuple):
    synset: Synset
    rank: int
    """From 1, among the word's senses of this part of speech."""
    uses: int
    """How often the SemCor corpus uses the word in this sense."""
    is_capitalised: bool


@lru_cache(maxsize=400_000)
def senses_as(lemma: str, pos: str) -> tuple[Sense, ...]:
    """The commonest first."""
    return tuple(sense for sense in _senses(lemma) if sense.synset.pos == pos)


def noun(name: str) -> Synset:
    """The synset of `word.rank`, such as `plant.2`."""
    word, _, rank = name.partition(".")
    return senses_as(word, "NOUN")[int(rank) - 1].synset


@cache
def ancestors(synset: Synset) -> tuple[Synset, ...]:
    """Itself, then its hypernyms, the nearest first."""
    return tuple(depths(synset))


@cache
def depths(synset: Synset) -> dict[Synset, int]:
    """The steps up to each of its ancestors, the nearest first."""
    found = {synset: 0}
    for parent in map(_synset, synset.hypernyms):
        for each, steps in depths(parent).items():
            found[each] = min(steps + 1, found.get(each, steps + 1))
    return dict(sorted(found.items(), key=lambda item: item[1]))


@lru_cache(maxsize=100_000)
def _senses(lemma: str) -> list[Sense]:
    """By binary search, so that 207,000 rows are not turned into Python objects at start-up."""
    (lemmas, *columns), lemma = _columns("senses"), lemma.replace("_", " ")
    first = bisect_left(lemmas, lemma, key=lambda each: each.as_py())
    rows = takewhile(lambda row: lemmas[row].as_py() == lemma, range(first, len(lemmas)))
    found = ([column[row].as_py() for column in columns] for row in rows)
    return [Sense(_synset(synset), *rest) for synset, *rest in found]


@cache
def _synset(row: int) -> Synset:
    topic, hypernyms, *rest = (column[row].as_py() for column in _columns("synsets"))
    return Synset(row, topic, tuple(hypernyms), *rest)


@cache
def _columns(table: str) -> list[Any]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(FOLDER / f"{table}.parquet") as file:
        return [column.combine_chunks() for column in file.read(use_threads=False).columns]
