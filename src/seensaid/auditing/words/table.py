"""A batch's claims as columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seensaid.auditing.words.claims import KINDS, Claim, ParsedCaption
from seensaid.auditing.words.vocabulary import Vocabulary

SETTINGS = ("short", "long", "aside", "tags")
"""Where a claim stands. A short caption names what is prominent. A long one or a tag list also names what is
small. An aside is a sentence of a long caption that alone does not fit the image: a detail or an invention.
"""
SHORT, LONG, ASIDE, TAGS = range(len(SETTINGS))
_MOST_CLAIMS_IF_SHORT = 9


@dataclass(frozen=True, kw_only=True)
class ClaimTable:
    claims: list[Claim]
    """In order of pair and position."""
    pairs: np.ndarray
    columns: np.ndarray
    nouns: np.ndarray
    """The column of each claim's noun, or -1."""
    kinds: np.ndarray
    settings: np.ndarray

    def __len__(self) -> int:
        return len(self.claims)

    @classmethod
    def of(cls, captions: Sequence[ParsedCaption], vocabulary: Vocabulary) -> ClaimTable:
        """No claim is yet an aside."""
        exempt, column_of = set(vocabulary.exempt), vocabulary.column_of
        rows = [
            (pair, claim)
            for pair, caption in enumerate(captions)
            for claim in caption.claims
            if claim.term in column_of and exempt.isdisjoint((claim.term.word, claim.token.lemma))
        ]
        pairs, claims = np.array([pair for pair, _ in rows], int), [claim for _, claim in rows]
        return cls(
            claims=claims,
            pairs=pairs,
            columns=np.array([column_of[claim.term] for claim in claims], int),
            nouns=np.array([column_of.get(claim.noun, -1) if claim.noun else -1 for claim in claims], int),
            kinds=np.array([KINDS.index(claim.term.kind) for claim in claims], int),
            settings=np.array([_setting(caption) for caption in captions], int)[pairs],
        )

    @property
    def is_noun(self) -> np.ndarray:
        return self.kinds <= KINDS.index("scene")

    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The first row of each distinct claim of a caption, and each row's place among those."""
        keys = np.column_stack([self.pairs, self.columns, self.nouns])
        _, firsts, places = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return firsts, places


def _setting(caption: ParsedCaption) -> int:
    if caption.is_tags:
        return TAGS
    return LONG if len(caption.sentences) > 1 or len(caption.claims) > _MOST_CLAIMS_IF_SHORT else SHORT
