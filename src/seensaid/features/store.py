"""An append-only table of half-float rows, keyed by content.

`values` is written before `keys`, and a row exists once its key is whole. A run that is killed
therefore leaves at most a tail that the next writer cuts off. Writers take a lock; readers need none.
Rows that a damaged file has lost count as never stored, and are encoded again.
"""

from __future__ import annotations

import hashlib
import math
import os
import weakref
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from seensaid.base.errors import InputError
from seensaid.base.files import read_json, write_json

FORMAT_VERSION = 1
KEY = np.dtype("S16")


def content_key(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[: KEY.itemsize]


class _Values:
    """Read and not mapped: every mapped page would count as the process's memory, up to the whole file."""

    def __init__(self, path: Path, row_shape: list[int]) -> None:
        self.row_shape, self._row_bytes = row_shape, _row_bytes(row_shape)
        self._file = path.open("rb", buffering=0)
        weakref.finalize(self, self._file.close)

    def read(self, positions: np.ndarray) -> np.ndarray:
        rows = np.empty((positions.size, *self.row_shape), np.float16)
        for row, start in zip(rows, (positions.ravel() * self._row_bytes).tolist(), strict=True):
            self._file.seek(start)
            if self._file.readinto(row.data) != self._row_bytes:
                raise InputError(f"{self._file.name} was cut short while in use. Run the same command again.")
        return rows.reshape(*positions.shape, *self.row_shape)


class _ValuesInMemory:
    def __init__(self, rows: np.ndarray) -> None:
        self.row_shape, self.read = list(rows.shape[1:]), rows.__getitem__


@dataclass(frozen=True)
class Rows:
    """Some rows of a store, in the caller's order. They stay on disk until indexed."""

    values: _Values | _ValuesInMemory
    positions: np.ndarray

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: np.ndarray | slice) -> np.ndarray:
        return self.values.read(self.positions[index])

    def take(self, index: np.ndarray) -> Rows:
        return Rows(self.values, self.positions[index])

    @property
    def width(self) -> int:
        return self.values.row_shape[-1]


class _Index:
    def __init__(self, keys: np.ndarray) -> None:
        self.keys, self._order = keys, np.argsort(keys, kind="stable")

    def locate(self, keys: np.ndarray) -> np.ndarray:
        if len(self.keys) == 0:
            return np.full(len(keys), -1)
        nearest = self._order[
            np.searchsorted(self.keys, keys, sorter=self._order).clip(max=len(self.keys) - 1)
        ]
        return np.where(self.keys[nearest] == keys, nearest, -1)


def positions_in(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each of `keys` first stands in `table`, or -1."""
    return _Index(table).locate(keys)


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._header = folder / "store.json"
        self._keys = folder / "keys"
        self._values = folder / "values"
        self._index = _Index(np.zeros(0, KEY))

    def locate(self, keys: np.ndarray) -> np.ndarray:
        """Each key's row, or -1 where it is not stored."""
        count, indexed = self._count(), len(self._index.keys)
        if count == 0:
            return np.full(len(keys), -1)
        # Only the rows since the last sort are sorted again, or a run of many batches would be quadratic.
        if (
            not 0 < indexed <= count < 1.1 * indexed
            or self._read_keys(indexed - 1, indexed) != self._index.keys[-1:]
        ):
            self._index, indexed = _Index(self._read_keys(0, count)), count
        old, new = self._index.locate(keys), _Index(self._read_keys(indexed, count)).locate(keys)
        return np.where((old < 0) & (new >= 0), indexed + new, old)

    def lacks(self, keys: np.ndarray) -> np.ndarray:
        return self.locate(keys) < 0

    def rows(self, keys: np.ndarray) -> Rows:
        """The rows of `keys`, all of which must be stored."""
        positions = self.locate(keys)
        if len(keys) == 0:  # The store may not exist yet.
            return Rows(_ValuesInMemory(np.zeros((0, 0), np.float16)), positions)
        if (positions < 0).any():
            raise InputError(f"{self._folder} was cleared while in use. Run the same command again.")
        return Rows(_Values(self._values, self._row_shape()), positions)

    def append(self, keys: np.ndarray, values: np.ndarray) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "lock"):
            count = self._count()
            # Keys whose values were lost go first, or they would name the new rows.
            if self._keys.exists() and self._keys.stat().st_size != count * KEY.itemsize:
                _write_after(self._keys, count * KEY.itemsize, b"")
            if count == 0:
                write_json(self._header, {"version": FORMAT_VERSION, "row_shape": values.shape[1:]})
            content = values.astype(np.float16, copy=False).tobytes()
            _write_after(self._values, count * _row_bytes(self._row_shape()), content)
            _write_after(self._keys, count * KEY.itemsize, keys.astype(KEY).tobytes())

    def _read_keys(self, start: int, end: int) -> np.ndarray:
        return np.fromfile(self._keys, dtype=KEY, count=end - start, offset=start * KEY.itemsize)

    def _count(self) -> int:
        """The rows that have both a key and a value."""
        try:
            keys, values = (path.stat().st_size for path in (self._keys, self._values))
        except FileNotFoundError:
            return 0
        shape = self._row_shape()
        return min(keys // KEY.itemsize, values // _row_bytes(shape)) if shape else 0

    def _row_shape(self) -> list[int]:
        """Empty if the header is missing or damaged."""
        try:
            header = read_json(self._header)
            if header["version"] <= FORMAT_VERSION:
                return list(header["row_shape"])
        except (InputError, KeyError, TypeError):
            return []
        raise InputError(f"{self._folder} was written by a newer seensaid. Upgrade, or pass --cache.")


class MemoryStore:
    """Reads a store on disk, and keeps new rows in memory instead of adding them to it."""

    def __init__(self, disk: Store) -> None:
        self._disk = disk
        self._rows: dict[bytes, np.ndarray] = {}

    def lacks(self, keys: np.ndarray) -> np.ndarray:
        return self._disk.lacks(keys) & np.array([key not in self._rows for key in keys.tolist()], bool)

    def rows(self, keys: np.ndarray) -> Rows:
        on_disk = keys[~self._disk.lacks(keys)]
        stored = dict(zip(on_disk.tolist(), self._disk.rows(on_disk)[:], strict=True)) if len(on_disk) else {}
        rows = np.array(
            [stored[key] if key in stored else self._rows[key] for key in keys.tolist()], np.float16
        )
        return Rows(_ValuesInMemory(rows), np.arange(len(keys)))

    def append(self, keys: np.ndarray, values: np.ndarray) -> None:
        self._rows.update(zip(keys.tolist(), values.astype(np.float16), strict=True))

    def keep_newest(self, count: int) -> None:
        self._rows = dict(list(self._rows.items())[-count:]) if count else {}


def _row_bytes(row_shape: list[int]) -> int:
    return math.prod(row_shape) * np.dtype(np.float16).itemsize


def _write_after(path: Path, valid_bytes: int, content: bytes) -> None:
    try:
        with path.open("ab") as file:
            file.truncate(valid_bytes)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        error.filename = str(path)  # A full disk names no file, and the cache may not be the output's disk.
        raise
