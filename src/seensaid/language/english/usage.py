"""How often captions use each English word. `scripts/count_caption_words.py` rebuilds the file."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path

PATH = Path(__file__).with_name("caption_words.json")


@cache
def caption_frequencies() -> dict[str, int]:
    """Uses in a million words, the commonest first."""
    return dict(json.loads(PATH.read_text(encoding="utf-8"))["per_million"])
