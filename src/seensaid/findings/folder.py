"""A finished audit, read from its folder."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from seensaid.base.errors import InputError
from seensaid.base.files import Location, read_json
from seensaid.base.storage import AnyPath, as_path
from seensaid.findings.account import account_lines
from seensaid.findings.frames import AuditedRows
from seensaid.findings.issues import Issue, issue_types
from seensaid.findings.notebook import summary_html
from seensaid.findings.reading import StoredFindings
from seensaid.findings.record import Finding
from seensaid.findings.rule import DropRule
from seensaid.findings.selection import Selection, names_to_drop
from seensaid.findings.summary import VERSION

if TYPE_CHECKING:
    import pandas

FINDINGS_FILE = "findings.jsonl"
FINDINGS_FOLDER = "findings"
"""Holds Parquet files, and stands in place of `FINDINGS_FILE` after a run on Ray."""
SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"
STATE_FOLDER = "state"
AUDIT_FILES = (FINDINGS_FILE, FINDINGS_FOLDER, SUMMARY_FILE, REPORT_FILE, STATE_FOLDER)

_FIELDS = list(Finding.__annotations__)
_SCORES = ("match", "similarity", "faithfulness")

Rows = TypeVar("Rows")


@dataclass(frozen=True)
class Audit:
    """The folder that `audit` wrote."""

    folder: AnyPath
    summary: dict[str, Any] = field(repr=False)
    """The contents of `summary.json`."""
    is_temporary: bool = field(default=False, repr=False)
    """Whether the folder is removed with this object."""

    @classmethod
    def open(cls, folder: Location | Audit) -> Audit:
        """One that is already open is returned as it is."""
        if isinstance(folder, Audit):
            return folder
        folder = as_path(folder)
        for name in (SUMMARY_FILE, FINDINGS_FILE):
            if not (folder / name).is_file() and (
                name == SUMMARY_FILE or not (folder / FINDINGS_FOLDER).is_dir()
            ):
                raise InputError(
                    f"{folder} is not a finished audit: it holds no {name}. "
                    "Give the folder that audit wrote, or run audit again."
                )
        return cls(folder, read_versioned(folder / SUMMARY_FILE, "an audit's summary", VERSION))

    @property
    def local_folder(self) -> Path:
        """For what cannot work on a remote one."""
        if not isinstance(self.folder, Path):
            raise InputError(
                f"{self.folder} is remote, and review works on a disk. Copy the folder here first."
            )
        return self.folder

    @property
    def verdict(self) -> str:
        return self.summary["verdict"]

    @property
    def account(self) -> list[str]:
        """What was read, found and not checked, and what `clean` would drop, in a few plain lines."""
        return account_lines(self.summary)

    @property
    def issue_types(self) -> dict[str, Issue]:
        """By name. They include those of checks that only the auditing program had registered."""
        return issue_types(self.summary)

    @property
    def stored(self) -> StoredFindings:
        is_parquet = not (self.folder / FINDINGS_FILE).is_file()
        path = self.folder / (FINDINGS_FOLDER if is_parquet else FINDINGS_FILE)
        return StoredFindings(path, is_parquet, "unchecked_image" not in self.summary.get("warnings", ()))

    def findings(self) -> Iterator[Finding]:
        """One for each audited pair, in the dataset's order, read as they are needed."""
        stored, count = self.stored, 0
        for finding in stored.read():
            count += 1
            yield finding
        stored.require_count(count, self.summary["pairs"])

    def to_dataframe(self, data: object = None) -> pandas.DataFrame:
        """The findings, one row each, numbered from 0. Needs pandas.

        Given the audited `data`, each is indexed by its row there: a DataFrame's label, else the position.
        """
        import pandas

        frame = pandas.DataFrame(self.findings(), columns=_FIELDS)
        # A column of only nulls would not be one of numbers.
        frame = frame.astype({name: float for name in _SCORES if name in frame})
        if data is None:
            return frame
        positions = AuditedRows(data, self.summary["dataset"]).positions_of(frame["id"].tolist())
        return frame.set_axis(data.index[positions] if isinstance(data, pandas.DataFrame) else positions)

    def rule(
        self, selection: Selection, decisions: Location | None = None, min_match: float | None = None
    ) -> DropRule:
        """What is dropped. Without `decisions`, those saved in this folder apply; "none" applies none.

        `min_match` replaces the audit's cut where neither `selection` nor the reviewer chose one.
        """
        from seensaid.findings.planning import planned
        from seensaid.findings.saved_decisions import reviewed

        selection, decided = reviewed(self, decisions, selection)
        if selection.min_match is None:
            selection = replace(selection, min_match=min_match)
        rule = DropRule(issue_types=self.issue_types, options=selection, decisions=decided)
        return planned(rule, self).whole()

    def filter(
        self,
        data: Rows,
        *,
        drop: str | Iterable[str] = (),
        min_match: float | None = None,
        keep_best: float | None = None,
        min_side: int | None = None,
        max_side: int | None = None,
        max_aspect: float | None = None,
        decisions: Location | None = None,
    ) -> Rows:
        """The rows that `clean` would keep of the audited DataFrame, `datasets.Dataset` or list of records.

        The options are those of `clean`. A DataFrame keeps its index. A reviewer's captions are put in.
        """
        selection = Selection(
            drop=names_to_drop(drop),
            min_match=min_match,
            keep_best=keep_best,
            min_side=min_side,
            max_side=max_side,
            max_aspect=max_aspect,
        )
        rows = AuditedRows(data, self.summary["dataset"])
        if self.summary["pairs"] < len(rows.dataset):
            raise InputError(
                "This audit covers only a sample of the pairs. Audit them all, without `sample`."
            )
        rule = self.rule(selection, decisions)
        changed: dict[str, str | None] = {}
        for finding in self.findings():
            if not rule.keeps(finding):
                changed[finding["id"]] = None
            elif (caption := rule.decided_caption(finding)) != finding["caption"]:
                changed[finding["id"]] = caption
        return rows.changed(changed)

    def _repr_html_(self) -> str:
        return summary_html(self.summary)


def read_versioned(path: AnyPath, kind: str, version: int) -> dict[str, Any]:
    """A JSON object of ours: it states its version and the dataset that it is about."""
    match document := read_json(path):
        case {"version": found} if found not in range(1, version + 1):
            raise InputError(
                f"{path} has version {found!r}, and this seensaid reads up to {version}. Upgrade seensaid."
            )
        case {"version": _, "dataset": {"label": str(), "fingerprint": str()}}:
            return document
    raise InputError(f"{path} is not {kind}: it names no version or dataset. Check the path.")
