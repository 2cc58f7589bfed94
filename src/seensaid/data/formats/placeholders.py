"""Tokens that stand for an image, or close a chunk, in a model's text. They are no part of a caption.

Nor is a model's reasoning, or a prompt that Data-Juicer folded into the text.
"""

from __future__ import annotations

import re

IMAGE = re.compile(
    r"<__dj__image>|<\|?image(?:[ _]?\d+|_placeholder)?\|?>|<start_of_image>"
    r"|(?:<\|vision_start\|>)?<\|image_pad\|>(?:<\|vision_end\|>)?"
)
END_OF_CHUNK = re.compile(r"<\|__dj__eoc\|>|<\|endofchunk\|>")
_ANY = re.compile(
    rf"({IMAGE.pattern}|<__dj__\w+>|<\|\w+\|>|<end_of_utterance>|</?answer>|\A\s*<think>.*?</think>"
    r"|\[\[human\]\]:.{0,2000}?\[\[gpt\]\]:)",
    re.DOTALL,
)


def holds_placeholders(text: str) -> bool:
    return "<" in text and bool(IMAGE.search(text) or END_OF_CHUNK.search(text))


def without_placeholders(text: str) -> str:
    pieces = _ANY.split(text)[::2]
    return text if len(pieces) == 1 else " ".join(filter(None, map(str.strip, pieces)))


def around_placeholders(text: str, caption: str) -> str:
    """`text` with its tokens where they were, and `caption` in the place of its first words."""
    pieces = _ANY.split(text)
    if len(pieces) == 1:
        return caption
    worded = [place for place in range(0, len(pieces), 2) if pieces[place].strip()]
    if not worded:
        pieces[2] = f" {caption}{pieces[2]}"
    for place in worded:
        pieces[place] = pieces[place].replace(pieces[place].strip(), caption if place == worded[0] else "", 1)
    return "".join(pieces)
