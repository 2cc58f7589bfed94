"""Parquet, with images as paths, as bytes, or as Hugging Face's `{bytes, path}`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from seensaid.base.errors import InputError
from seensaid.data.formats.records import Record, RecordSource
from seensaid.data.formats.source import Edits
from seensaid.data.images import ImageFault

_TEXT_BATCH = 512
_IMAGE_BATCH = 16
_ROW_GROUP_BYTES = 64 * 2**20


class Parquet(RecordSource):
    format = "parquet"
    extensions = (".parquet", ".pq")

    def column_names(self) -> list[str]:
        with self._open() as file:
            return list(file.schema_arrow.names)

    def choose_columns(self, names: list[str], where: str) -> None:
        super().choose_columns(names, where)
        with self._open() as file:
            self.embeds_images = _holds_bytes(file, self.columns.image)
        if self.embeds_images:
            self.image_root = self.path.parent.absolute()  # for the cells that hold only a path

    def records(self) -> Iterator[tuple[int, Record]]:
        wanted = set(astuple(self.columns)) - {None, self.columns.image if self.embeds_images else None}
        with self._open() as file:
            if not wanted:
                yield from ((row, {}) for row in range(file.metadata.num_rows))
                return
            batches = file.iter_batches(_TEXT_BATCH, columns=list(wanted), use_threads=False)
            yield from enumerate(record for batch in batches for record in batch.to_pylist())

    def whole_records(self) -> Iterator[Record]:
        with self._open() as file:
            for batch in file.iter_batches(_IMAGE_BATCH if self.embeds_images else _TEXT_BATCH):
                yield from batch.to_pylist()

    def image_name(self, row: int, record: Record) -> str:
        return f"{self.path.name}#{row}" if self.embeds_images else super().image_name(row, record)

    def read_images(self, wanted: Iterable[tuple[int, str]]) -> Iterator[bytes | ImageFault]:
        if not self.embeds_images:
            yield from super().read_images(wanted)
            return
        with self._open() as file:
            cursor = _Cursor(file, self.columns.image)
            for row, _ in wanted:
                try:
                    image = self.read_cell(cursor.cell(row))
                except (pa.ArrowException, OSError) as error:
                    cursor = _Cursor(file, self.columns.image)
                    image = ImageFault.unreadable(f"{self.where(row)} is damaged: {error}")
                yield image

    def write(self, target: Path, edits: Edits) -> None:
        with self._open() as file, pq.ParquetWriter(target, file.schema_arrow) as writer:
            group: list[pa.RecordBatch] = []
            start = size = 0
            for batch in file.iter_batches(_IMAGE_BATCH if self.embeds_images else _TEXT_BATCH):
                group.append(self._edited_batch(batch, start, edits))
                start, size = start + len(batch), size + group[-1].nbytes
                if size >= _ROW_GROUP_BYTES or start == file.metadata.num_rows:
                    writer.write_table(pa.Table.from_batches(group, file.schema_arrow))
                    group, size = [], 0

    def _edited_batch(self, batch: pa.RecordBatch, start: int, edits: Edits) -> pa.RecordBatch:
        """Only the image and caption pass through Python, so the other columns keep their exact types."""
        rows = edits.rows_between(start, start + len(batch))
        batch = batch.take(rows - start)
        names = [name for name in (self.columns.image, self.columns.caption) if name]
        records = list(self.edited(zip(rows.tolist(), batch.select(names).to_pylist(), strict=True), edits))
        for name in names:
            field = batch.schema.field(name)
            column = pa.array([record[name] for record in records], field.type)
            batch = batch.set_column(batch.schema.get_field_index(name), field, column)
        return batch

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            # With a buffer and no read-ahead, a huge row group is read a page at a time.
            with pq.ParquetFile(self.path, buffer_size=2**20, pre_buffer=False) as file:
                yield file
        except MemoryError as error:
            raise InputError(f"{self.label} has cells too large for memory. Remove them.") from error
        except (pa.ArrowException, UnicodeDecodeError) as error:
            cause = " ".join(str(error).split())
            raise InputError(
                f"{self.label} is not sound Parquet ({cause}) Download or export it again."
            ) from error


class _Cursor:
    """Reads a column forwards, and starts a row group again only to go back."""

    def __init__(self, file: pq.ParquetFile, column: str) -> None:
        self._file, self._column = file, column
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        self._group_starts = np.cumsum([0, *sizes])
        self._group = -1
        self._batches: Iterator[pa.RecordBatch] = iter(())
        self._cells: pa.Array = pa.array([])
        self._start = 0

    def cell(self, row: int) -> Any:
        group = int(self._group_starts.searchsorted(row, side="right")) - 1
        if group != self._group or row < self._start:
            self._batches = self._file.iter_batches(_IMAGE_BATCH, [group], [self._column], use_threads=False)
            self._group, self._start, self._cells = group, int(self._group_starts[group]), pa.array([])
        while row >= self._start + len(self._cells):
            self._start += len(self._cells)
            self._cells = next(self._batches).column(0)
        return self._cells[row - self._start].as_py()


def _holds_bytes(file: pq.ParquetFile, column: str) -> bool:
    kind = file.schema_arrow.field(column).type
    if not pa.types.is_struct(kind):
        return kind in (pa.binary(), pa.large_binary(), pa.binary_view())
    first = next(file.iter_batches(_IMAGE_BATCH, columns=[column], use_threads=False), None)
    cells = [cell for cell in first.column(0).to_pylist() if cell] if first else []
    return not cells or any(cell.get("bytes") for cell in cells)
