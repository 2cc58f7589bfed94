"""`review`: serving all of an audit's findings to a browser."""

from __future__ import annotations

from pathlib import Path
from typing import Unpack

from seensaid.base.choices import require_range
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.base.signatures import with_keywords
from seensaid.data import DataSource, ReadArguments, ReadOptions
from seensaid.findings.decisions import DECISIONS_FILE
from seensaid.findings.folder import Audit
from seensaid.reviewing.locating import locate_dataset
from seensaid.reviewing.server import Review
from seensaid.reviewing.session import Session


@with_keywords(ReadArguments)
def review(
    findings: StrPath | Audit,
    *,
    port: int | None = None,
    decisions: StrPath | None = None,
    data: DataSource | None = None,
    **read_arguments: Unpack[ReadArguments],
) -> Review:
    """Serve an audit on this machine, in the background. The result has `url`, `wait()` and `close()`.

    Each decision is saved at once in `decisions`, by default `decisions.json` in the audit's folder. `data`
    is the audited dataset, if it has moved or was held in memory. `port=0` takes any free port.
    """
    require_range("--port", port or 0, 0, 65535)
    audit = Audit.open(findings)
    if audit.is_temporary and decisions is None:
        raise InputError(
            "This audit's folder is temporary. Name a file to save decisions in, as `decisions`."
        )
    file = (audit.local_folder / DECISIONS_FILE if decisions is None else Path(decisions)).resolve()
    if file.is_dir():
        raise InputError(f"{file} is a folder. Give --decisions the name of a file.")
    options = ReadOptions(**read_arguments)
    return Review(Session(audit, locate_dataset(audit, data, options), file), port)
