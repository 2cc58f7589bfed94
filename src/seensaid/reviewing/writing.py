"""From a stream of findings to an audit's folder."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import msgspec

from seensaid.base.files import UNFINISHED, atomic, remove, staging, write_json
from seensaid.base.storage import AnyPath
from seensaid.data import Dataset
from seensaid.findings.folder import (
    FINDINGS_FILE,
    FINDINGS_FOLDER,
    REPORT_FILE,
    STATE_FOLDER,
    SUMMARY_FILE,
    Audit,
)
from seensaid.findings.parquet import holds_only_parts
from seensaid.findings.record import Finding
from seensaid.findings.summary import AuditFacts, DatasetOutline, Tally, summarise
from seensaid.reviewing.report import render_report
from seensaid.reviewing.shortlist import Shortlist


def write_audit(
    out: AnyPath,
    dataset: Dataset,
    findings: Iterable[Finding],
    facts: AuditFacts,
    state: Mapping[str, bytes] | None = None,
) -> Audit:
    """Write the audit's files from one finding per pair, in order, and its `state`. Other files stay."""
    tally, shortlist = Tally(), Shortlist()
    with replacing(out, FINDINGS_FILE, state or {}) as scratch, scratch.findings.open("w+b") as lines:
        for position, finding in zip(range(len(dataset)), findings, strict=True):
            tally.add(finding)
            shortlist.add(finding, position, lines.tell())
            lines.write(json.dumps(finding, ensure_ascii=False, allow_nan=False).encode() + b"\n")
        summary = summarise(tally, DatasetOutline.of(dataset), facts)
        lines.seek(0)
        shortlist.gather_groups(map(msgspec.json.decode, lines))
        scratch.report.write_bytes(render_report(summary, dataset, shortlist, lines, out))
        write_json(scratch.summary, summary)
    return Audit.open(out)


class _Scratch(NamedTuple):
    summary: Path
    report: Path
    findings: AnyPath


@contextmanager
def replacing(out: AnyPath, findings_name: str, state: Mapping[str, bytes]) -> Iterator[_Scratch]:
    # Workers write the Parquet files, so those cannot be staged on this machine's disk.
    stage = staging if findings_name == FINDINGS_FOLDER else atomic
    had_parts = (out / SUMMARY_FILE).exists() and not (out / FINDINGS_FILE).exists()
    # A new folder appears whole, so that a killed run leaves nothing for its rerun to overwrite.
    # In an old one the summary marks a finished audit: the old goes first, and the new arrives last.
    with (
        nullcontext(out) if out.exists() else stage(out) as folder,
        atomic(folder / SUMMARY_FILE) as summary,
        atomic(folder / REPORT_FILE) as report,
        stage(folder / findings_name) as findings,
        atomic(folder / STATE_FOLDER) if state else nullcontext() as state_folder,
    ):
        if state_folder:
            state_folder.mkdir()
            for name, content in state.items():
                (state_folder / name).write_bytes(content)
        yield _Scratch(summary, report, findings)
        (folder / SUMMARY_FILE).unlink(missing_ok=True)
        (folder / REPORT_FILE).unlink(missing_ok=True)
        if findings_name == FINDINGS_FOLDER:
            (folder / FINDINGS_FILE).unlink(missing_ok=True)
        elif had_parts and holds_only_parts(folder / FINDINGS_FOLDER):
            remove(folder / FINDINGS_FOLDER)
    (out / UNFINISHED).unlink(missing_ok=True)  # left by a run that was killed while it uploaded
