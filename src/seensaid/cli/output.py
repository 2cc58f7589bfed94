"""Results on standard output."""

import json
from collections.abc import Iterable
from typing import Any


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, allow_nan=False))


def print_json_lines(rows: Iterable[Any]) -> None:
    for row in rows:
        print_json(row)
