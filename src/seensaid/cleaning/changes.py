"""The record of what `clean` does to a pair."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from seensaid.base.files import atomic
from seensaid.base.storage import AnyPath

_FORMULA_STARTS = ("=", "+", "-", "@")


class Change(NamedTuple):
    id: str
    image: str
    action: Literal["drop", "edit"]
    reason: str
    """An issue, a warning, `low_match`, `low_rank`, a bound such as `min_side`, a repair or `decision`.

    Several are joined with commas.
    """
    caption: str
    new_caption: str | None


def count_changes(changes: Iterable[Change]) -> Counter[tuple[str, str]]:
    return Counter((change.action, change.reason) for change in changes)


def write_changes(path: AnyPath, changes: Iterable[Change]) -> None:
    """A CSV file for a spreadsheet; Excel needs the byte order mark to read it as UTF-8."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(Change._fields)
        table.writerows([_as_text(cell or "") for cell in change] for change in changes)


def _as_text(cell: str) -> str:
    return "'" + cell if cell.lstrip().startswith(_FORMULA_STARTS) else cell
