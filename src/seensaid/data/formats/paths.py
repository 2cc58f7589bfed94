"""From a folder, a glob or a brace range to the files that it stands for."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from seensaid.base.errors import InputError
from seensaid.data.limits import MAX_FOLDER_DEPTH

_BRACES = re.compile(r"\{(?:(\d{1,18})\.\.(\d{1,18})|([^{}]*,[^{}]*))\}")


def is_hidden(name: str) -> bool:
    """Dot files and what macOS adds to archives look like data, and are not."""
    return any(p == "__MACOSX" or (p.startswith(".") and p not in (".", "..")) for p in name.split("/"))


def list_folder(folder: Path) -> list[str]:
    """The relative names of all visible files, sorted. Links are followed, but not round in circles."""
    return sorted(_walk(folder, "", ()))


def _walk(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[str]:
    if (real := folder.resolve()) in above:
        return
    if len(above) > MAX_FOLDER_DEPTH:
        raise InputError(f"{above[0]} nests folders over the limit of {MAX_FOLDER_DEPTH} deep. Flatten it.")
    with os.scandir(folder) as entries:
        visible = [(entry.name, entry.is_dir()) for entry in entries if not is_hidden(entry.name)]
    for name, is_folder in visible:
        if is_folder:
            yield from _walk(folder / name, f"{prefix}{name}/", (*above, real))
        else:
            yield prefix + name


def expand_pattern(pattern: str) -> list[Path]:
    """Every name in a brace range must exist: a missing shard would silently shrink the dataset."""
    files: list[Path] = []
    for name in _expand_braces(pattern):
        matches = [name] if Path(name).exists() else sorted(glob.glob(name, recursive=True))  # noqa: PTH207
        if not matches:
            raise InputError(f"{name}: no such file or folder. Check the path.")
        files += map(Path, matches)
    return list(dict.fromkeys(files))


def _expand_braces(pattern: str) -> Iterator[str]:
    if not (braces := _BRACES.search(pattern)):
        yield pattern
        return
    first, last, listed = braces.groups()
    if listed:
        choices = iter(listed.split(","))
    else:
        step = 1 if int(first) <= int(last) else -1
        width = min(len(first), len(last))
        choices = (str(number).zfill(width) for number in range(int(first), int(last) + step, step))
    for choice in choices:
        for rest in _expand_braces(pattern[braces.end() :]):
            yield pattern[: braces.start()] + choice + rest
