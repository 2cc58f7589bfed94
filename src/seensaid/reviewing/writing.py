"""From a stream of findings to an audit's folder."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextlib import nullcontext

from seensaid.base.files import atomic, write_json
from seensaid.base.storage import AnyPath
from seensaid.data import Dataset
from seensaid.findings.folder import FINDINGS_FILE, REPORT_FILE, STATE_FOLDER, SUMMARY_FILE, Audit
from seensaid.findings.record import Finding
from seensaid.findings.summary import AuditFacts, Tally, summarise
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
    # A new folder appears whole, so that a killed run leaves nothing for its rerun to overwrite.
    with nullcontext(out) if out.exists() else atomic(out) as folder:
        _replace_files(folder, dataset, findings, facts, state or {}, shown_as=out)
    return Audit.open(out)


def _replace_files(
    folder: AnyPath,
    dataset: Dataset,
    findings: Iterable[Finding],
    facts: AuditFacts,
    state: Mapping[str, bytes],
    shown_as: AnyPath,
) -> None:
    # The summary marks a finished audit: the old one goes first, and the new one arrives last.
    with (
        atomic(folder / SUMMARY_FILE) as summary_path,
        atomic(folder / REPORT_FILE) as report_path,
        atomic(folder / FINDINGS_FILE) as findings_path,
        atomic(folder / STATE_FOLDER) as state_path,
    ):
        state_path.mkdir()
        for name, content in state.items():
            (state_path / name).write_bytes(content)
        tally, shortlist = Tally(), Shortlist()
        with findings_path.open("w+b") as lines:
            for position, finding in zip(range(len(dataset)), findings, strict=True):
                tally.add(finding)
                shortlist.add(finding, position, lines.tell())
                lines.write(json.dumps(finding, ensure_ascii=False, allow_nan=False).encode() + b"\n")
            summary = summarise(tally, dataset, facts)
            report = render_report(summary, dataset, shortlist, lines, shown_as)
        report_path.write_bytes(report)
        write_json(summary_path, summary)
        (folder / SUMMARY_FILE).unlink(missing_ok=True)
        (folder / REPORT_FILE).unlink(missing_ok=True)
