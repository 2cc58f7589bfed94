"""From judged claims to the `words` and `sentences` of a finding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seensaid.auditing.words.claims import Claim, ClaimKind, ParsedCaption
from seensaid.auditing.words.rewrites import inflected
from seensaid.auditing.words.scoring import ClaimScorer
from seensaid.auditing.words.table import TAGS
from seensaid.findings.record import WRONG_WORD_BELOW, SentenceFinding, WordFinding, rounded
from seensaid.language import ENGLISH, language_of, split_words, with_spaces

_OFFERED_FROM = 0.7


class JudgedClaim(NamedTuple):
    """A row of the column `claims`, which later checks may revise."""

    start: int
    end: int
    kind: ClaimKind
    phrase: str
    """In English: "dog", "red bus", "two dogs" or "dog running"."""
    wrong: float
    """The probability that the picture speaks against it."""
    instead: str | None = None
    """What to offer in its place if it is wrong."""


def judged_claims(
    scorer: ClaimScorer, wrong: np.ndarray, replacement_is_right: np.ndarray
) -> list[list[JudgedClaim]]:
    """For each pair."""
    table, evidence = scorer.table, scorer.evidence
    # A replacement must itself be seen: with a text side, better than the word that it replaces.
    is_seen = ~(evidence.of_replacement.whole <= evidence.own.whole)
    is_offered = (wrong * replacement_is_right > _OFFERED_FROM) & is_seen & (table.settings != TAGS)
    judged: list[list[JudgedClaim]] = [[] for _ in scorer.captions]
    for row in np.flatnonzero(scorer.is_checked).tolist():
        claim, pair, instead = table.claims[row], table.pairs[row], None
        if is_offered[row] and scorer.captions[pair].is_english:
            other = scorer.vocabulary.terms[evidence.replacements[row]]
            is_same_kind = not other.is_noun or (
                other.is_concrete and other.concept.kind == claim.term.concept.kind
            )
            instead = inflected(other, claim) if is_same_kind and other != claim.term else None
        start, end = claim.token.start, claim.token.end
        judged[pair].append(
            JudgedClaim(start, end, claim.term.kind, _phrase(claim), float(wrong[row]), instead)
        )
    return judged


def _phrase(claim: Claim) -> str:
    word, kind = claim.term
    if claim.noun is None:
        return word
    if kind == "action":
        return f"{claim.noun.word} {word}"
    return f"{word} {ENGLISH.plural(claim.noun.word) if kind == 'count' else claim.noun.word}"


def unjudged(caption: ParsedCaption) -> tuple[list[WordFinding], list[SentenceFinding]]:
    """Nothing speaks against a word that makes no claim. Outside English, it may just be unknown."""
    reliability = 1.0 if caption.is_english else None
    units = split_words(caption.text, caption.is_tags)
    if not (caption.is_english or caption.is_tags):
        units = language_of(caption.language).words(with_spaces(caption.text))
    words = [
        WordFinding(text=text, start=start, end=end, reliability=reliability, instead=None)
        for text, start, end in units
    ]
    return words, [
        SentenceFinding(start=start, end=end, reliability=reliability) for start, end in caption.sentences
    ]


def revise(
    words: Sequence[WordFinding], sentences: Sequence[SentenceFinding], claims: Sequence[JudgedClaim]
) -> tuple[list[WordFinding], list[SentenceFinding]]:
    """Copies in which a word or sentence is as reliable as its worst claim. All are in text order."""
    new_words, new_sentences = [word.copy() for word in words], [sentence.copy() for sentence in sentences]
    for word, claim in zip(new_words, _worst_claims(words, claims), strict=True):
        if claim:
            word["reliability"] = reliability = rounded(1 - claim.wrong)
            # A replacement for two words, or for part of one, has no one word to take the place of.
            is_whole = (claim.start, claim.end) == (word["start"], word["end"])
            word["instead"] = claim.instead if is_whole and reliability < WRONG_WORD_BELOW else None
    for sentence, claim in zip(new_sentences, _worst_claims(sentences, claims), strict=True):
        if claim:
            sentence["reliability"] = rounded(1 - claim.wrong)
    return new_words, new_sentences


def _worst_claims(
    spans: Sequence[WordFinding] | Sequence[SentenceFinding], claims: Sequence[JudgedClaim]
) -> list[JudgedClaim | None]:
    worst: list[JudgedClaim | None] = []
    first = 0
    for span in spans:
        while first < len(claims) and claims[first].end <= span["start"]:
            first += 1
        last = first
        while last < len(claims) and claims[last].start < span["end"]:
            last += 1
        worst.append(max(claims[first:last], key=lambda claim: claim.wrong, default=None))
    return worst
