"""The languages whose words are checked by way of their English meaning, and what that needs of each."""

from __future__ import annotations

from dataclasses import dataclass

import regex

from seensaid.language.interface import Language
from seensaid.language.words import Word

_LETTER = regex.compile(r"\w")
_KATAKANA = regex.compile(r"[\p{Katakana}ー]+")
_HIRAGANA = regex.compile(r"\p{Hiragana}+")
_ASTRAL = regex.compile(r"[\U00010000-\U0010ffff]")


@dataclass(frozen=True, kw_only=True)
class Grammar:
    negations: tuple[str, ...]
    prompt: str | None = None
    """A phrase that makes a word read as this language's: "mesa" as a table. Other scripts need none."""
    links: tuple[str, ...] = ()
    """What joins a noun to the word that describes it, as in "raqueta de tenis" or "红色的车"."""
    is_head_first: bool = False
    """Whether a noun stands before the words that describe it."""
    negates_backwards: bool = False
    capitalises_nouns: bool = False


class Translated(Language):
    def __init__(self, code: str, grammar: Grammar) -> None:
        super().__init__(code)
        self.grammar = grammar

    def may_name_something(self, term: str) -> bool:
        """False for what its form shows to be a function word or a code."""
        return term.isalpha() and len(term) > 2


class Chinese(Translated):
    def words(self, text: str) -> list[Word]:
        import rjieba

        words, start = [], 0
        for piece in rjieba.cut(text):
            words += [Word(piece, start, start + len(piece))] if _LETTER.match(piece) else []
            start += len(piece)
        return words

    def may_name_something(self, term: str) -> bool:
        return term.isalpha() and not term.isascii()


class Japanese(Translated):
    def words(self, text: str) -> list[Word]:
        from icu4py.breakers import WordBreaker

        # icu4py counts in UTF-16 units, so each character must take one.
        words: list[Word] = []
        for start, end in WordBreaker(_ASTRAL.sub("�", text), "ja").segments():
            # ICU cuts a loanword that it lacks into words that it has.
            if words and words[-1].end == start and _KATAKANA.fullmatch(text[words[-1].start : end]):
                start = words.pop().start
            words += [Word(text[start:end], start, end)] if _LETTER.match(text[start:end]) else []
        return words

    def may_name_something(self, term: str) -> bool:
        return term.isalpha() and not term.isascii() and not (len(term) < 3 and _HIRAGANA.fullmatch(term))


TRANSLATED = {
    language.code: language
    for language in (
        Translated(
            "de",
            Grammar(
                prompt="ein Foto mit {}",
                negations=("nicht", "ohne", "kein", "keine", "keinem", "keinen", "keiner"),
                capitalises_nouns=True,
            ),
        ),
        Translated(
            "es",
            Grammar(
                prompt="una foto con {}", negations=("no", "ni", "sin"), links=("de",), is_head_first=True
            ),
        ),
        Translated(
            "fr",
            Grammar(
                prompt="une photo avec {}",
                negations=("pas", "ni", "sans", "aucun", "aucune"),
                links=("de", "d", "à", "en"),
                is_head_first=True,
            ),
        ),
        Translated("ru", Grammar(negations=("не", "ни", "нет", "без"))),
        Chinese("zh", Grammar(negations=("不", "不是", "没", "没有", "沒有", "无", "無"), links=("的",))),
        Japanese(
            "ja",
            Grammar(negations=("ない", "なし", "無い", "ません"), links=("の", "色"), negates_backwards=True),
        ),
    )
}
