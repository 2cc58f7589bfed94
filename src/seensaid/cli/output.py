"""Results on standard output."""

import json
from collections.abc import Iterable
from typing import Any, TextIO

from seensaid.base.messages import escaped, one_line


class EscapingStream:
    """Stands in for standard output, so that no command can send users' control characters to a terminal."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(escaped(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def print_line(text: str) -> None:
    """For a line that holds users' text, which must not break it in two."""
    print(one_line(text))


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, allow_nan=False))


def print_json_lines(rows: Iterable[Any]) -> None:
    for row in rows:
        print_json(row)
