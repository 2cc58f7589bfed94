"""What the report's script is told about one pair."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

from seensaid.cleaning.edits import Piece, frame_for_added_words, split_caption, words_to_add
from seensaid.data import Dataset, ImageFault, decode_image
from seensaid.findings.record import Finding, doubted_words
from seensaid.reviewing.shortlist import urgencies

_THUMBNAIL_SIDE = 336
_SHOWN_HEIGHT = 224
_THREADS = 2  # Each may hold a huge image.


def read_pictures(dataset: Dataset, positions: Iterable[int]) -> dict[int, dict[str, str]]:
    """For the images of those pairs, by their index: a `thumbnail`, or the `fault` that prevents one."""
    indices = sorted({int(dataset.image_index[position]) for position in positions})
    contents = dataset.read_images(indices)
    pictures: list[dict[str, str]] = []
    with ThreadPoolExecutor(_THREADS) as pool:
        while batch := list(islice(contents, 8 * _THREADS)):
            pictures += pool.map(_picture, batch)
    return dict(zip(indices, pictures, strict=True))


def make_card(finding: Finding, picture: int, is_tag_list: bool) -> dict[str, Any]:
    # The caption travels in pieces, as JavaScript counts offsets in other units than Python.
    pieces = split_caption(finding["caption"], doubted_words(finding))
    return {
        "id": finding["id"],
        "image": finding["image"],
        "picture": picture,
        "match": finding["match"],
        "issues": finding["issues"],
        "urgencies": urgencies(finding),
        "pieces": [_piece(piece, "wrong_word" in finding["issues"]) for piece in pieces],
        "unsaid": words_to_add(finding),
        "frame": frame_for_added_words(finding["caption"], is_tag_list),
    }


def _piece(piece: Piece, offer_fix: bool) -> dict[str, Any]:
    lead, word, fixed = piece
    if word is None:
        return {"lead": lead}
    fix = {"instead": word["instead"], "fixed": fixed} if fixed and offer_fix else {}
    return {"lead": lead, "word": word["text"], "reliability": word["reliability"], **fix}


def _picture(data: bytes | ImageFault) -> dict[str, str]:
    if isinstance(data, ImageFault):
        return {"fault": str(data)}
    try:
        image = decode_image(data, min_side=_SHOWN_HEIGHT)
    except ImageFault as fault:
        return {"fault": str(fault)}
    image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    encoded = io.BytesIO()
    image.save(encoded, "WEBP", quality=60, method=2)
    return {"thumbnail": "data:image/webp;base64," + base64.b64encode(encoded.getvalue()).decode()}
