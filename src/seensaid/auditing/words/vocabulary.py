"""The terms that a dataset's claims are checked in: the reference vocabulary, then the dataset's own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from seensaid.auditing.words.claims import ParsedCaption, Term
from seensaid.auditing.words.reference import Reference, prompt_of
from seensaid.language import ENGLISH, split_words, with_spaces

Embed = Callable[[Sequence[str]], np.ndarray]

_MOST_OWN_TERMS, _MOST_OWN_ALTERNATIVES = 5000, 1000
_COMMON_FROM = 3
PROVABLE_FROM = 5
"""How many images must show a word for the dataset to prove it visible."""
# Each costs an uncalibrated backbone a pass of its text tower.
_MOST_BORROWED_TERMS = 600
_NEARLY_ALL, _LEAST_TAG_LISTS = 0.9, 5
# A word that the dictionary lacks is a trigger if it opens its captions, or is in the captions, this often.
_TRIGGER_SHARE = 0.6


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    terms: list[Term]
    vectors: np.ndarray
    """[terms, width]. The width is 0 for a backbone with no text side."""
    references: int
    """How many of the first terms are the reference vocabulary's."""
    alternatives: int
    """How many of the first terms are common enough to stand in for another, or to be called unsaid."""
    exempt: list[str]
    """Kept words and trigger words, which are never blamed."""

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def column_of(self) -> dict[Term, int]:
        return {term: column for column, term in enumerate(self.terms)}

    @classmethod
    def fit(
        cls,
        captions: Sequence[ParsedCaption],
        reference: Reference,
        keep: Collection[str],
        embed: Embed | None,
    ) -> Vocabulary:
        shipped = (
            reference.terms[: _MOST_BORROWED_TERMS if reference.vectors is None else None] if embed else []
        )
        counts = Counter(term for caption in captions for term in dict.fromkeys(caption.named))
        # How many uses earn a word a column. A set's tags and jargon may prove visible, but not "posture".
        needed = {
            claim.term: PROVABLE_FROM if claim.needs_proof else 1
            for caption in captions
            for claim in caption.claims
            if caption.is_tags or not claim.needs_proof or claim.term.concept.kind == "unknown"
        }
        known = set(shipped)
        own = [
            term
            for term, count in counts.most_common()
            if term not in known and (term.is_concrete or count >= needed.get(term, np.inf))
        ][:_MOST_OWN_TERMS]
        common = min(_MOST_OWN_ALTERNATIVES, sum(counts[term] >= _COMMON_FROM for term in own))
        vectors = np.zeros((len(shipped) + len(own), 0))
        if embed and reference.vectors is not None:
            vectors = np.vstack([reference.vectors, embed([prompt_of(term) for term in own])])
        elif embed:
            vectors = embed([prompt_of(term) for term in (*shipped, *own)])
        kept = [
            token.lemma
            for text in keep
            for tags in (False, True)
            for token in ENGLISH.tokens(text.lower(), tags)
        ]
        return cls(
            terms=[*shipped, *own],
            vectors=vectors.astype(np.float16),
            references=len(shipped),
            alternatives=len(shipped) + common,
            exempt=sorted({*kept, *(with_spaces(text).lower() for text in keep), *_triggers(captions)}),
        )

    def extended(self, captions: Iterable[ParsedCaption], embed: Embed | None) -> Vocabulary:
        """With the words that the sample lacked, so that they are checked all the same."""
        claims = (claim for caption in captions for claim in caption.claims if not claim.needs_proof)
        new = [term for term in dict.fromkeys(claim.term for claim in claims) if term not in self.column_of]
        if not (new and embed):
            return self
        vectors = embed([prompt_of(term) for term in new]).astype(np.float16)
        return replace(self, terms=[*self.terms, *new], vectors=np.vstack([self.vectors, vectors]))

    def mentions(self, captions: Sequence[ParsedCaption]) -> csr_array:
        """[captions, terms] of 0 and 1."""
        rows = [
            sorted({self.column_of.get(term, -1) for term in caption.named} - {-1}) for caption in captions
        ]
        columns = np.array([column for row in rows for column in row], np.int32)
        ends = np.cumsum([0, *map(len, rows)])
        return csr_array((np.ones(len(columns), np.float32), columns, ends), shape=(len(rows), len(self)))


def _triggers(captions: Sequence[ParsedCaption]) -> set[str]:
    """A fine-tune's captions repeat a word that names its subject or style, or asks for quality."""
    firsts = (split_words(with_spaces(caption.text), caption.is_tags)[:1] for caption in captions)
    openings = Counter(ENGLISH.lemma(word.term) for first in firsts for word in first)
    uses, tags = Counter[str](), Counter[str]()
    for caption in captions:
        uses.update({claim.token.lemma for claim in caption.claims if claim.term.concept.kind == "unknown"})
        tags.update({claim.token.lemma for claim in caption.claims if caption.is_tags})
    total = len(captions)
    return {
        *(word for word, count in openings.items() if count > max(1, _NEARLY_ALL * total)),
        *(word for word, count in tags.items() if count > max(_LEAST_TAG_LISTS, _NEARLY_ALL * total)),
        *(
            word
            for word, count in uses.items()
            if max(openings[word] / count, count / total) >= _TRIGGER_SHARE
        ),
    }
