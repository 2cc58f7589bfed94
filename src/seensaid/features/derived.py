"""Cache folders that are derived from a backbone, such as a converted tower. A damaged one is built again."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from seensaid.base.errors import InputError
from seensaid.base.files import atomic, read_json, write_json

FORMAT_VERSION = 1
_MANIFEST = "manifest.json"


def derived_folder(folder: Path, build: Callable[[Path], None]) -> Path:
    """Return `folder`. Unless its files match their checksums, `build` first fills an empty one."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if not _is_intact(folder):
            with atomic(folder) as scratch:
                scratch.mkdir()
                build(scratch)
                write_json(scratch / _MANIFEST, _manifest(scratch))
    return folder


def _is_intact(folder: Path) -> bool:
    try:
        return bool(read_json(folder / _MANIFEST) == _manifest(folder))
    except InputError:
        return False


def _manifest(folder: Path) -> dict[str, object]:
    # File managers and network file systems leave hidden files in folders.
    files = [path for path in folder.glob("[!.]*") if path.name != _MANIFEST]
    return {"version": FORMAT_VERSION, "crc32": {path.name: _checksum(path) for path in files}}


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
