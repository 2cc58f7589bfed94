"""What must change with an edit for an English sentence to stay grammatical, and the check that it has."""

from __future__ import annotations

import regex

from seensaid.cleaning.repairs.sentence import Sentence
from seensaid.cleaning.repairs.spelling import capitalised, cased_like
from seensaid.language import ENGLISH, Token
from seensaid.syntax.text import Edit, Text

PLURAL_REFERENCES = frozenset("they them their themselves both each together other another one".split())
SINGULAR_REFERENCES = frozenset("he she it him her his its himself herself itself".split())
_SINGULAR_OF = {"are": "is", "were": "was", "have": "has", "do": "does"}
_PLURAL_OF = {one: many for many, one in _SINGULAR_OF.items()}
_THIRD_PERSON = Token("runs", 0, 4, "run", "VERB")
_LEAST_SHARE_KEPT = 1 / 3
_ARTICLE = regex.compile(r"(?<![\w-])(an?)\s+(?=\w)", regex.IGNORECASE)
_FAULT = regex.compile(
    r"""\b(?:an?|the|and|or|but|of|with|its|their|very|while|which|is|are|has|have)\s*(?:[,;:.!?]|\Z)
    | \b(?:an?|the|and|or|with|of|is|are)\s+(?:and|or|of|with|is|are)\b
    | \b(\w+)\s+(?:(?:and|or)\s+)?\1\b
    | [,;:]\s*[,;:.] | \A\W*(?:and|or|of|is|are)\b | \A\s*[,;:.] | \(\s*\)""",
    regex.IGNORECASE | regex.VERBOSE,
)


def number_edits(sentence: Sentence, first: int, last: int, is_plural: bool) -> list[Edit] | None:
    """For the verb, when the noun phrase at `first` to `last` changes number. None if that is too little."""
    references = SINGULAR_REFERENCES if is_plural else PLURAL_REFERENCES
    if sentence.mentions_after(last, references) or sentence[last + 1].word in ("that", "which", "who"):
        return None
    before = sentence[first - 1]
    if before.word in (*_SINGULAR_OF, *_PLURAL_OF) and before.word not in ("has", "have"):
        verbs = [first - 1]
    elif before.word in ("between", "among", "of") or "and" in (before.word, sentence[last + 1].word):
        return None
    elif before.is_verb or before.pos == "ADP":
        return []
    else:
        verbs = sentence.finite_verbs(last + 1)
    if len(verbs) > 1:
        return None
    edits = []
    for verb in (sentence[index] for index in verbs):
        if verb.pos == "AUX":
            new = (_PLURAL_OF if is_plural else _SINGULAR_OF).get(verb.word, verb.word)
        else:
            new = verb.lemma if is_plural else ENGLISH.inflect(verb.lemma, _THIRD_PERSON)
        edits.append((verb.start, verb.end, cased_like(new, sentence.text, verb.start, verb.end)))
    return edits


def with_articles_and_capital(before: Text, edits: list[Edit]) -> Text:
    """`before` after the edits, with "a" or "an" to suit each new neighbour, and its opening capital."""
    text = before.edited(edits)
    old_pairs = {
        before.string[found.start() :].lower()[: len(found[0]) + 4]
        for found in _ARTICLE.finditer(before.string)
    }
    article_edits: list[Edit] = []
    for found in _ARTICLE.finditer(text.string):
        if text.string[found.start() :].lower()[: len(found[0]) + 4] not in old_pairs:
            article = found[1][0] + ENGLISH.indefinite_article(text.string[found.end() :])[1:]
            article_edits.append((*found.span(1), article.upper() if text.string.isupper() else article))
    text = text.edited(article_edits)
    if before.string[:1].isupper() and text.string[:1].islower():
        return text.edited([(0, 1, capitalised(text.string[0]))])
    return text


def is_sound(before: Sentence, after: Sentence) -> bool:
    """Whether the edited sentence keeps its verb, a thing and its brackets, and has no new loose end."""
    if len(after.text.split()) < _LEAST_SHARE_KEPT * len(before.text.split()):
        return False
    for has in (Sentence.finite_verbs, _names_a_thing):
        if has(before) and not has(after):
            return False
    if _open_brackets(after.text) != _open_brackets(before.text):
        return False
    return len(_FAULT.findall(after.text)) <= len(_FAULT.findall(before.text))


def _names_a_thing(sentence: Sentence) -> bool:
    return any(unit.is_thing or unit.word in ("he", "she", "they") for unit in sentence.units)


def _open_brackets(text: str) -> tuple[int, ...]:
    return text.count("(") - text.count(")"), text.count("“") - text.count("”"), text.count('"') % 2
