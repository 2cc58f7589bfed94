"""Which words of the captions are checked, and the vocabulary that they are checked in."""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from seensaid.auditing.words.everyday import IRREFUTABLE, NOT_THINGS, THINGS
from seensaid.data.lexicon import is_function_word, is_noun, penn_tag, singular
from seensaid.data.words import Mentions, Word, split_words

LARGEST_VOCABULARY = 6000
_COMMON_FROM = 3
_MOST_COMMON = 1000
# A word that no lexicon knows is a trigger if it opens its captions, or is in most captions, this often.
_TRIGGER_SHARE = 0.6
_NEGATIONS = frozenset({"no", "without", "not"})
_CODE_SIGNS = frozenset("0123456789_@#=")
_EVERYDAY = frozenset(map(singular, THINGS))
_IRREFUTABLE = frozenset(map(singular, IRREFUTABLE))

key_of = lru_cache(maxsize=200_000)(singular)


@dataclass(frozen=True)
class Terms:
    """One column for each word. A noun and its plural share one."""

    forms: list[list[str]]
    """The spellings in use, commonest first."""
    captions: np.ndarray
    """How many captions use it."""
    is_noun: np.ndarray
    is_everyday: np.ndarray
    is_common: np.ndarray
    """Common enough to compete for a cell, or to be suggested."""
    is_checked: np.ndarray
    column_of: dict[str, int]
    unchecked: tuple[str, ...]
    """Keys of the sample, and kept words, that are never blamed."""

    def __len__(self) -> int:
        return len(self.forms)

    @property
    def words(self) -> list[str]:
        return [forms[0] for forms in self.forms]

    @classmethod
    def fit(
        cls, captions: Iterable[str], is_tag_list: bool, keep: Collection[str], offered: Sequence[str]
    ) -> Terms:
        """`keep` is never checked. `offered` joins the vocabulary whether or not a caption uses it."""
        usage = _Usage(captions, is_tag_list)
        kept = {
            key_of(word.term) for text in keep for tags in (False, True) for word in split_words(text, tags)
        }
        ranked = [key for key, _ in usage.captions.most_common() if usage.is_checkable(key)]
        added = [word for word in (*THINGS, *offered) if _is_content(key_of(word))]
        return usage.terms(
            ranked[:LARGEST_VOCABULARY], added, usage.captions.keys() - set(ranked) | kept | _IRREFUTABLE
        )

    @cached_property
    def _unchecked(self) -> frozenset[str]:
        return frozenset(self.unchecked)

    def is_unknown(self, key: str) -> bool:
        """Whether it is a word that could be wrong, and that the vocabulary has no column for."""
        return key not in self.column_of and key not in self._unchecked and _is_content(key)


@dataclass(frozen=True)
class Occurrences:
    """The checked words, in order of pair and position."""

    terms: Terms
    said: Mentions
    """Every use of a term, checked or not."""
    pairs: np.ndarray
    columns: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    before_noun: np.ndarray
    """As "bus" is in "bus stop", which shows no bus."""

    def __len__(self) -> int:
        return len(self.pairs)

    @classmethod
    def find(cls, terms: Terms, captions: Iterable[str], is_tag_list: bool) -> Occurrences:
        found = array("i")

        def keys() -> Iterator[list[str]]:
            for pair, caption in enumerate(captions):
                words = split_words(caption, is_tag_list)
                for word, before_noun in _blamable(caption, words):
                    column = terms.column_of.get(key_of(word.term))
                    if column is not None and terms.is_checked[column]:
                        found.extend((pair, column, word.start, word.end, before_noun))
                # A tag of several words also names each of them.
                yield [key_of(part) for word in words for part in {word.term, *_parts(word)}]

        said = Mentions.find(keys(), list(terms.column_of))
        return cls(terms, said, *np.array(found).reshape(-1, 5).T)


