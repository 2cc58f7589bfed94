"""The contrast in context: does a doubted claim's sentence fit the image better with the alternative?"""

from __future__ import annotations

import numpy as np

from seensaid.auditing.words.claims import Claim, ParsedCaption, Term
from seensaid.language import ENGLISH, with_spaces


def inflected(term: Term, like: Claim) -> str:
    """A term in the form of the word that it replaces."""
    if term.is_noun:
        return ENGLISH.inflect(term.word, like.token._replace(pos="NOUN"))
    if term.kind == "action" and not like.token.text.lower().endswith("ing"):
        return ENGLISH.inflect(term.concept.lemma, like.token)
    return term.word


def sentence_of(caption: ParsedCaption, claim: Claim) -> str:
    """A caption of one sentence is given whole, since its vector is then at hand."""
    start, end = caption.sentences[claim.sentence]
    return caption.text if len(caption.sentences) == 1 else caption.text[start:end]


def rewritten(caption: ParsedCaption, claim: Claim, replacement: Term) -> str:
    start, end = caption.sentences[claim.sentence]
    before, word = caption.text[start : claim.token.start], inflected(replacement, claim)
    lead, _, article = with_spaces(before).rstrip().rpartition(" ")
    if article.lower() in ("a", "an"):
        before = f"{lead} {ENGLISH.indefinite_article(word)} ".lstrip()
    return before + word + caption.text[claim.token.end : end]


def most_doubted(wrong: np.ndarray, groups: np.ndarray, above: float, per_group: int) -> np.ndarray:
    """The claims with P(wrong) `above` a bar, but only the worst few of each group."""
    order = np.lexsort((-wrong, groups))
    rank = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return np.sort(order[(rank < per_group) & (wrong[order] > above)])
