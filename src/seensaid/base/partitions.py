"""Data in partitions that workers load one at a time, and a shuffle between them.

The same code runs on one machine and on Ray, so both give the same result. Rows pass through files, and not
through Ray's object store, where the driver would own a reference to each piece of each partition.
"""

from __future__ import annotations

import hashlib
import io
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from seensaid.base.errors import InputError
from seensaid.base.files import atomic, remove
from seensaid.base.storage import AnyPath, for_each_request, map_requests

Data = TypeVar("Data")
Value = TypeVar("Value")

Table = Mapping[str, np.ndarray]
"""Columns of one length, in the order of the column `POSITION`."""
POSITION = "$position"
"""Of a row's pair in the whole dataset."""

NOT_SHARED = "Some of the workers' files cannot be seen. Choose an --out that every node sees."

PARTITION_PAIRS = 250_000
# A shuffle writes a file for each two partitions, so past this many they grow instead.
_MOST_PARTITIONS = 1024
_SAMPLE_PER_RANGE = 128


def partition_count(pairs: int) -> int:
    return min(max(1, -(-pairs // PARTITION_PAIRS)), _MOST_PARTITIONS)


def shard_runs(shard_pairs: Sequence[int]) -> list[range]:
    """The numbers of the adjacent shards that make up each partition."""
    ends = np.cumsum(shard_pairs)
    count = partition_count(int(ends[-1]))
    firsts = np.searchsorted(ends, np.arange(1, count) * ends[-1] / count) + 1
    return [range(*run) for run in pairwise(sorted({0, *firsts.tolist(), len(ends)}))]


@dataclass(frozen=True)
class Workers:
    map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]] = map
    folder: AnyPath | None = None
    """For shuffled rows, where every worker sees them. With none, they stay in this process."""

    def call(self, function: Callable[..., Value], *arguments: Any) -> Value:
        return next(self.map(_called, [partial(function, *arguments)]))


@dataclass(frozen=True)
class Partitions(Generic[Data]):
    loaders: Sequence[Callable[[], Data]]
    workers: Workers = field(default_factory=Workers)
    sizes: Sequence[int] = ()
    """The rows of each partition, where they are known."""
    columns: frozenset[str] = frozenset()
    """All that the last shuffle met."""
    _folders: Sequence[AnyPath] = ()

    def mapped(self, function: Callable[[Data], Value]) -> Partitions[Value]:
        """`function` runs whenever a partition is loaded."""
        loaders = [partial(_applied, function, load) for load in self.loaders]
        return Partitions(loaders, self.workers, self.sizes, _folders=self._folders)

    def each(self, function: Callable[[Data], Value]) -> Iterator[Value]:
        """The results come to this process, so they must be small."""
        return self.workers.map(partial(_applied, function), self.loaders)

    def sample(self: Partitions[Table], column: str, size: int) -> np.ndarray:
        """About `size` values. They are chosen by position, and so alike however the rows are partitioned."""
        return _joined(list(self.each(partial(_sampled, column, sum(self.sizes) // size + 1))))[column]

    def nth_smallest(self: Partitions[Table], column: str, n: int) -> Any:
        """Counted from 0. The values are sorted into ranges, and one worker sorts the range that holds it."""
        count = len(self.loaders)
        sample = np.sort(self.sample(column, _SAMPLE_PER_RANGE * count))
        bounds = sample[np.arange(1, count) * len(sample) // count]
        ranges = self.shuffled(lambda table: bounds.searchsorted(table[column]), count)
        number = int(np.cumsum(ranges.sizes).searchsorted(n, side="right"))
        load, place = ranges.loaders[number], n - sum(ranges.sizes[:number])
        return self.workers.call(lambda: np.partition(load()[column], place)[place].item())

    def shuffled(
        self: Partitions[Table], key: Callable[[Table], np.ndarray], count: int, keeps_empty: bool = False
    ) -> Partitions[Table]:
        """Rows meet where their integer `key` is equal, modulo `count`. `self` cannot be loaded again."""
        folder = self.workers.folder
        pieces = _InMemory() if folder is None else _InFiles(folder / uuid.uuid4().hex)
        sizes, columns = np.zeros(count, np.int64), set[str]()
        for some, names in self.workers.map(partial(_dealt, key, count, pieces), enumerate(self.loaders)):
            sizes, columns = sizes + some, columns | names
        deque(self.workers.map(remove, self._folders), maxlen=0)
        kept = [(number, size) for number, size in enumerate(sizes.tolist()) if size or keeps_empty]
        return Partitions(
            [partial(_read, pieces, *each) for each in kept],
            self.workers,
            [size for _, size in kept],
            frozenset(columns),
            [pieces.folder / str(number) for number, _ in kept] if isinstance(pieces, _InFiles) else (),
        )

    def in_order(self: Partitions[Table], pairs: Sequence[int]) -> Partitions[Table]:
        """Back in partitions of so many adjacent `pairs`. One that gets no row has no columns."""
        return self.shuffled(partial(_run_of, list(accumulate(pairs))), len(pairs), keeps_empty=True)


def hashed(text: str) -> int:
    """64 bits, the same in every process."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest(), "little")


def hashes(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(hashed, texts), np.uint64)


def table_of(rows: Iterable[tuple[Any, ...]], **types: Any) -> Table:
    """Each row holds its position, and then a value of each type."""
    records = np.fromiter(rows, [(POSITION, np.int64), *types.items()])
    return {name: records[name] for name in (POSITION, *types)}


def taken(table: Table, rows: np.ndarray) -> Table:
    return {name: column[rows] for name, column in table.items()}


def objects(values: Iterable[Any]) -> np.ndarray:
    """A column of texts, None, or anything else that JSON holds."""
    return np.fromiter(values, object)


class _InMemory:
    def __init__(self) -> None:
        self._pieces: dict[int, list[Table]] = defaultdict(list)

    def write(self, source: int, pieces: Iterable[tuple[int, Table]]) -> None:
        for number, piece in pieces:
            self._pieces[number].append(piece)

    def read(self, number: int) -> list[Table]:
        return self._pieces[number]


@dataclass(frozen=True)
class _InFiles:
    folder: AnyPath

    def write(self, source: int, pieces: Iterable[tuple[int, Table]]) -> None:
        def write(piece: tuple[int, Table]) -> None:
            with atomic(self.folder / str(piece[0]) / str(source)) as scratch:
                scratch.write_bytes(msgspec.msgpack.encode(piece[1], enc_hook=_packed))

        for_each_request(write, pieces, self.folder)

    def read(self, number: int) -> list[Table]:
        folder = self.folder / str(number)
        files = [each for each in folder.iterdir() if each.name.isdigit()] if folder.is_dir() else []
        return [
            {name: _unpacked(column) for name, column in msgspec.msgpack.decode(content).items()}
            for content in map_requests(lambda file: file.read_bytes(), files, folder)
        ]


def _packed(value: np.ndarray | np.generic) -> Any:
    if isinstance(value, np.generic) or value.dtype.hasobject:
        return value.tolist()
    np.save(file := io.BytesIO(), value, allow_pickle=False)
    return file.getvalue()


def _unpacked(column: bytes | list[Any]) -> np.ndarray:
    return objects(column) if isinstance(column, list) else np.load(io.BytesIO(column), allow_pickle=False)


def _dealt(
    key: Callable[[Table], np.ndarray],
    count: int,
    pieces: _InMemory | _InFiles,
    source: tuple[int, Callable[[], Table]],
) -> tuple[np.ndarray, set[str]]:
    table = source[1]()
    if not len(table[POSITION]):
        return np.zeros(count, np.int64), set()
    numbers = (key(table) % count).astype(np.int64)
    sizes = np.bincount(numbers, minlength=count)
    rows = np.split(np.argsort(numbers, kind="stable"), sizes.cumsum()[:-1])
    pieces.write(source[0], ((n, taken(table, each)) for n, each in enumerate(rows) if len(each)))
    return sizes, set(table)


def _read(pieces: _InMemory | _InFiles, number: int, size: int) -> Table:
    tables = pieces.read(number) if size else []
    if sum(len(each[POSITION]) for each in tables) != size:
        raise InputError(NOT_SHARED)
    return _joined(tables) if size else {}


def _joined(tables: Sequence[Table]) -> Table:
    """A column that a table lacks is zero there."""
    if len(tables) == 1:
        return tables[0]
    positions = [each[POSITION] for each in tables]
    places = np.concatenate(positions).argsort(kind="stable").argsort()
    joined: dict[str, np.ndarray] = {}
    for table, rows in zip(tables, np.split(places, np.cumsum([*map(len, positions)])[:-1]), strict=True):
        for name, column in table.items():
            if name not in joined:
                joined[name] = np.zeros((len(places), *column.shape[1:]), column.dtype)
            joined[name][rows] = column
    return joined


def _sampled(column: str, step: int, table: Table) -> Table:
    mixed = table[POSITION] * 0x9E3779B1 >> 16  # so that a period in the data does not matter
    return taken({name: table[name] for name in (POSITION, column)}, mixed % step == 0)


def _run_of(ends: Sequence[int], table: Table) -> np.ndarray:
    return np.searchsorted(ends, table[POSITION], side="right")


def _applied(function: Callable[[Data], Value], load: Callable[[], Data]) -> Value:
    return function(load())


def _called(function: Callable[[], Value]) -> Value:
    return function()