class _Usage:
    def __init__(self, captions: Iterable[str], is_tag_list: bool) -> None:
        self.captions: Counter[str] = Counter()
        self._openings: Counter[str] = Counter()
        self._spellings: Counter[str] = Counter()
        self._total = 0
        for caption in captions:
            terms = [word.term for word in split_words(caption, is_tag_list)]
            self._spellings.update(terms)
            self.captions.update(dict.fromkeys(map(key_of, terms), 1))
            self._openings.update(map(key_of, terms[:1]))
            self._total += 1

    def is_checkable(self, key: str) -> bool:
        count = self.captions[key]
        if not _is_content(key) or (count > 1 and self._openings[key] > 0.9 * self._total):
            return False
        if all(part in _EVERYDAY or penn_tag(part) for part in key.split()):
            return True
        is_name = (penn_tag(key.capitalize()) or "").startswith("NNP")
        is_trigger = self._openings[key] >= _TRIGGER_SHARE * count or count >= _TRIGGER_SHARE * self._total
        return count >= _COMMON_FROM and not is_name and not is_trigger

    def terms(self, keys: list[str], added: list[str], unchecked: set[str]) -> Terms:
        forms = defaultdict(list)
        for spelling in dict.fromkeys([*(spelling for spelling, _ in self._spellings.most_common()), *added]):
            forms[key_of(spelling)].append(spelling)
        keys = list(dict.fromkeys([*keys, *map(key_of, added)]))
        captions = np.array([self.captions[key] for key in keys])
        is_common = (captions >= _COMMON_FROM) & (np.arange(len(keys)) < _MOST_COMMON)
        is_everyday = np.array([key in _EVERYDAY for key in keys])
        return Terms(
            forms=[forms[key] for key in keys],
            captions=captions,
            is_noun=is_everyday | [is_noun(forms[key][0]) for key in keys],
            is_everyday=is_everyday,
            is_common=is_common | is_everyday,
            is_checked=np.array([key not in unchecked for key in keys]),
            unchecked=tuple(sorted(unchecked)),
            column_of={key: column for column, key in enumerate(keys)},
        )


def _is_content(key: str) -> bool:
    return not is_function_word(key) and key not in NOT_THINGS and _CODE_SIGNS.isdisjoint(key)


def _blamable(caption: str, words: list[Word]) -> Iterator[tuple[Word, bool]]:
    """The words that are not a name, part of a code or denied, each with whether a noun follows it."""
    if not _is_english(words):
        return
    capitals_mean_names = any(word.text[0].islower() and not is_function_word(word.term) for word in words)
    for index, word in enumerate(words):
        before = caption[words[index - 1].end : word.start] if index else "."
        starts_sentence = not set(".!?:\n").isdisjoint(before)
        if capitals_mean_names and word.text[0].isupper() and (not starts_sentence or _is_name(words, index)):
            continue
        leading = [*(earlier.term for earlier in words[max(0, index - 2) : index]), *_parts(word)]
        if not _NEGATIONS.isdisjoint(leading):
            continue
        joined = [
            other
            for other in words[max(0, index - 1) : index + 2]
            if _gap(caption, word, other) in ("-", "/")
        ]
        if any(not _CODE_SIGNS.isdisjoint(other.text) for other in joined):
            continue
        following = words[index + 1 : index + 2]
        yield word, any(_gap(caption, word, other) == " " and is_noun(other.term) for other in following)


def _is_name(words: list[Word], index: int) -> bool:
    """Whether a capitalised word that opens a sentence is a name all the same, as in "Rose Tyler"."""
    following = " ".join(word.text for word in words[index : index + 2]).split()[1:2]
    return any(text.istitle() and len(text) > 1 for text in following)


def _is_english(words: list[Word]) -> bool:
    """Whether the lexicon knows half of a caption's words. The rules here would blame another language's."""
    parts = [part for word in words for part in _parts(word) if part.isalpha()]
    tags = (penn_tag(part) or penn_tag(part.capitalize()) for part in parts)
    return 2 * sum(tag not in (None, "FW") for tag in tags) >= len(parts)


def _parts(word: Word) -> list[str]:
    return word.term.replace("_", " ").split()


def _gap(caption: str, one: Word, other: Word) -> str:
    return caption[min(one.end, other.end) : max(one.start, other.start)]
