"""Penn Treebank tokens as the COCO caption scores use them: lower-cased, with punctuation dropped."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

# The rules see a word's shape, in which "é" stands for every letter and combining mark beyond ASCII.
_LETTER = "[A-Za-zé]"
_ALNUM = "[A-Za-zé0-9]"
_WORD = rf"{_LETTER}{_ALNUM}*(?:[.!?]{_LETTER}{_ALNUM}*)*"
_PART = rf"(?:[dDoOlL]'{_ALNUM})?{_ALNUM}+"
_COMPOUND = rf"{_PART}(?:[-_‐‑]{_PART})*"
_SLASHED_PART = r"[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
_CAPITALS_JOINED = r"[A-Z]+(?:[+&][A-Z]+)+"
_CLITIC = "'(?i:[smd]|re|ve|ll)"
_TWO_WORDS = "(?i:cannot|gonna|wanna|gotta|lemme|gimme)"
_ABBREVIATION = (
    "(?i:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|mon|tues?|wed|thu|thurs|fri"
    "|ala|ariz|calif|colo|conn|ct|dak|fla|ga|ind|kans?|ky|md|mich|minn|mo|mont|neb|nev|okla|penn|tenn|va|vt"
    "|wisc?|wyo|inc|cos?|corp|pty|ltd|plc|rt|bancorp|bhd|assn|univ|intl|sys|tel|est|ext|sq|jr|sr|bros"
    r"|ph\.d|ed\.d|blvd|rd|esq|etc|al|seq|bldg)"
    "|A(?i:z|rk)|D(?i:el)|I(?i:ll)|L(?i:a)|M(?i:[ai]ss)|O(?i:re)|P(?i:a)|T(?i:ex)|W(?i:ash)"
)
_TITLE = (
    "(?i:mrs?|ms|drs?|profs?|sens?|reps?|attys?|lt|col|gen|messrs|govs?|adm|rev|maj|sgt|cpl|pvt|capt|ste?"
    "|ave|pres|lieut|hon|brig|co?mdr|pfc|spc|supts?|det|mt|ft|adj|adv|asst|assoc|ens|insp|mlle|mme|msgr|sfc"
    "|vs|alex|wm|jos|cie|cf|treas|invt|elec|natl|dept|m[ft]g)"
)
_BEFORE_NUMBER = ("no", "nos", "fig", "figs", "art", "ca", "op", "pp", "prop")

# The longest match wins, and the earlier rule among equals. Where a rule has a group, the group is the
# token, and the rest is context that counts towards the length.
_RULES = [
    re.compile(rule)
    for rule in (
        rf"(?={_TWO_WORDS})(...)(?i:not|..)",
        r"(?i)('t)(?:is|was)",
        r"</?[A-Za-z][A-Za-z0-9_:.-]*/?>",
        rf"({_WORD}){_CLITIC}",
        r"([A-Za-z]*[A-MO-Za-mo-z])(?i:n't)",
        _WORD,
        rf"(?i:'n'?|[ldj]'|somethin'|dunkin'|ol'|'em|'till?|'cause|'[2-9]0s|c'mon|e'er|s'mores|ev'ry|li'l"
        rf"|nat'l)(?!(?<='[nN]){_LETTER})|'\d\d$",
        rf"[A-HJ-XZn]'{_LETTER}{{2,}}|{_LETTER}+[aeiouyAEIOUY]'[aeiouA-Z]{_LETTER}*",
        rf"([yY]'){_LETTER}",
        r"""https?://[^"<>|()]+[^"<>|.!?(){},-]""",
        r"""[A-Za-z0-9][^"<>|()@]*@(?:[^"<>|().]+\.)*[^"<>|().]+""",
        rf"@[A-Za-z_]\w*|#{_LETTER}+",
        rf"({_CLITIC}|(?i:n't))(?:[^A-Za-z]|$)",
        r"[-+]?(?:\d*(?:[.:,]\d+)+|\d+)",
        r"\d{1,2}[-/]\d{1,2}[-/]\d{2,4}|(?:\d{1,4}-)?\d{1,4}/\d{1,4}",
        rf"{_SLASHED_PART}(?:/{_SLASHED_PART}){{1,2}}",
        r"[A-Z]*\$|[cCfF]#|[cC]\+\+",
        rf"((?:{_ABBREVIATION})\.).?",
        rf"(?:{_TITLE}|[A-Za-z](?:\.[A-Za-z])*)\.",
        rf"(?i)((?:{'|'.join(_BEFORE_NUMBER)})\.)\d",
        rf"((?:{_WORD}|{_COMPOUND}|{_CAPITALS_JOINED})\.)[,;:]",
        r"[A-Za-z0-9][A-Za-z0-9.,]*(?:-(?:[A-Za-z](?:\.[A-Za-z])+\.|[A-Za-z0-9]+))+",
        _COMPOUND,
        _CAPITALS_JOINED,
        r"([<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]])(?![A-Za-z0-9])",
        r"''|\.{3,}|-+|[?!]+|\*+|_+|#+|@+|<<|>>|.",
    )
]
# Nearly every word is this simple, and skips the rules.
_ORDINARY_WORD = re.compile(rf"(?!{_TWO_WORDS}|(?:{_ABBREVIATION}|{_TITLE}|.)\.)([A-Za-z]+)[.,]?")

