"""The files that `clean` writes: the copy or the list of ids, and the list of changes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from seensaid.base.errors import InputError
from seensaid.base.files import Location, atomic, record_output, refuse_existing, staging
from seensaid.base.storage import AnyPath, as_path, is_within, relative_name
from seensaid.cleaning.changes import Change, write_changes
from seensaid.data import Dataset, check_destination, refuse_overwriting, write_dataset
from seensaid.data.image_files import is_image_name
from seensaid.data.shards import Shards
from seensaid.data.writing import copy_is_folder


@dataclass(frozen=True, kw_only=True)
class Outputs:
    out: Location | None
    changes: Location | None = None
    ids_only: bool = False
    dry_run: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.out is None and not self.dry_run:
            raise InputError("Give --out, the path of the copy. To only list the changes, give --dry-run.")

    def check(self, dataset: Dataset, inputs: list[AnyPath]) -> None:
        """Refuse, before any work, a path that would replace the dataset's files or `inputs`."""
        if self.out is not None:
            if str(self.out).endswith("/") and (self.ids_only or not copy_is_folder(dataset)):
                raise InputError(
                    f"--out {self.out} names a folder, and this output is one file. Give the file's name."
                )
            self._check(as_path(self.out), dataset, inputs, is_copy=not self.ids_only)
            inputs = [*inputs, as_path(self.out)]
        if self.changes is not None:
            self._check(as_path(self.changes), dataset, inputs, is_copy=False)

    def check_shards(self, shards: Shards, inputs: list[AnyPath]) -> None:
        """As `check`, for shards that have not been opened."""
        assert self.out is not None
        out, changes = as_path(self.out), None if self.changes is None else as_path(self.changes)
        if not self.ids_only:
            shards.check_destination(out)
        elif str(self.out).endswith("/"):
            raise InputError(
                f"--out {self.out} names a folder, and the list is one file. Give the file's name."
            )
        for path in (out if self.ids_only else None, changes):
            if path and (shards.holds(path) or path.is_dir() or is_image_name(path.name)):
                raise InputError(
                    f"Writing {path} would replace a folder, or change {shards.label}. Choose another path."
                )
        for path in (out, changes) if changes else (out,):
            _refuse_replacing(path, inputs)
            self._refuse_existing(path)
            inputs = [*inputs, path]

    def write_changes(self, changes: Iterable[Change], staged: AnyPath) -> None:
        """`staged` is where the copy lies until it is finished."""
        if self.changes is not None and self.out is not None:
            path = _staged_with(as_path(self.changes), as_path(self.out), staged)
            with atomic(path) as scratch:
                write_changes(scratch, changes)
                record_output(scratch, path)

    def write(self, dataset: Dataset, keep: np.ndarray, changes: Mapping[int, Change]) -> None:
        """`keep` and the keys of `changes` are positions in the dataset."""
        if self.out is None or self.dry_run:
            return
        out = as_path(self.out)
        # `out` is renamed into place last, so that a disk that fills up leaves nothing to block a rerun.
        with staging(out) as staged:
            if self.ids_only:
                write_ids(staged, dataset.unmasked.pair_ids.take(keep).to_pylist())
            else:
                _write_copy(staged, dataset, keep, changes)
            self.write_changes(changes.values(), staged)
            record_output(staged, out)

    def _check(self, path: AnyPath, dataset: Dataset, inputs: list[AnyPath], *, is_copy: bool) -> None:
        target = path.resolve()
        _refuse_replacing(path, inputs)
        if is_copy:
            check_destination(dataset, path)
        elif path.is_dir():
            raise InputError(f"{path} is a folder, and the list is one file. Choose another path.")
        else:
            refuse_overwriting(dataset, path)
        if is_image_name(target.name) or (not is_copy and _is_inside(dataset, target)):
            raise InputError(f"Writing {path} would change {dataset.label} itself. Choose a path outside it.")
        self._refuse_existing(path)

    def _refuse_existing(self, path: AnyPath) -> None:
        """What lies in the copy's folder is replaced with it, and is in its record."""
        is_in_copy = self.out is not None and is_within(path.resolve().parent, as_path(self.out).resolve())
        if not self.dry_run and not is_in_copy:
            refuse_existing(path, self.overwrite)


def _refuse_replacing(path: AnyPath, inputs: list[AnyPath]) -> None:
    for other in inputs:
        if is_within(other.resolve(), path.resolve()):
            raise InputError(f"Writing {path} would replace {other}. Choose another path.")


def _is_inside(dataset: Dataset, file: AnyPath) -> bool:
    folder = dataset.layout.folder
    return folder is not None and is_within(file, folder.resolve())


def _staged_with(path: AnyPath, out: AnyPath, staged: AnyPath) -> AnyPath:
    """A file that belongs inside the copy's folder must arrive with it."""
    path, out = path.resolve(), out.resolve()
    return staged / relative_name(path, out) if is_within(path, out) else path


def _write_copy(out: AnyPath, dataset: Dataset, keep: np.ndarray, changes: Mapping[int, Change]) -> None:
    if not len(keep):
        raise InputError(f"No pair of {dataset.label} would be left. See why with --dry-run.")
    captions = {position: c.new_caption for position, c in changes.items() if c.new_caption is not None}
    write_dataset(dataset, out, keep=keep, captions=captions)


def write_ids(out: AnyPath, ids: Iterable[str]) -> None:
    with atomic(out) as scratch, scratch.open("w", encoding="utf-8") as lines:
        for pair_id in ids:
            if pair_id.splitlines() != [pair_id]:
                raise InputError(f"The id {pair_id!r} does not fit on one line. Leave out --ids-only.")
            lines.write(f"{pair_id}\n")
