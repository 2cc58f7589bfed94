"""The files that hold an image's caption, beside it in a folder or a tar."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Sequence
from posixpath import splitext
from typing import Any

from seensaid.base.errors import InputError
from seensaid.data.formats.columns import cell, key_in
from seensaid.data.formats.text import parse_json
from seensaid.data.limits import MAX_TEXT_BYTES
from seensaid.data.options import ReadOptions

CAPTION_EXTENSIONS = (".txt", ".caption", ".cap", ".tags")

_ENCODED_CAPTION = re.compile(r"_te(_outputs)?\.(npz|safetensors)$")


def caption_extensions(options: ReadOptions) -> Sequence[str]:
    named = options.caption_column
    return ["." + named.lower().lstrip(".")] if named else CAPTION_EXTENSIONS


def check_text_size(size: int, where: object) -> None:
    if size > MAX_TEXT_BYTES:
        raise InputError(f"{where} is over the limit of {MAX_TEXT_BYTES:,} bytes. Shorten or remove it.")


def json_fields(text: str, where: object) -> dict[str, Any]:
    fields = parse_json(text, where)
    return fields if isinstance(fields, dict) else {}


def with_field(fields: dict[str, Any], field: str, value: Any) -> str:
    return json.dumps({**fields, key_in(fields, field): value}, ensure_ascii=False)


def repeats_caption(fields: dict[str, Any], caption: str) -> bool:
    """img2dataset repeats the caption in the JSON, where an old one must not outlive its edit."""
    return str(cell(fields, "caption")).strip() == caption


def encodes_the_caption(name: str) -> bool:
    """kohya caches the text encoder's output, and would train on it in place of an edited caption."""
    return _ENCODED_CAPTION.search(name) is not None


def stray_captions(unowned: Collection[str], extensions: Sequence[str]) -> set[str]:
    """Caption files with nothing of their name beside them. A video's caption is not one."""
    texts = {name for name in unowned if name.lower().endswith(tuple(extensions))}
    stems = {splitext(name)[0] for name in unowned if name not in texts}
    return {name for name in texts if splitext(name)[0] not in stems}
