"""What `clean` does to each pair, and the record of it."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from seensaid.base.choices import require_range
from seensaid.base.files import atomic
from seensaid.cleaning.edits import with_words_added, with_words_fixed, words_to_add
from seensaid.findings.decisions import Decision
from seensaid.findings.record import FAULTS, Finding

_FORMULA_STARTS = ("=", "+", "-", "@")


class Change(NamedTuple):
    id: str
    image: str
    action: Literal["drop", "edit"]
    reason: str
    """An issue, `unsaid`, `low_match` or `decision`; several are joined with commas."""
    caption: str
    new_caption: str | None


@dataclass(frozen=True, kw_only=True)
class Rules:
    decisions: Mapping[str, Decision]
    min_match: float | None
    """A cut to use in place of the audit's."""
    fix_words: bool
    append_unsaid: bool
    is_tag_list: bool

    def __post_init__(self) -> None:
        if self.min_match is not None:
            require_range("--min-match", self.min_match, 0, 1)

    def change(self, finding: Finding) -> Change | None:
        """None if the pair stays as it is. A reviewer's decision is the last word on its pair."""
        pair_id, image, old = finding["id"], finding["image"], finding["caption"]
        new: str | None
        if decision := self.decisions.get(pair_id):
            written = old if decision.caption is None else decision.caption
            new, reasons = written if decision.keep else None, ["decision"]
        elif reasons := self._reasons_to_drop(finding):
            new = None
        else:
            new, reasons = self._repaired(finding)
        if new == old:
            return None
        return Change(pair_id, image, "drop" if new is None else "edit", ",".join(reasons), old, new)

    def _reasons_to_drop(self, finding: Finding) -> list[str]:
        issues, match = finding["issues"], finding["match"]
        if faults := [issue for issue in issues if issue in FAULTS]:
            return faults
        if self.min_match is None:
            return ["mismatched"] if "mismatched" in issues else []
        return ["low_match"] if match is not None and match < self.min_match else []

    def _repaired(self, finding: Finding) -> tuple[str, list[str]]:
        caption = with_words_fixed(finding) if self.fix_words else finding["caption"]
        reasons = [] if caption == finding["caption"] else ["wrong_word"]
        if self.append_unsaid and (words := words_to_add(finding)):
            return with_words_added(caption, words, self.is_tag_list), [*reasons, "unsaid"]
        return caption, reasons


def write_changes(path: Path, changes: Iterable[Change]) -> None:
    """A CSV file for a spreadsheet; Excel needs the byte order mark to read it as UTF-8."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(Change._fields)
        table.writerows([_as_text(cell or "") for cell in change] for change in changes)


def _as_text(cell: str) -> str:
    return "'" + cell if cell.lstrip().startswith(_FORMULA_STARTS) else cell
