"""CSV, TSV and their kin, with or without a header. Every cell is text, exactly as written."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from seensaid.base.errors import InputError
from seensaid.data.formats.columns import list_columns
from seensaid.data.formats.records import Record, RecordSource
from seensaid.data.formats.source import Edits, some_of
from seensaid.data.formats.table_shape import SEPARATORS, TableShape, filled, names_an_image
from seensaid.data.formats.text import open_for_writing, read_lines
from seensaid.data.options import ReadOptions


class Delimited(RecordSource):
    format = "csv"
    row_word = "line"
    extensions = (".csv", ".tsv", ".txt", ".token")

    def __init__(self, path: Path, options: ReadOptions, shape: TableShape) -> None:
        super().__init__(path, options)
        self.shape = shape
        if shape.separator == "\t" and self.format == "csv":
            self.format = "tsv"
        width = max(map(len, shape.sample), default=0)
        self._names = [str(n + 1) for n in range(width)] if shape.header is None else shape.header
        # Blank and repeated names still need a key each, to reach the copy.
        self._keys = [n if n not in self._names[:i] else f"{n}\0{i}" for i, n in enumerate(self._names)]

    def column_names(self) -> list[str]:
        shape = self.shape
        self.notes.append(f"separated by {SEPARATORS[shape.separator]}")
        if shape.title_lines:
            self.notes.append(f"the table starts on line {shape.title_lines + 1}")
        if shape.header is None:
            self.notes.append("no header, so the columns are numbered from 1")
            self.options = self._with_columns_by_content()
        if not self._names and any(line.strip() for line in read_lines(self.path)):
            raise InputError(
                f"{self.label} has no header that names a column of images, and no image names or URLs. "
                "Give a table like 'image,caption'."
            )
        return self._names

    def choose_columns(self, names: list[str], where: str) -> None:
        super().choose_columns(names, f"{where} (separated by {SEPARATORS[self.shape.separator]})")

    def records(self) -> Iterator[tuple[int, Record]]:
        width, header = len(self._keys), self.shape.header
        short_lines = []
        for line, cells in self._rows(self.quoted):
            if not "".join(cells).strip() or [cell.strip("\ufeff ") for cell in cells] == header:
                continue
            if len(cells) > width and filled(cells[width:]):
                raise InputError(
                    f"{self.where(line)} has {len(cells)} cells, but the table has {width} columns. "
                    f"Put double quotes around any caption that holds {SEPARATORS[self.shape.separator]}."
                )
            if self.shape.padded:
                cells = [cell.strip() for cell in cells]
            if self._is_remark(line, cells):
                continue
            if len(cells) < width:
                short_lines.append(line)
                cells += [""] * (width - len(cells))
            yield line, dict(zip(self._keys, cells, strict=False))
        if short_lines:
            self.notes.append(f"lines whose last cells are missing: {some_of(short_lines)}")

    def write(self, target: Path, edits: Edits) -> None:
        records = self.edited(self.records(), edits)
        rows = ([record[key] for key in self._keys] for record in records)
        with open_for_writing(target) as file:
            plain, quoting = (
                csv.writer(file, delimiter=self.shape.separator, lineterminator="\n", quoting=style)
                for style in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
            )
            for cells in chain([self.shape.header] if self.shape.header else [], rows):
                # The csv module leaves these bare, and they would not read back.
                fragile = any("\r" in cell or cell.startswith(" ") for cell in cells)
                (quoting if fragile else plain).writerow(cells)

    @cached_property
    def quoted(self) -> bool:
        """Whether quote marks enclose cells. Tabs need no quoting, so there they may be plain text."""
        if self.shape.separator in ",;":
            return True
        try:
            for _ in self._rows(quoted=True):
                pass
        except _BadQuotes:
            self.notes.append("quote marks are read as part of the text")
            return False
        return True

    def _rows(self, quoted: bool) -> Iterator[tuple[int, list[str]]]:
        above = self.shape.title_lines + (self.shape.header is not None)
        reader = csv.reader(
            islice(read_lines(self.path), above, None),
            delimiter=self.shape.separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=self.shape.padded,
            strict=True,
        )
        line = above + 1
        try:
            for cells in reader:
                if above + reader.line_num > line and any(map(self._holds_a_row, cells)):
                    raise csv.Error("a quote runs on into the next row")
                yield line, cells
                line = above + reader.line_num + 1
        except csv.Error as error:
            raise _BadQuotes(
                f"{self.where(line)} cannot be read ({error}). "
                "Close any open quote, double the quote marks inside a cell, and shorten huge cells."
            ) from error

    def _holds_a_row(self, cell: str) -> bool:
        pieces = re.split(f"[\r\n{self.shape.separator}]", cell)
        spans_cells = self.shape.separator in cell and re.search("[\r\n]", cell) is not None
        return spans_cells and any(map(names_an_image, pieces))

    def _is_remark(self, line: int, cells: list[str]) -> bool:
        """A lone cell that names no image is a comment, or else a footer or half a caption."""
        if "".join(cells[1:]).strip() or len(self._keys) == 1 or names_an_image(cells[0]):
            return False
        if cells[0].startswith("#"):
            return True
        if len(cells) == 1 or (self.shape.sample and self._keys[0] == self.columns.image):
            raise InputError(
                f"{self.where(line)} holds only {cells[0][:60]!r}, which is not a row of the table. "
                "Remove it, or put double quotes around a caption that spans lines."
            )
        return False

    def _with_columns_by_content(self) -> ReadOptions:
        sample = [dict(zip(self._names, map(str.strip, cells), strict=False)) for cells in self.shape.sample]
        values = {name: [row[name] for row in sample if row.get(name)] for name in self._names}
        images = [
            name for name in self._names if 2 * sum(map(names_an_image, values[name])) > len(values[name])
        ]
        others = [name for name in self._names if name not in images and values[name]]
        texts = [
            name for name in others if not all(re.fullmatch(r"[-\d.,]+", v) for v in values[name])
        ] or others
        if len(texts) > 1 and not self.options.caption_column:
            raise InputError(
                f"{self.label} has no header, and any of the columns {list_columns(texts)} could hold the "
                "captions. Give the number to --caption-column."
            )
        return replace(
            self.options,
            image_column=self.options.image_column or next(iter(images), None),
            caption_column=self.options.caption_column or next(iter(texts), None),
        )


class _BadQuotes(InputError):
    pass
