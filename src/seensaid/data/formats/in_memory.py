"""Records, a pandas DataFrame or a `datasets.Dataset`. Neither library is imported."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from seensaid.base.errors import InputError
from seensaid.data.formats.columns import cell, key_in
from seensaid.data.formats.json_lines import write_records
from seensaid.data.formats.records import Record, RecordSource
from seensaid.data.formats.source import Edits
from seensaid.data.images import ImageFault, upright_rgb
from seensaid.data.options import ReadOptions

_BATCH = 256


class InMemory(RecordSource):
    """Paths are relative to the working folder. A copy is JSON Lines, or Parquet if its name says so."""

    format = "records"
    row_word = "record"
    extensions: tuple[str, ...] = (".jsonl", ".parquet")

    def __init__(self, data: Any, options: ReadOptions) -> None:
        super().__init__(Path.cwd() / "records", options)
        self.label = f"the {type(data).__name__}"
        self._data = data
        self._schema: pa.Schema | None = None
        if hasattr(data, "with_format") and hasattr(data, "features") and hasattr(data, "__len__"):
            self._data = data.with_format("arrow")  # leaves its images encoded
            self._schema = data.features.arrow_schema  # tells that library which column is images
        elif not (hasattr(data, "iloc") and hasattr(data, "columns")) and not isinstance(data, Sequence):
            raise InputError(
                f"A {type(data).__name__} cannot be read as a dataset. "
                "Give a path, a list of records, a DataFrame, or one split of a datasets.Dataset."
            )

    def records(self) -> Iterator[tuple[int, Record]]:
        for start in range(0, len(self._data), _BATCH):
            yield from enumerate(self._slice(start, start + _BATCH), start)

    def image_name(self, row: int, record: Record) -> str:
        if not _is_embedded(cell(record, self.columns.image)):
            return super().image_name(row, record)
        self.embeds_images, self.extensions = True, (".parquet",)
        return f"records#{row}"

    def read_images(self, wanted: Iterable[tuple[int, str]]) -> Iterator[bytes | ImageFault]:
        if not self.embeds_images:
            return super().read_images(wanted)
        return (self._encoded(self._slice(row, row + 1)[0]) for row, _ in wanted)

    def write(self, target: Path, edits: Edits) -> None:
        records = self.edited(self.records(), edits)
        if not self.embeds_images and target.suffix.lower() != ".parquet":
            write_records(target, records)
            return
        rows = [self._with_bytes(record) if self.embeds_images else record for record in records]
        names = dict.fromkeys(name for row in rows for name in row)
        try:
            columns = {name: [row.get(name) for row in rows] for name in names}
            pq.write_table(pa.table(columns, schema=self._schema), target)
        except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
            raise InputError(f"{self.label} cannot be saved ({error}). Give each column one type.") from error

    def _slice(self, start: int, end: int) -> list[Record]:
        if hasattr(self._data, "iloc"):
            part = self._data.iloc[start:end]
            records = part.astype(object).where(part.notna(), None).to_dict("records")
        else:
            part = self._data[start:end]
            records = part.to_pylist() if isinstance(part, pa.Table) else part
        for row, record in enumerate(records, start):
            if not isinstance(record, Mapping):
                raise InputError(f"{self.where(row)} is no mapping. Give {{'image': ..., 'caption': ...}}.")
        return [{str(name): _plain(value) for name, value in record.items()} for record in records]

    def _encoded(self, record: Record) -> bytes | ImageFault:
        value = cell(record, self.columns.image)
        if not isinstance(value, Image.Image):
            return self.read_cell(value)
        try:
            upright_rgb(value.copy()).save(encoded := io.BytesIO(), "PNG", compress_level=1)
        except (OSError, ValueError) as error:
            return ImageFault.unreadable(f"cannot be decoded: {error}")
        return encoded.getvalue()

    def _with_bytes(self, record: Record) -> Record:
        key, image = key_in(record, self.columns.image), self._encoded(record)
        content = image if isinstance(image, bytes) else None
        if self._schema is not None and isinstance(record[key], dict):
            return {**record, key: {**record[key], "bytes": content}}
        return {**record, key: content}


def _is_embedded(value: Any) -> bool:
    return isinstance(value.get("bytes") if isinstance(value, dict) else value, bytes | Image.Image)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return list(value) if isinstance(value, tuple) else value
