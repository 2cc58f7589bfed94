"""JSON Lines: one record on each line."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from seensaid.base.errors import InputError
from seensaid.data.formats.records import Record, RecordSource
from seensaid.data.formats.source import Edits
from seensaid.data.formats.text import open_for_writing, parse_json, read_lines


class JsonLines(RecordSource):
    format = "jsonl"
    row_word = "line"
    extensions = (".jsonl", ".ndjson")

    def records(self) -> Iterator[tuple[int, Record]]:
        for number, line in enumerate(read_lines(self.path), 1):
            # Joining files leaves their byte order marks at the start of lines.
            if text := line.lstrip("\ufeff").strip():
                record = parse_json(text, self.where(number))
                if not isinstance(record, dict):
                    raise InputError(
                        f"{self.where(number)} is not a JSON object. "
                        'Write each line like {"image": "a.jpg", "caption": "A dog."}.'
                    )
                yield number, record

    def write(self, target: Path, edits: Edits) -> None:
        write_records(target, self.edited(self.records(), edits))


def write_records(target: Path, records: Iterable[Record]) -> None:
    with open_for_writing(target) as file:
        file.writelines(json.dumps(record, ensure_ascii=False, default=str) + "\n" for record in records)
