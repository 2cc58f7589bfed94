"""Which format reads a file. A new format is one module and one line in `OPENERS`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from seensaid.base.errors import InputError
from seensaid.base.storage import AnyPath
from seensaid.data.formats.arrow import INDEXED_MAGIC, Arrow
from seensaid.data.formats.coco import Coco
from seensaid.data.formats.columns import CHAT_COLUMNS, IMAGE_COLUMNS, match_column
from seensaid.data.formats.compression import format_suffix, open_to_read
from seensaid.data.formats.delimited import Delimited
from seensaid.data.formats.flickr_tokens import FlickrTokens
from seensaid.data.formats.json_document import JsonByImage, JsonDocument, load_document
from seensaid.data.formats.json_lines import JsonLines
from seensaid.data.formats.json_objects import JsonByColumn, JsonByKey
from seensaid.data.formats.karpathy import Karpathy
from seensaid.data.formats.parquet import Parquet
from seensaid.data.formats.source import Source
from seensaid.data.formats.table_shape import find_shape, names_an_image
from seensaid.data.formats.text import TextFile
from seensaid.data.formats.webdataset import WebDataset
from seensaid.data.options import ReadOptions

Opener = Callable[[AnyPath, ReadOptions], Source]

_HEAD_BYTES = 2**12


def _open_json(path: AnyPath, options: ReadOptions) -> Source:
    if _has_json_lines(text := TextFile(path, options.encoding)):
        return JsonLines(text, options)
    document = load_document(path, text.encoding)
    kind = next(
        (
            kind
            for kind in (Karpathy, Coco, JsonByColumn, JsonByImage, JsonByKey)
            if kind.recognises(document)
        ),
        JsonDocument,
    )
    if kind is JsonDocument and JsonByImage.has_bare_keys(document, path.parent):
        kind = JsonByImage
    return kind(path, options, document)


def _has_json_lines(text: TextFile) -> bool:
    """People save JSON Lines as .json and the reverse, so the first line counts for more than the name."""
    head = text.head().strip()
    first_line, _, rest = head.replace("\r", "\n").partition("\n")
    named_lines = format_suffix(text.path.name) in (".jsonl", ".ndjson")
    try:
        first = json.loads(first_line)
    except (ValueError, RecursionError):
        return named_lines and first_line.strip() != "{" and not head.startswith("[")
    if rest or not isinstance(first, dict):
        return bool(rest)
    # One line is one record if it names an image, and else a whole document.
    if Coco.recognises(first) or Karpathy.recognises(first):
        return False
    return any(isinstance(value, str) and names_an_image(value) for value in first.values()) or (
        named_lines and match_column(first, (*IMAGE_COLUMNS, *CHAT_COLUMNS, "data_row")) is not None
    )


def _open_table(path: AnyPath, options: ReadOptions) -> Source:
    shape = find_shape(text := TextFile(path, options.encoding), options)
    return (FlickrTokens if FlickrTokens.recognises(shape) else Delimited)(text, options, shape)


OPENERS: Mapping[str, Opener] = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), _open_json),
    **dict.fromkeys((".csv", ".tsv", ".txt", ".token"), _open_table),
    **dict.fromkeys((".parquet", ".pq"), Parquet),
    **dict.fromkeys((".arrow", ".feather"), Arrow),
    ".tar": WebDataset,
}


def open_file(path: AnyPath, options: ReadOptions) -> Source:
    if isinstance(path, Path) and not path.is_file():
        raise InputError(f"{path} is not a regular file. Save the data to a file and give its path.")
    opener = OPENERS.get(format_suffix(path.name)) or _opener_by_content(path, options.encoding)
    return opener(path, options)


def _opener_by_content(path: AnyPath, encoding: str | None) -> Opener:
    with open_to_read(path) as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(b"PAR1"):
        return Parquet
    if head.startswith((INDEXED_MAGIC, b"\xff\xff\xff\xff")):
        return Arrow
    if head[257:262] == b"ustar":
        return WebDataset
    if re.match(rb"\s*<(!doctype )?html", head, re.IGNORECASE):
        raise InputError(
            f"{path} is a web page. Give the URL of a data file, or a range such as {{000..146}}.tar."
        )
    if "\0" in (text := TextFile(path, encoding).head()):
        raise InputError(
            f"{path} is not in a format that seensaid reads: a folder, images, or {', '.join(OPENERS)}. "
            "Unpack it or export it as one of those."
        )
    return _open_json if text.lstrip().startswith(("{", "[")) else _open_table