# The two conventions that look across a space: "plan B. The" loses its full stop, and "No. 5" keeps it.
_STOP_AFTER_INITIAL = re.compile(
    r"\.(?<=(?<![\w.'&/-])[A-Za-z]\.)(?=\s*$|\s+(?=[A-Z])(?i:an?|about|after|as|at|but|he|her|here|however|if"
    r"|in|it|last|many|more|now|once|one|other|our|she|since|so|some|such|that|the|their|then|there|these"
    r"|they|this|we|what|when|while|yet|you)\s)"
)
_STOP_BEFORE_NUMBER = re.compile(
    r"\.\s(?=\d)(?i:" + "|".join(rf"(?<=\b{word}\.\s)" for word in _BEFORE_NUMBER) + ")"
)

_ENTITIES = {"&amp;": "&", "&quot;": '"', "&apos;": "'", "&lt;": " < ", "&gt;": " > ", "&nbsp;": " "}
_ENTITY = re.compile("|".join(_ENTITIES))
# Soft hyphens and emoji selectors are invisible.
_PLAIN_CHARACTERS = str.maketrans("’", "'", "\xad\ufe0e\ufe0f")
_SPELLINGS = {
    **{"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"},
    **{"£": "#", "€": "$", "¢": "cents", "¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3"},
}
_PUNCTUATION = re.compile(r"""''|\.+|-{1,4}|['`"?!,:;‘“”«»‹›‐‑–—―…]""")


def tokenize(text: str) -> list[str]:
    """Split a caption: `"A man's (red) T-shirt."` gives `a man 's -lrb- red -rrb- t-shirt`."""
    if "." in text:
        text = _STOP_BEFORE_NUMBER.sub(".", _STOP_AFTER_INITIAL.sub("", text))
    return list(chain.from_iterable(map(_chunk_tokens, text.split())))


@lru_cache(maxsize=1 << 16)
def _chunk_tokens(chunk: str) -> tuple[str, ...]:
    """The tokens of a run of characters between spaces."""
    if ordinary := _ORDINARY_WORD.fullmatch(chunk):
        return (ordinary[1].lower(),)
    chunk = _ENTITY.sub(lambda entity: _ENTITIES[entity[0]], chunk).translate(_PLAIN_CHARACTERS)
    tokens = (token.lower() for token in _split(chunk) if not _PUNCTUATION.fullmatch(token))
    return tuple(
        _SPELLINGS.get(token) or token.replace("(", "-lrb-").replace(")", "-rrb-") for token in tokens
    )


def _split(chunk: str) -> Iterator[str]:
    shape = chunk if chunk.isascii() else "".join(map(_shape, chunk))
    start = 0
    while start < len(chunk):
        matches = (match for rule in _RULES if (match := rule.match(shape, start)))
        longest = max(matches, key=lambda match: match.end())
        end = longest.end(longest.lastindex or 0)
        if shape[start].isprintable() and shape[start] != " ":
            yield chunk[start:end]
        start = end


def _shape(character: str) -> str:
    if character.isascii():
        return character
    category = unicodedata.category(character)
    if category[0] in "LM" or character == "\u200c":  # Persian words hold a zero-width non-joiner.
        return "é"
    if category == "Nd":
        return "0"
    return character if character <= "\uffff" else " "  # The Stanford tokeniser drops emoji.
