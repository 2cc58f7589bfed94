"""A JSON file of records: a list, a list under one key, or an object keyed by image."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from seensaid.base.errors import InputError
from seensaid.data.formats.columns import IMAGE_COLUMNS, list_columns, match_column
from seensaid.data.formats.records import Record, RecordSource
from seensaid.data.formats.source import Edits, Pair
from seensaid.data.formats.text import decode_text, open_for_writing, parse_json
from seensaid.data.image_files import is_image_name, is_url
from seensaid.data.limits import MAX_JSON_BYTES
from seensaid.data.options import ReadOptions


def load_document(path: Path) -> Any:
    fix = "Convert it to JSON Lines or Parquet, which are read a row at a time."
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_JSON_BYTES:,} bytes for JSON. {fix}")
    try:
        return parse_json(decode_text(path.read_bytes(), path), path)
    except MemoryError as error:
        raise InputError(f"{path} does not fit in memory. {fix}") from error


class JsonDocument(RecordSource):
    """A list of records, at the top or under one key."""

    format = "json"
    row_word = "record"
    extensions = (".json",)

    def __init__(self, path: Path, options: ReadOptions, document: Any) -> None:
        super().__init__(path, options)
        self.document = document

    def records(self) -> Iterator[tuple[int, Record]]:
        key = self._records_key()
        return self.numbered(self.document if key is None else self.document[key])

    def edited_document(self, edits: Edits) -> Any:
        key, records = self._records_key(), list(self.edited(self.records(), edits))
        return records if key is None else {**self.document, key: records}

    def pairs(self) -> Iterator[Pair]:
        yield from super().pairs()
        self.document = None  # far larger than the table made from it

    def whole_records(self) -> Iterator[Record]:
        self.document = load_document(self.path)
        for row, record in self.records():
            yield {**record, "(image)": self.image_name(row, record)}
        self.document = None

    def write(self, target: Path, edits: Edits) -> None:
        self.document = load_document(self.path)
        copy, self.document = self.edited_document(edits), None
        with open_for_writing(target) as file:
            file.write(json.dumps(copy, ensure_ascii=False) + "\n")

    def numbered(self, records: Any) -> Iterator[tuple[int, Record]]:
        if not isinstance(records, list):
            raise InputError(f"{self.label} holds no list of records. Give a file of images and captions.")
        for number, record in enumerate(records, 1):
            if not isinstance(record, dict):
                raise InputError(
                    f"{self.where(number)} is not a JSON object. "
                    'Write each record like {"image": "a.jpg", "caption": "A dog."}.'
                )
            yield number, record

    def _records_key(self) -> str | None:
        if not isinstance(self.document, dict):
            return None
        lists = {key: value for key, value in self.document.items() if isinstance(value, list)}
        keys = [key for key, value in lists.items() if value and isinstance(value[0], dict)] or list(lists)
        if len(keys) > 1:
            wanted = [self.options.image_column] if self.options.image_column else IMAGE_COLUMNS
            keys = [key for key in keys if any(_has(item, wanted) for item in lists[key][:1])]
        if len(keys) != 1:
            raise InputError(
                f"{self.label}: cannot tell which of the keys {list_columns(self.document)} lists the pairs. "
                'Save one list of records like {"image": "a.jpg", "caption": "A dog."}.'
            )
        return keys[0]


class JsonByImage(JsonDocument):
    """`{"a.jpg": "A dog."}`. A value may also be a list of captions or, as kohya writes it, a record."""

    _KEY = "(key)"

    @staticmethod
    def recognises(document: Any) -> bool:
        return isinstance(document, dict) and any(is_image_name(key) or is_url(key) for key in document)

    def choose_columns(self, names: list[str], where: str) -> None:
        self.options = replace(self.options, image_column=self._KEY)
        super().choose_columns(names, where)
        if others := self._others():
            self.notes.append(f"keys left out for naming no file: {list_columns(others)}")

    def records(self) -> Iterator[tuple[int, Record]]:
        others = self._others()
        for number, (name, value) in enumerate(self.document.items(), 1):
            if name not in others:
                yield number, {self._KEY: name, **(value if isinstance(value, dict) else {"caption": value})}

    def edited_document(self, edits: Edits) -> Any:
        others = self._others()
        plain = not any(isinstance(value, dict) for key, value in self.document.items() if key not in others)
        records = map(dict, self.edited(self.records(), edits))
        return others | {record.pop(self._KEY): record["caption"] if plain else record for record in records}

    def _others(self) -> dict[str, Any]:
        """Such as a version or a remark."""
        return {key: value for key, value in self.document.items() if "." not in key and "/" not in key}


def _has(item: Any, columns: Any) -> bool:
    return isinstance(item, dict) and match_column(item, columns) is not None
