"""Tokens, sentences, lemmas, parts of speech and inflection, behind one interface for every language."""

from seensaid.language.english import ENGLISH
from seensaid.language.interface import Language, PartOfSpeech, Token
from seensaid.language.words import Span, Word, looks_like_tags, split_sentences, split_words, with_spaces

__all__ = [
    "ENGLISH",
    "Language",
    "PartOfSpeech",
    "Span",
    "Token",
    "Word",
    "looks_like_tags",
    "split_sentences",
    "split_words",
    "with_spaces",
]
