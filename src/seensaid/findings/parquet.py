"""Findings as a folder of Parquet files, for audits too large for one file of JSON Lines."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, Literal, get_args, get_origin, get_type_hints, is_typeddict

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from seensaid.base.errors import InputError
from seensaid.base.files import atomic
from seensaid.base.storage import AnyPath
from seensaid.findings.record import Finding

_ROWS_PER_GROUP = 4096
_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def write_part(folder: AnyPath, number: int, findings: Iterable[Finding]) -> None:
    schema, rows = pa.schema(_arrow_type(Finding)), iter(findings)
    with (
        atomic(folder / f"part-{number:06}.parquet") as scratch,
        pq.ParquetWriter(scratch, schema, compression="zstd") as writer,
    ):
        while group := list(islice(rows, _ROWS_PER_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, schema))


def holds_only_parts(folder: AnyPath) -> bool:
    return folder.is_dir() and all(
        re.fullmatch(r"part-\d{6}\.parquet", each.name) for each in folder.iterdir()
    )


def read_parts(
    folder: AnyPath, fields: Sequence[str] | None = None, start: tuple[int, int] = (0, 0)
) -> Iterator[Finding]:
    """`start` is the number of a file, and of a row in it."""
    return (finding for group in _row_groups(folder, fields, *start) for finding in group.to_pylist())


def read_wanted(folder: AnyPath, ids: Collection[str]) -> Iterator[tuple[int, Finding]]:
    """The findings with these ids, each with its position."""
    start, wanted = 0, pa.array(list(ids), pa.string())
    for group in _row_groups(folder):
        rows = pc.indices_nonzero(pc.is_in(group["id"], wanted))
        yield from zip((start + row for row in rows.to_pylist()), group.take(rows).to_pylist(), strict=True)
        start += len(group)


def places_in_parts(folder: AnyPath, positions: Iterable[int]) -> tuple[dict[int, tuple[int, int]], int]:
    """For each position, a `start` for `read_parts`. Also how many findings there are."""
    starts = [0]
    for path in _parts(folder):
        with _opened(path) as file:
            starts.append(starts[-1] + file.metadata.num_rows)
    files = {position: bisect_right(starts, position) - 1 for position in positions}
    return {position: (file, position - starts[file]) for position, file in files.items()}, starts[-1]


def _row_groups(
    folder: AnyPath, fields: Sequence[str] | None = None, first_file: int = 0, skipped: int = 0
) -> Iterator[pa.Table]:
    for path in _parts(folder)[first_file:]:
        with _opened(path) as file:
            for number in range(file.num_row_groups):
                if skipped < (rows := file.metadata.row_group(number).num_rows):
                    yield file.read_row_group(number, fields).slice(skipped)
                skipped = max(0, skipped - rows)


def _parts(folder: AnyPath) -> list[AnyPath]:
    return sorted(each for each in folder.iterdir() if each.suffix == ".parquet")


@contextmanager
def _opened(path: AnyPath) -> Iterator[pq.ParquetFile]:
    try:
        with path.open("rb") as file:
            yield pq.ParquetFile(file)
    except pa.ArrowInvalid as error:
        raise InputError(f"{path} is damaged ({error}). Run audit again.") from error


def _arrow_type(hint: Any) -> pa.DataType:
    """The schema follows the record's annotations, so that a new field cannot be left out."""
    if is_typeddict(hint):
        return pa.struct({name: _arrow_type(each) for name, each in get_type_hints(hint).items()})
    if get_origin(hint) is Literal:
        return pa.string()
    if get_origin(hint) is list:
        return pa.list_(_arrow_type(get_args(hint)[0]))
    return _TYPES[hint] if hint in _TYPES else _arrow_type(get_args(hint)[0])  # X | None
