"""From a folder, a glob or a brace range to the files that it stands for."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from seensaid.base.drivers import WEB
from seensaid.base.errors import InputError
from seensaid.base.files import UNFINISHED
from seensaid.base.storage import AnyPath, Url, children, is_within, map_requests
from seensaid.data.limits import MAX_FOLDER_DEPTH

_BRACES = re.compile(r"\{(?:(\d{1,18})\.\.(\d{1,18})|([^{}]*,[^{}]*))\}")


def is_hidden(name: str) -> bool:
    """Dot files and what macOS adds to archives look like data, and are not."""
    return any(p == "__MACOSX" or (p.startswith(".") and p not in (".", "..")) for p in name.split("/"))


def list_folder(folder: AnyPath) -> list[str]:
    """The relative names of all visible files, sorted. Links are followed, but not round in circles."""
    if isinstance(folder, Path):
        return sorted(_walk(folder, "", ()))
    names = folder.fs.files(folder.path)
    if UNFINISHED in names:
        raise _unfinished(folder)
    return sorted(name for name in names if not is_hidden(name))


def files_in(folder: AnyPath) -> list[AnyPath]:
    """Those directly in it. None if it is missing."""
    return [folder / name for name in children(folder)[1] if not is_hidden(name)]


def normalised(path: AnyPath) -> AnyPath:
    """Absolute and without `..`, but with its links."""
    return Path(os.path.normpath(path.absolute())) if isinstance(path, Path) else path


def common_folder(files: Sequence[AnyPath]) -> AnyPath:
    folder = normalised(files[0]).parent
    for parent in dict.fromkeys(normalised(file).parent for file in files):
        while not is_within(parent, folder):
            if folder == folder.parent:
                raise InputError(
                    f"{files[0]} and {parent} lie on different drives or stores. Give one at a time."
                )
            folder = folder.parent
    return folder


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


def is_pattern(path: AnyPath) -> bool:
    return re.search(r"[*?{]", str(path)) is not None


def expand_pattern(pattern: AnyPath) -> list[AnyPath]:
    """Every name in a brace range must exist: a missing shard would silently shrink the dataset."""
    texts = _expand_braces(str(pattern))
    names = (Path(text) if isinstance(pattern, Path) else pattern.with_segments(text) for text in texts)
    found = list(dict.fromkeys(file for files in map_requests(_matches, names, pattern) for file in files))
    for folder in {file.parent for file in found if isinstance(file, Url) and file.protocol not in WEB}:
        if (folder / UNFINISHED).is_file():
            raise _unfinished(folder)
    return found


def _unfinished(folder: AnyPath) -> InputError:
    return InputError(f"{folder} was not written to its end. Repeat the command that wrote it.")


def _matches(path: AnyPath) -> Sequence[AnyPath]:
    found: Sequence[AnyPath]
    if isinstance(path, Path):
        found = [path] if path.exists() else list(map(Path, sorted(glob.glob(str(path), recursive=True))))  # noqa: PTH207
    elif not re.search(r"[*?[]", path.path):
        found = [path] if path.exists() else []
    elif path.protocol in WEB and "*" in path.path:
        raise InputError(
            f"{path}: a web server's files cannot be listed. Give a range, as in {{000..146}}.tar."
        )
    else:  # as on a disk, a star passes over hidden names, such as those of an unfinished copy
        fixed = len(re.split(r"[*?[]", path.path)[0].rpartition("/")[0])
        keys = (key.rstrip("/") for key in path.fs.glob(path.path))
        found = [path.with_segments(key) for key in sorted(keys) if not is_hidden(key[fixed:])]
        found = found or ([path] if path.exists() else [])
    if not found:
        raise InputError(f"{path}: no such file or folder. Check the path.")
    return found


def _expand_braces(pattern: str) -> Iterator[str]:
    """Lazily, so that a range of a billion names stops at the first that is missing."""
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
