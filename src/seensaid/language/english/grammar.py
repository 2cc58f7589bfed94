"""The closed word classes of English, which WordNet leaves out, and the indefinite article."""

from __future__ import annotations

import re

from seensaid.language.interface import PartOfSpeech

NUMBERS = tuple("one two three four five six seven eight nine ten eleven twelve".split())
NEGATIONS = frozenset("no not without never neither nor none".split())

_CLASSES: dict[PartOfSpeech, str] = {
    "DET": "a an the this that these those some any each every all both either neither another no",
    "PRON": """i me my mine myself you your yours yourself he him his himself she her hers herself
        it its itself we us our ours ourselves they them their theirs themselves who whom whose
        which what there none someone somebody something anyone anything
        everyone everything nobody nothing""",
    "ADP": """aboard about above across after against along alongside amid amidst among amongst around as
        at atop before behind below beneath beside besides between beyond by despite down during except for
        from in inside into like near next of off on onto out outside over past per since than
        through throughout till to toward towards under underneath until up upon
        versus via with within without""",
    "AUX": """am is are was were be been being has have had having do does did could may might must shall
        should will would cannot don doesn didn isn aren wasn weren re ve ll""",
    "CONJ": "and or but nor so yet while whilst because although though if unless whether when where how why",
    "PART": "not s t",
    "NUM": " ".join(NUMBERS) + " zero twenty thirty forty fifty hundred thousand million",
}
CLOSED_CLASS_OF = {word: pos for pos, words in _CLASSES.items() for word in words.split()}

_VOWEL_SOUND = re.compile(r"(?!uni(?![dmn])|u[kst][aeiou]|ur[ai]|eu|ewe|one\b)[aeiou]|hour|hon[eo][sru]|heir")


def indefinite_article(following: str) -> str:
    return "an" if _VOWEL_SOUND.match(following.lower()) else "a"
