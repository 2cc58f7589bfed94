"""The files that `clean` writes: the copy or the list of ids, and the list of changes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seensaid.base.errors import InputError
from seensaid.base.files import StrPath, atomic, refuse_existing, write_text
from seensaid.cleaning.changes import Change, write_changes
from seensaid.data import Dataset, check_destination, refuse_overwriting, write_dataset
from seensaid.data.image_files import is_image_name
from seensaid.data.writing import copy_is_folder


@dataclass(frozen=True, kw_only=True)
class Outputs:
    out: StrPath | None
    changes: StrPath | None = None
    ids_only: bool = False
    dry_run: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.out is None and not self.dry_run:
            raise InputError("Give --out, the path of the copy. To only list the changes, give --dry-run.")

    def check(self, dataset: Dataset, inputs: list[Path]) -> None:
        """Refuse, before any work, a path that would replace the dataset's files or `inputs`."""
        if self.out is not None:
            if str(self.out).endswith("/") and (self.ids_only or not copy_is_folder(dataset)):
                raise InputError(
                    f"--out {self.out} names a folder, and this output is one file. Give the file's name."
                )
            self._check(Path(self.out), dataset, inputs, is_copy=not self.ids_only)
            inputs = [*inputs, Path(self.out)]
        if self.changes is not None:
            self._check(Path(self.changes), dataset, inputs, is_copy=False)

    def write(self, dataset: Dataset, keep: np.ndarray, changes: Mapping[int, Change]) -> None:
        """`keep` and the keys of `changes` are positions in the dataset."""
        if self.out is None or self.dry_run:
            return
        out = Path(self.out)
        # `out` is renamed into place last, so that a disk that fills up leaves nothing to block a rerun.
        with atomic(out) as staged:
            if self.ids_only:
                _write_ids(staged, dataset.pair_ids.take(keep).to_pylist())
            else:
                _write_copy(staged, dataset, keep, changes)
            if self.changes is not None:
                write_changes(_staged_with(Path(self.changes), out, staged), changes.values())

    def _check(self, path: Path, dataset: Dataset, inputs: list[Path], *, is_copy: bool) -> None:
        target = path.resolve()
        for other in inputs:
            if other.resolve().is_relative_to(target):
                raise InputError(f"Writing {path} would replace {other}. Choose another path.")
        if is_copy:
            check_destination(dataset, path)
        elif path.is_dir():
            raise InputError(f"{path} is a folder, and the list is one file. Choose another path.")
        else:
            refuse_overwriting(dataset, path)
        if is_image_name(target.name) or (not is_copy and _is_inside(dataset, target)):
            raise InputError(f"Writing {path} would change {dataset.label} itself. Choose a path outside it.")
        refuse_existing(path, self.overwrite or self.dry_run)


def _is_inside(dataset: Dataset, file: Path) -> bool:
    folder = dataset.layout.folder
    return folder is not None and file.is_relative_to(folder.resolve())


def _staged_with(path: Path, out: Path, staged: Path) -> Path:
    """A file that belongs inside the copy's folder must arrive with it."""
    path, out = path.resolve(), out.resolve()
    return staged / path.relative_to(out) if path.is_relative_to(out) else path


def _write_copy(out: Path, dataset: Dataset, keep: np.ndarray, changes: Mapping[int, Change]) -> None:
    if not len(keep):
        raise InputError(f"No pair of {dataset.label} would be left. See why with --dry-run.")
    captions = {position: c.new_caption for position, c in changes.items() if c.new_caption is not None}
    write_dataset(dataset, out, keep=keep, captions=captions)


def _write_ids(out: Path, ids: list[str]) -> None:
    if broken := [pair_id for pair_id in ids if pair_id.splitlines() != [pair_id]]:
        raise InputError(f"The id {broken[0]!r} does not fit on one line. Leave out --ids-only.")
    write_text(out, "".join(f"{pair_id}\n" for pair_id in ids))
