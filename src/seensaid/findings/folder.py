"""A finished audit, read from its folder."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from seensaid.base.errors import InputError
from seensaid.base.files import StrPath, read_json
from seensaid.findings.issues import Issue, issue_types
from seensaid.findings.record import Finding
from seensaid.findings.summary import VERSION

if TYPE_CHECKING:
    import pandas

FINDINGS_FILE = "findings.jsonl"
SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"
STATE_FOLDER = "state"
AUDIT_FILES = (FINDINGS_FILE, SUMMARY_FILE, REPORT_FILE, STATE_FOLDER)

_FIELDS = list(Finding.__annotations__)


@dataclass(frozen=True)
class Audit:
    """The folder that `audit` wrote."""

    folder: Path
    summary: dict[str, Any] = field(repr=False)
    """The contents of `summary.json`."""

    @classmethod
    def open(cls, folder: StrPath) -> Audit:
        folder = Path(folder)
        for name in (SUMMARY_FILE, FINDINGS_FILE):
            if not (folder / name).is_file():
                raise InputError(
                    f"{folder} is not a finished audit: it holds no {name}. "
                    "Give the folder that audit wrote, or run audit again."
                )
        return cls(folder, read_versioned(folder / SUMMARY_FILE, "an audit's summary", VERSION))

    @property
    def verdict(self) -> str:
        return self.summary["verdict"]

    @property
    def issue_types(self) -> dict[str, Issue]:
        """By name. They include those of checks that only the auditing program had registered."""
        return issue_types(self.summary)

    def findings(self) -> Iterator[Finding]:
        """One for each audited pair, in the dataset's order, read as they are needed."""
        path, number = self.folder / FINDINGS_FILE, 0
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    finding = json.loads(line)
                except ValueError as error:
                    raise InputError(f"{path}, line {number} is not valid JSON. Run audit again.") from error
                if not isinstance(finding, dict) or not finding.keys() >= Finding.__required_keys__:
                    raise InputError(f"{path}, line {number} is not a finding. Run audit again.")
                yield cast(Finding, finding)
        if number != self.summary["pairs"]:
            raise InputError(
                f"{path} has {number:,} lines for {self.summary['pairs']:,} audited pairs. Run audit again."
            )

    def to_dataframe(self) -> pandas.DataFrame:
        """The findings, one row each. Needs pandas."""
        import pandas

        return pandas.DataFrame(self.findings(), columns=_FIELDS)


def read_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    """A JSON object of ours: it states its version and the dataset that it is about."""
    match document := read_json(path):
        case {"version": found} if found not in range(1, version + 1):
            raise InputError(
                f"{path} has version {found!r}, and this seensaid reads up to {version}. Upgrade seensaid."
            )
        case {"version": _, "dataset": {"label": str(), "fingerprint": str()}}:
            return document
    raise InputError(f"{path} is not {kind}: it names no version or dataset. Check the path.")
