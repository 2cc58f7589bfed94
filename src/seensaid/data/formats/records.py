"""What all tables share: a record holds an image and its caption, captions or tags."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from seensaid.base.errors import InputError
from seensaid.data.formats.columns import (
    CAPTION_COLUMNS,
    Columns,
    cell,
    find_columns,
    key_in,
    list_columns,
    match_column,
)
from seensaid.data.formats.source import Edits, Pair, Slots, Source
from seensaid.data.image_files import image_path, oversize_fault
from seensaid.data.images import ImageFault

Record = Mapping[str, Any]

_RECORDS_SAMPLED = 1000
_TEXT_KEYS = ("raw", "caption", "text")


class RecordSource(Source):
    columns: Columns

    def records(self) -> Iterator[tuple[int, Record]]:
        """Every record with its row number, ascending. A format gives this, or its own `pairs`."""
        raise NotImplementedError

    def column_names(self) -> list[str]:
        sample = islice(self.records(), _RECORDS_SAMPLED)
        return list(dict.fromkeys(name for _, record in sample for name in record))

    def pairs(self) -> Iterator[Pair]:
        if names := self.column_names():
            self.choose_columns(names, self.label)
            for row, record in self.records():
                yield from self.pairs_of(row, record)

    def whole_records(self) -> Iterable[Record]:
        """With every column, where `records` reads only those that make the pairs."""
        return (record for _, record in self.records())

    def files(self) -> Iterator[Path]:
        yield self.path
        roots = dict.fromkeys((self.image_root or self.path.parent, self.path.parent))
        for record in self.whole_records():
            yield from (image_path(root, text.strip()) for text in _texts(record) for root in roots)

    def choose_columns(self, names: list[str], where: str) -> None:
        self.columns = columns = find_columns(names, self.options, where)
        self.notes.append(f"images from column {columns.image!r}")
        if columns.caption is None:
            self.captions_hint = (
                f"{where} has the columns {list_columns(names)}, and none of {', '.join(CAPTION_COLUMNS)}. "
                "Name the captions' column with --caption-column."
            )
            return
        note = f"{'tags' if columns.holds_tags else 'captions'} from column {columns.caption!r}"
        other = match_column((name for name in names if name != columns.caption), CAPTION_COLUMNS)
        self.notes.append(note + (f", not {other!r} (--caption-column chooses)" if other else ""))

    def pairs_of(self, row: int, record: Record) -> list[Pair]:
        columns = self.columns
        try:
            image = self.image_name(row, record)
            own_id = as_id(cell(record, columns.id))
            image_id = as_id(cell(record, columns.image_id))
            split = as_id(cell(record, columns.split))
            value = cell(record, columns.caption)
            if columns.holds_tags:
                tags = _as_tags(value)
                return [Pair(row, image, ", ".join(tags), 0, own_id, image_id, split, tags)]
            if not isinstance(value, list):
                return [Pair(row, image, as_text(value), 0, own_id, image_id, split)]
            # Beside a list of captions, the record's id names the image and not one pair.
            return [
                Pair(row, image, as_text(item), slot, _sentence_id(item), image_id or own_id, split)
                for slot, item in enumerate(value or [""])
            ]
        except (TypeError, UnicodeDecodeError) as error:
            raise InputError(
                f"{self.where(row)}: {error}. Correct it, or choose with --image-column and --caption-column."
            ) from error

    def image_name(self, row: int, record: Record) -> str:
        value = cell(record, self.columns.image)
        return as_text(value.get("path", value) if isinstance(value, dict) else value).strip()

    def read_cell(self, value: Any) -> bytes | ImageFault:
        """An image cell holds bytes, a path, or Hugging Face's `{bytes, path}`."""
        if isinstance(value, dict):
            value = value.get("bytes") or value.get("path")
        if isinstance(value, bytes):
            return oversize_fault(len(value)) or value
        return self.read_file(as_text(value))

    def relocated(self, record: Record, edits: Edits) -> Record:
        """The cells that must change for the copy to find this record's image."""
        key = key_in(record, self.columns.image)
        value = record.get(key)
        if isinstance(value, dict) and value.get("path") and not value.get("bytes"):
            return {key: {**value, "path": edits.relocate(value["path"])}}
        return {key: edits.relocate(value.strip())} if isinstance(value, str) else {}

    def edited(self, records: Iterable[tuple[int, Record]], edits: Edits) -> Iterator[Record]:
        for row, record in records:
            if slots := edits.of_row(row):
                yield {**record, **self.relocated(record, edits), **self.recaptioned(record, slots)}

    def recaptioned(self, record: Record, slots: Slots) -> Record:
        key = key_in(record, self.columns.caption or "caption")
        value = record.get(key)
        if isinstance(value, list) and value and not self.columns.holds_tags:
            return {key: [_with_text(value[slot], text) for slot, text in slots.items()]}
        if (text := slots[0]) is None:
            return {}
        if self.columns.holds_tags and not isinstance(value, str):
            return {key: [tag for tag in text.split(", ") if tag]}
        return {key: [text] if isinstance(value, list) else _with_text(value, text)}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value.strip():
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


def as_text(value: Any) -> str:
    """A cell as text. A sentence may be an object that holds its text, as in the Karpathy split."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bytes):  # some writers do not mark a Parquet column as text
        return value.decode()
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, dict) and (key := match_column(value, _TEXT_KEYS)):
        return as_text(value[key])
    raise TypeError(f"expected text, found a value of type {type(value).__name__}")


def as_id(value: Any) -> str | None:
    """One empty cell turns a spreadsheet's whole numbers into floats, so `7.0` is `7`."""
    if type(value) is int:
        return str(value)
    text = "" if value is None or value != value else str(value).strip()
    return (text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text) or None


def _sentence_id(item: Any) -> str | None:
    return as_id(item.get("sentid", item.get("id"))) if isinstance(item, dict) else None


def _as_tags(value: Any) -> list[str]:
    items = value if isinstance(value, list) else as_text(value).split(",")
    return [tag for item in items if (tag := as_text(item).strip())]


def _with_text(item: Any, text: str | None) -> Any:
    if text is None:
        return item
    if not isinstance(item, dict):
        return text
    changed = {**item, match_column(item, _TEXT_KEYS) or "raw": text}
    if "tokens" in item:  # training code reads these and not the sentence
        changed["tokens"] = "".join(c for c in text.lower() if c.isalnum() or c.isspace()).split()
    return changed
