"""Outputs appear whole or not at all, and never replace anything by accident."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from seensaid.base.errors import InputError

StrPath = str | os.PathLike[str]

_SCRATCH = ".partial-"
_REPLACED = ".partial-old-"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write a file or folder at; it becomes `path` if the block succeeds.

    The scratch name is always the same, so a rerun clears what a killed run left. Writers that may run at
    the same time take a lock.
    """
    if path.is_dir():
        path = path.resolve()  # a link to a folder stays a link
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch, old = (path.with_name(prefix + path.name) for prefix in (_SCRATCH, _REPLACED))
    _remove(scratch, old)
    try:
        yield scratch
        if scratch.is_dir() and path.is_dir():
            path.replace(old)  # half deleted, it would pass for a smaller dataset
        scratch.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):  # a full disk names no file
            error.filename = str(path)
        raise
    finally:
        _remove(scratch, old)


def _is_scratch(path: Path) -> bool:
    return path.name.startswith(_SCRATCH)


def _remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        elif os.path.lexists(path):
            path.unlink()


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Stop before any work if `path` holds something, apart from the scratch files of a killed run."""
    holds_something = (
        any(not _is_scratch(each) for each in path.iterdir()) if path.is_dir() else path.exists()
    )
    if holds_something and not overwrite:
        raise InputError(f"{path} already exists. Choose another --out, or pass --overwrite.")


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1, allow_nan=False) + "\n")


def write_json_lines(path: Path, rows: Iterable[Any]) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as lines:
        for row in rows:
            lines.write(json.dumps(row, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Repair it or export it again.") from error
