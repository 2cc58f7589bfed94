"""Text files are UTF-8, with or without a byte order mark."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from seensaid.base.errors import InputError
from seensaid.base.storage import AnyPath
from seensaid.data.formats.compression import open_to_read, open_to_write
from seensaid.data.limits import MAX_TEXT_BYTES


def decode_text(data: bytes | bytearray, where: object) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_utf8(where) from error


def read_lines(path: AnyPath) -> Iterator[str]:
    """The lines with their endings, which may be of any kind."""
    try:
        with io.TextIOWrapper(open_to_read(path), encoding="utf-8-sig", newline="") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_TEXT_BYTES), ""), 1):
                if len(line) == MAX_TEXT_BYTES:
                    raise InputError(
                        f"{path}, line {number} is over the limit of {MAX_TEXT_BYTES:,} characters. "
                        "Put one record on each line."
                    )
                yield line
    except UnicodeDecodeError as error:
        raise _not_utf8(path) from error


def open_for_writing(path: Path) -> TextIO:
    # Half an emoji is legal in JSON but not in UTF-8; this writes it as the escape that it came from.
    return io.TextIOWrapper(open_to_write(path), encoding="utf-8", errors="backslashreplace", newline="")


def parse_json(text: str, where: object) -> Any:
    try:
        return json.loads(text)
    except RecursionError as error:
        raise InputError(f"{where} is nested too deeply to read. Flatten the JSON.") from error
    except ValueError as error:
        raise InputError(f"{where} is not valid JSON ({error}). Repair it or export it again.") from error


def _not_utf8(where: object) -> InputError:
    return InputError(f"{where} is not UTF-8 text. Save it with the UTF-8 encoding.")
