"""What a caption claims that a picture can settle: objects, scenes, colours, counts and actions."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import regex

from seensaid.language import ENGLISH, Span, Token, looks_like_tags, split_sentences, split_words
from seensaid.language.english import NEGATIONS, OBJECT_KINDS, Concept

ClaimKind = Literal["object", "scene", "colour", "count", "action"]
KINDS: tuple[ClaimKind, ...] = ("object", "scene", "colour", "count", "action")

# What follows one of these, to the end of its clause, is denied or only supposed.
_NOT_ASSERTED = NEGATIONS | {"could", "may", "might", "would", "if", "whether"}
_QUOTED = regex.compile(r"\"[^\"\n]{1,80}\"|“[^”\n]{1,80}”")
_CODE = regex.compile(r"[\d@#=]")
_CHUNK = regex.compile(r"[^\s,]+")
_LONGEST_PHRASE = 6


class Term(NamedTuple):
    word: str
    """In English: a noun's singular, a verb's -ing form, or a whole tag."""
    kind: ClaimKind

    @property
    def is_noun(self) -> bool:
        return self.kind in ("object", "scene")

    @property
    def is_concrete(self) -> bool:
        """Whether the dictionary says that it can be seen."""
        return self.concept.kind in (*OBJECT_KINDS, *KINDS)

    @property
    def concept(self) -> Concept:
        if self.kind == "action":
            return ENGLISH.concept(ENGLISH.lemma(self.word, "VERB"), "VERB")
        return ENGLISH.concept(
            self.word, "NOUN" if self.is_noun else "ADJ" if self.kind == "colour" else "NUM"
        )


class Claim(NamedTuple):
    token: Token
    term: Term
    sentence: int = 0
    noun: Term | None = None
    """What a colour, count or action is said of."""
    is_modifier: bool = False
    """As "bus" is in "bus stop", which shows no bus."""
    needs_proof: bool = False
    """The dictionary does not say that it can be seen, so it is checked only where images show that."""
    follows_noun: bool = False
    """As "tie" does in "hair tie", which may change its sense."""


class ParsedCaption(NamedTuple):
    text: str
    sentences: list[Span]
    claims: list[Claim]
    named: list[Term]
    """Every term that it uses, whether claimed, denied or part of a name."""
    is_tags: bool = False
    language: str = "en"
    is_checked: bool = True

    @property
    def is_english(self) -> bool:
        """Only then is a claim rewritten, or a word offered in its place."""
        return self.language == "en" and self.is_checked


def parse_caption(caption: str, is_tag_list: bool = False, language: str | None = None) -> ParsedCaption:
    """`language` is an ISO 639-1 code. Without one, a caption that is not mostly English is not checked."""
    is_tags = is_tag_list or looks_like_tags(caption)
    if language and language != "en":
        return ParsedCaption(
            caption, sentences_of(caption, is_tags), [], [], is_tags, language, is_checked=False
        )
    tokens = ENGLISH.tokens(caption, is_tags)
    sentences = sentences_of(caption, is_tags)
    if not _is_mostly_english(tokens):
        return ParsedCaption(caption, sentences, [], [], is_tags, is_checked=False)
    if is_tags:
        claims = [claim for token in tokens if (claim := _tag_claim(token))]
        parts = [term for token in tokens if " " in token.lemma for term in _terms_in(token.lemma)]
        return ParsedCaption(caption, sentences, claims, [*(claim.term for claim in claims), *parts], is_tags)
    is_title = _is_title(tokens)
    if is_title and len(caption.lower()) == len(caption):
        tokens = [
            each._replace(text=caption[each.start : each.end]) for each in ENGLISH.tokens(caption.lower())
        ]
    terms = [_term_of(token) for token in tokens]
    claims = list(_prose_claims(caption, tokens, terms, sentences, is_title))
    return ParsedCaption(caption, sentences, claims, [term for term in terms if term])


def sentences_of(caption: str, is_tags: bool) -> list[Span]:
    """A tag list is one sentence."""
    tags = split_words(caption, is_tag_list=True) if is_tags else []
    return [Span(tags[0].start, tags[-1].end)] if tags else split_sentences(caption)


def _term_of(token: Token) -> Term | None:
    if token.pos == "VERB":
        if token.text.lower().endswith("ing"):
            return Term(token.text.lower(), "action")
        # A past participle, as in "parked" or "covered", tells of a state and not of an action.
        if token.text.lower().endswith(("ed", "en")) or ENGLISH.concept(token.lemma, "VERB").kind != "action":
            return None
        return Term(ENGLISH.inflect(token.lemma, like=Token("going", 0, 0, "go", "VERB")), "action")
    if token.pos not in ("NOUN", "ADJ", "NUM"):
        return None
    concept = ENGLISH.concept(token.lemma, token.pos)
    if concept.kind == "colour":
        return Term(token.lemma, "colour")
    if concept.kind == "count":
        # "One" mostly picks one out of several.
        return None if token.lemma == "one" else Term(token.lemma, "count")
    if token.pos != "NOUN" or concept.kind in ("body part", "depiction", "name"):
        return None
    if concept.kind == "scene":
        return Term(token.lemma, "scene")
    return None if concept.is_broad else Term(token.lemma, "object")


def _terms_in(text: str) -> list[Term]:
    return [term for token in ENGLISH.tokens(text) if (term := _term_of(token))]


def _tag_claim(token: Token) -> Claim | None:
    words = token.lemma.split()
    if _CODE.search(token.text) or not NEGATIONS.isdisjoint(words) or not regex.search(r"\p{L}", token.lemma):
        return None
    if token.lemma == "masterpiece":  # The one common quality tag that WordNet takes for a thing.
        return None
    whole = _term_of(token)
    if whole and whole.is_concrete:
        return Claim(token, whole)
    # A tag such as "red dress" or "holding umbrella" is as visible as its last word.
    last = _terms_in(ENGLISH.noun_key(words[-1])) if len(words) > 1 else []
    is_known = any(term.is_noun and term.is_concrete for term in last)
    return Claim(token, Term(token.lemma, "object"), needs_proof=not is_known)


def _prose_claims(
    caption: str, tokens: list[Token], terms: list[Term | None], sentences: list[Span], is_title: bool
) -> Iterator[Claim]:
    starts = [sentence.start for sentence in sentences]
    numbers = [max(0, bisect_right(starts, token.start) - 1) for token in tokens]
    passed_over = quoted_or_code(caption)
    gaps = ["", *(caption[one.end : other.start] for one, other in pairwise(tokens)), ""]
    is_asserted, subject = True, None
    for index, (token, term) in enumerate(zip(tokens, terms, strict=True)):
        opens = index == 0 or numbers[index] != numbers[index - 1]
        if opens or token.lemma == "but" or ";" in gaps[index]:
            is_asserted, subject = True, None
        is_asserted &= token.lemma not in _NOT_ASSERTED and not (token.lemma == "t" and gaps[index] in "'’")
        if term is None:
            continue
        phrase = _rest_of_phrase(tokens, gaps, index)
        head = next((each for each in reversed(phrase) if tokens[each].pos == "NOUN"), None)
        noun = None if term.is_noun else subject if head is None or term.kind == "action" else terms[head]
        if term.is_noun and head is None:
            subject = term
        if not is_asserted or passed_over[token.start] or _is_one_of_two(tokens, index):
            continue
        is_hyphenated = "-" in (gaps[index], gaps[index + 1])
        if (is_hyphenated and term.kind != "colour") or (term.kind == "count" and head is None):
            continue
        # In a title, capitals do not mark the brand: it may be any noun but the last, or any verb.
        if is_title and (term.kind == "action" or (term.is_noun and head is not None)):
            continue
        is_modifier = term.is_noun and head is not None
        follows_noun = gaps[index] == " " and tokens[index - 1].pos == "NOUN"
        yield Claim(token, term, numbers[index], noun, is_modifier, not term.is_concrete, follows_noun)


def _rest_of_phrase(tokens: Sequence[Token], gaps: Sequence[str], index: int) -> list[int]:
    """The adjectives and nouns that follow a token in its noun phrase."""
    phrase: list[int] = []
    for each in range(index + 1, min(index + _LONGEST_PHRASE, len(tokens))):
        token, follows_adjective = tokens[each], tokens[each - 1].pos == "ADJ"
        joins = gaps[each].strip(" _") in ("", "-") or (gaps[each] == ", " and follows_adjective)
        is_possessive = token.lemma == "s" and gaps[each] in "'’"
        continues = token.pos in ("ADJ", "NOUN") or (token.lemma == "and" and follows_adjective)
        # As in "six very tall giraffes" and "five grown men".
        continues |= token.pos in ("ADV", "VERB") and tokens[each - 1].pos == "NUM"
        if not (is_possessive or (joins and continues)):
            break
        phrase.append(each)
    return phrase


def _is_one_of_two(tokens: Sequence[Token], index: int) -> bool:
    """As either noun of "a car or a truck" is."""
    before = [token.lemma for token in tokens[max(0, index - 2) : index] if token.pos != "DET"][-1:]
    return "or" in (*before, *(token.lemma for token in tokens[index + 1 : index + 2]))


def quoted_or_code(caption: str) -> bytearray:
    """For each character, whether it is in a quotation or in a code such as FOX-200."""
    marks = bytearray(len(caption))
    codes = (
        (chunk for chunk in _CHUNK.finditer(caption) if _CODE.search(chunk[0]))
        if _CODE.search(caption)
        else ()
    )
    for match in (*_QUOTED.finditer(caption), *codes):
        marks[match.start() : match.end()] = b"\1" * len(match[0])
    return marks


def _is_title(tokens: Sequence[Token]) -> bool:
    capitals = [
        token.text.istitle() or token.text.split("-")[0].istitle()
        for token in tokens
        if token.pos in ("NOUN", "PROPN", "ADJ", "VERB")
    ]
    return len(capitals) > 1 and sum(capitals) > 0.8 * len(capitals)


def _is_mostly_english(tokens: Sequence[Token]) -> bool:
    words = [
        word for token in tokens if token.pos != "PROPN" for word in token.lemma.split() if word.isalpha()
    ]
    return 2 * sum(word.isascii() and ENGLISH.is_known(word) for word in words) >= len(words)
