"""Which of an assistant's answers describe the image. Others cannot be judged as captions."""

from __future__ import annotations

import re

_ASKS_FOR_DESCRIPTION = re.compile(
    r"descri[bpvçz]|d[ée]cri[rstv]|beschr[ei]i|caption|summar[iy]|alt.text|опиш|описа|描述|描写|介绍|説明|설명|묘사"
    r"|\bwhat(?: is|'s|’s) (?:this|that|here|it)(?: \w+ (?:about|of|showing))?\W*$"
    r"|\bwhat(?: is|'s|’s) (?:in|on) (?:this|the) (?:image|photo|picture)"
    r"|\bwhat(?: is|'s|’s| do you think is) (?:shown|depicted|pictured|visible|happening|going on)\b"
    r"|\bwhat (?:do|can) you see|\bwhat can be seen"
    r"|\bwhat does (?:this|the) (?:image|photo|picture) (?:show|depict)"
    r"|\b(?:explain|elaborate on|analy[sz]e|tell me(?: more)? about|(?:key|main) elements (?:in|of)) "
    r"(?:this|the)(?: [\w ]{1,30} of the)? (?:image|photo|picture|scene)",
    re.IGNORECASE,
)
_ASKS_SOMETHING_ELSE = re.compile(
    r"(?:^|[.!:\n]\s*)(?:what|which|who|whose|where|when|why|how|is|are|was|were|does|do|did|has|have|can|could"
    r"|would|should)\b(?! ist| siehst| zeigt| sieht)[^.!\n]*\?"
    r"|\b(?:solve|calculate|translate|transcribe|extract|convert|ocr|poem|story|joke|code)\b",
    re.IGNORECASE,
)
_ASKS_FOR_A_CHOICE = re.compile(
    r"single word|one word|option's letter|yes or no|\n\(?[AB][.)] ", re.IGNORECASE
)
_COORDINATES = re.compile(r"[\[(]\s*\d[\d.]*\s*,\s*\d[\d.]*\s*[,)\]]|<box>|<loc_?\d")
# A word, or a character of a script that is written without spaces.
_WORD = re.compile(
    r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]|[^\W\d_\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]+"
)
_LEAST_WORDS = 3


def is_description(prompt: str, answer: str, *, is_first: bool) -> bool:
    """`is_first` says whether this is the first answer about its image."""
    if _COORDINATES.search(prompt) or _COORDINATES.search(answer) or _ASKS_FOR_A_CHOICE.search(prompt):
        return False
    if _ASKS_FOR_DESCRIPTION.search(prompt) or (is_first and not prompt.strip()):
        return True
    # Requests come in every language and wording, so an opening sentence counts unless it plainly is none.
    return is_first and len(_WORD.findall(answer)) >= _LEAST_WORDS and not _ASKS_SOMETHING_ELSE.search(prompt)
