"""Which files seensaid wrote. A cleaned copy looks like any dataset, so a hidden record lies beside it."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import msgspec

from seensaid.base.storage import AnyPath, Url

VERSION = 1

# File managers leave these in any folder that is opened.
_DISPOSABLE = (".DS_Store", "Thumbs.db", "desktop.ini")

Stamp = tuple[str, int, int]
"""A file's name within the output, its size, and the time of its last change (0 in a remote store)."""


class _Record(msgspec.Struct):
    version: int
    files: set[Stamp]


def record_path(output: AnyPath) -> AnyPath:
    output = _followed(output)
    return output.with_name(f".{output.name}.seensaid")


def record_for(staged: AnyPath, output: AnyPath) -> bytes:
    """Covers what is at `output` now and what will replace it, since a run may stop between the two."""
    new = _stamps(staged)
    if isinstance(output, Url):
        new = ((name, size, 0) for name, size, _ in new)
    return msgspec.json.encode(_Record(VERSION, {*new, *_recorded(output).intersection(_stamps(output))}))


def unrecorded(output: AnyPath) -> set[Stamp]:
    return set(_stamps(output)) - _recorded(output)


def record_without(output: AnyPath, foreign: set[Stamp]) -> bytes:
    return msgspec.json.encode(_Record(VERSION, set(_stamps(output)) - foreign))


def foreign_file(output: AnyPath) -> AnyPath | None:
    """A file that is `output`, or lies in it, and that seensaid did not write or that has changed since."""
    recorded = _recorded(output)
    for stamp in _stamps(output):
        if stamp not in recorded and PurePosixPath(stamp[0]).name not in _DISPOSABLE:
            return output / stamp[0] if stamp[0] else output
    return None


def _recorded(output: AnyPath) -> set[Stamp]:
    path = record_path(output)
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Record).files if path.is_file() else set()
    except msgspec.DecodeError:
        return set()


def _stamps(output: AnyPath) -> Iterator[Stamp]:
    if isinstance(output, Path):
        yield from _local_stamps(str(_followed(output)), "")
    elif files := output.fs.files(output.path):
        yield from ((name, info["size"], 0) for name, info in files.items())
    elif output.is_file():
        yield "", output.stat().st_size, 0


def _local_stamps(path: str, name: str) -> Iterator[Stamp]:
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return
    if stat.S_ISDIR(status.st_mode):
        for inner in sorted(os.listdir(path)):  # noqa: PTH208 (a Path for each of a million files is slow)
            printable = inner.encode(errors="backslashreplace").decode()
            yield from _local_stamps(f"{path}/{inner}", f"{name}/{printable}" if name else printable)
    elif name or status.st_size or not stat.S_ISREG(status.st_mode):  # `mktemp` makes an empty file
        yield name, status.st_size, status.st_mtime_ns


def _followed(output: AnyPath) -> AnyPath:
    """Writing replaces the folder that a link leads to, but a link to a file itself."""
    return output.resolve() if isinstance(output, Path) and output.is_dir() else output
