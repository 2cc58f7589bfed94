"""Outputs appear whole or not at all, and never replace anything by accident."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from seensaid.base.drivers import PROTOCOLS, WEB
from seensaid.base.errors import InputError, StorageError
from seensaid.base.hub import SCRATCH, is_whole_repository, one_commit
from seensaid.base.provenance import foreign_file, record_for, record_path, record_without, unrecorded
from seensaid.base.storage import AnyPath, Url, copy_file, for_each_request, is_in_repository, on_disk

StrPath = str | os.PathLike[str]
Location = StrPath | Url
"""A path or a URL, as `as_path` takes it."""

_REPLACED = ".partial-old-"
UNFINISHED = ".partial-unfinished"
"""Lies in a remote folder while its files arrive, since a store cannot rename a folder."""


@contextmanager
def atomic(path: AnyPath) -> Iterator[Path]:
    """Yield a local scratch path to write a file or folder at; it becomes `path` if the block succeeds.

    The scratch name is always the same, so a rerun clears what a killed run left. Writers that may run at
    the same time take a lock.
    """
    if isinstance(path := on_disk(path), Path):
        with _renamed(path) as scratch:
            yield scratch
        return
    require_writable(path)
    if is_in_repository(path):
        with staging(path) as staged, atomic(staged) as scratch:
            yield scratch
        return
    with tempfile.TemporaryDirectory(prefix="seensaid-") as folder:
        yield (scratch := Path(folder, path.name))
        if scratch.is_dir():
            names = [file.relative_to(scratch) for file in scratch.rglob("*") if file.is_file()]
            with staging(path) as staged:
                for_each_request(lambda name: copy_file(scratch / name, staged / name), names, path)
        else:
            copy_file(scratch, path)  # a store shows a file only once it is whole


@contextmanager
def staging(path: AnyPath) -> Iterator[AnyPath]:
    """As `atomic`, but the scratch path lies beside `path`, so an output in a bucket needs no local disk."""
    if isinstance(path, Path):
        with _renamed(path) as scratch:
            yield scratch
        return
    require_writable(path)
    if path.name.startswith(SCRATCH) or on_disk(path) is not path:
        yield path
        return
    staged = path.with_name(SCRATCH + path.name)
    remove(staged)
    with one_commit() if is_in_repository(path) else ExitStack() as afterwards:
        afterwards.callback(_clear, staged)
        yield staged
        publish(staged, path)


def work_folder(out: AnyPath, kind: str, identity: object) -> AnyPath:
    """A folder beside `out` that outlives a stopped run. Those of another `identity` are removed."""
    out = out.resolve()
    prefix = f"{SCRATCH}{out.name}-{kind}-"
    folder = out.with_name(prefix + hashlib.sha256(repr(identity).encode()).hexdigest()[:16])
    others = parent.iterdir() if (parent := on_disk(folder).parent).is_dir() else ()
    remove(*(each for each in others if each.name[:-16] == prefix and each.name != folder.name))
    return folder


def publish(staged: AnyPath, path: AnyPath) -> None:
    """Make a finished file or folder that lies beside `path` the output."""
    match on_disk(staged), on_disk(path):
        case Path() as local, Path():
            with atomic(path) as scratch:
                local.rename(scratch)
        case Path() as local, Url() as url:
            with one_commit() as commit:
                commit.replace(url.fs.driver, str(url), local)
        case Url() as old, Url() as new:
            _copy_in(old, new)


def remove(*paths: AnyPath) -> None:
    for path in map(on_disk, paths):
        if isinstance(path, Path):
            _remove(path)
        else:
            _remove_remote(path)


def require_writable(path: AnyPath) -> None:
    if isinstance(path, Path):
        if path.parts[:1] in [(f"{protocol}:",) for protocol in PROTOCOLS]:
            raise InputError(
                f"This output cannot go to {path.parts[0]}//. Write it to a disk, and copy it there."
            )
    elif path.protocol in WEB:
        raise InputError(f"{path} can only be read. Write to a local path, s3://, gs:// or hf://.")
    elif not path.name:
        raise InputError(f"{path} is a whole bucket. Give a name inside it.")
    elif is_whole_repository(str(path)):
        raise InputError(f"{path} is a whole repository. Give a name inside it.")


def _copy_in(staged: Url, path: Url) -> None:
    if not (names := list(staged.fs.files(staged.path))):
        copy_file(staged, path)
        return
    (path / UNFINISHED).write_bytes(b"")
    old = path.fs.files(path.path).keys() - {UNFINISHED, *names}
    # A JSON file at the top describes the rest, so it is the first to go and the last to arrive.
    last = {name for name in names if "/" not in name and name.endswith(".json")}
    for_each_request(lambda name: (path / name).unlink(missing_ok=name in last), [*last, *old], path)
    for group in ([name for name in names if name not in last], last):
        for_each_request(lambda name: copy_file(staged / name, path / name), group, path)
    (path / UNFINISHED).unlink()


def _clear(staged: Url) -> None:
    with suppress(OSError):  # the next run clears it
        remove(staged)


def _remove_remote(path: Url) -> None:
    if is_in_repository(path):
        with one_commit() as commit:
            commit.replace(path.fs.driver, str(path), None)
        return
    for_each_request(lambda name: (path / name).unlink(), path.fs.files(path.path), path)
    path.unlink(missing_ok=True)


@contextmanager
def _renamed(path: Path) -> Iterator[Path]:
    if path.is_dir():
        path = path.resolve()  # a link to a folder stays a link
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch, old = (path.with_name(prefix + path.name) for prefix in (SCRATCH, _REPLACED))
    _remove(scratch)
    _settle(old, path)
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
        _settle(old, path)
        _remove(scratch)


def _settle(old: Path, path: Path) -> None:
    """An earlier output that was moved aside goes back, unless a new one has taken its place."""
    if old.is_dir() and not os.path.lexists(path):
        old.replace(path)
    _remove(old)


def _remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        elif os.path.lexists(path):
            path.unlink()


def refuse_existing(path: AnyPath, overwrite: bool) -> None:
    """Stop before any work unless `path`, a file or a folder that is replaced whole, is free to write.

    With `overwrite` it may hold an earlier output, which is known by `record_output`.
    """
    require_writable(path)
    if _holds_something(path):
        _refuse(path, foreign_file(path), overwrite)


def refuse_existing_in(folder: AnyPath, overwrite: bool, ours: Mapping[str, Callable[[Any], bool]]) -> None:
    """As `refuse_existing`, for an output that writes the names `ours` into a folder and leaves the rest.

    Each name has a test of whether the file or folder that has it now is one that seensaid wrote.
    """
    require_writable(folder)
    if _holds_something(folder):
        taken = ((folder / name, is_ours) for name, is_ours in ours.items() if (folder / name).exists())
        foreign = next((path for path, is_ours in taken if not is_ours(path)), None)
        _refuse(folder, foreign if folder.is_dir() else folder, overwrite)


def record_output(staged: AnyPath, path: AnyPath) -> None:
    """Let a later run replace `path`. Call it when `staged` is finished, before that becomes `path`."""
    if not any(part.startswith(SCRATCH) for part in path.as_posix().split("/")):
        with atomic(record_path(path)) as scratch:
            scratch.write_bytes(record_for(staged, path))


@contextmanager
def recording(folder: Path) -> Iterator[None]:
    """As `record_output`, for a folder that grows in place. What lay there unrecorded stays so."""
    foreign = unrecorded(folder)
    try:
        yield
    finally:
        if folder.is_dir():
            with atomic(record_path(folder)) as scratch:
                scratch.write_bytes(record_without(folder, foreign))


def _holds_something(path: AnyPath) -> bool:
    """Apart from what a killed run left."""
    if not path.is_dir():
        return path.exists()
    names = [each.name for each in path.iterdir()]
    return UNFINISHED not in names and not all(name.startswith(SCRATCH) for name in names)


def _refuse(path: AnyPath, foreign: AnyPath | None, overwrite: bool) -> None:
    if foreign is not None:
        what = "it" if foreign == path else foreign
        raise InputError(
            f"{path} already exists. Writing there would replace {what}, which seensaid did not write or "
            "which has changed since. Choose another path, or move that away."
        )
    if not overwrite:
        raise InputError(f"{path} already exists. Choose another --out, or pass --overwrite.")


def first_bytes(path: AnyPath, count: int = 2**16) -> bytes:
    """Enough to tell what kind of file it is. Empty for a folder."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(count)


def write_text(path: AnyPath, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: AnyPath, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1, allow_nan=False) + "\n")


def write_json_lines(path: AnyPath, rows: Iterable[Any]) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as lines:
        for row in rows:
            lines.write(json.dumps(row, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: AnyPath) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (InputError, StorageError):
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Repair it or export it again.") from error
