"""No output may replace a file of the dataset. Every command that writes asks here first."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from seensaid.base.errors import InputError
from seensaid.base.storage import AnyPath, Url, is_within
from seensaid.data.dataset import Dataset
from seensaid.data.formats.companions import owner_stems
from seensaid.data.image_files import is_image_name


def refuse_overwriting(dataset: Dataset, *outputs: AnyPath) -> None:
    """Stop if writing any of `outputs`, each a file or a folder replaced whole, would harm the dataset.

    Its files are its tables and shards, the images of every split, whatever any column names, and the
    side-cars and masks beside an image. Links are followed. Nothing is read unless an output exists.
    """
    if not (existing := [path for path in outputs if _exists(path)]):
        return
    local = _Targets(path for path in existing if isinstance(path, Path))
    remote = [path for path in existing if isinstance(path, Url)]
    for source in dataset.layout.sources:
        for file in source.files():
            if output := local.replacing(file) if isinstance(file, Path) else _replacing(remote, file):
                raise InputError(
                    f"Writing {output} would change {dataset.label} itself, which holds {file}. "
                    "Choose a path outside it."
                )


def _exists(path: AnyPath) -> bool:
    return os.path.lexists(path) if isinstance(path, Path) else path.exists()


def _replacing(outputs: Iterable[Url], file: Url) -> Url | None:
    for output in outputs:
        is_beside = is_image_name(file.name) and file.parent == output.parent and bool(output.suffix)
        if is_within(file, output) or (is_beside and file.stem in owner_stems(output.name)):
            return output
    return None


class _Targets:
    """The outputs that exist, by identity on the disk: a name may differ in letter case or be a link."""

    def __init__(self, outputs: Iterable[Path]) -> None:
        self._by_identity: dict[tuple[int, int] | None, Path] = {}
        self._by_owner: dict[tuple[tuple[int, int] | None, str], Path] = {}
        for output in outputs:
            self._by_identity[_identity(output)] = output
            if output.is_file():
                folder = _identity(output.parent)
                self._by_owner |= {(folder, stem): output for stem in owner_stems(output.name)}
        self._by_identity.pop(None, None)
        self._folder_identity = lru_cache(maxsize=4096)(_identity)
        self._holding = lru_cache(maxsize=4096)(self._output_holding)

    def replacing(self, file: Path) -> Path | None:
        if (identity := _identity(file)) is None:
            return None
        found = self._by_identity.get(identity) or self._holding(file.parent)
        if not found and file.is_symlink():
            found = self._holding(file.resolve().parent)
        if not found and is_image_name(file.name):
            found = self._by_owner.get((self._folder_identity(file.parent), file.stem))
        return found

    def _output_holding(self, folder: Path) -> Path | None:
        above = (self._by_identity.get(_identity(each)) for each in _folders_above(folder))
        return next(filter(None, above), None)


def _folders_above(folder: Path) -> Iterator[Path]:
    """As named and as they really are, since a folder on the way may be a link."""
    for spelling in (Path(os.path.abspath(folder)), folder.resolve()):  # noqa: PTH100 (keeps links)
        yield from (spelling, *spelling.parents)


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
