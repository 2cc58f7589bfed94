"""Flickr8k's and Flickr30k's token files: `name.jpg#0`, a tab, and the caption."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path
from posixpath import basename

from seensaid.data.formats.delimited import Delimited
from seensaid.data.formats.records import Record
from seensaid.data.formats.source import Edits, Pair
from seensaid.data.formats.table_shape import CAPTION_NUMBER, TableShape
from seensaid.data.formats.text import open_for_writing
from seensaid.data.image_files import is_url


class FlickrTokens(Delimited):
    format = "flickr tokens"

    @staticmethod
    def recognises(shape: TableShape) -> bool:
        name = shape.sample[0][0].strip() if shape.sample else ""
        return CAPTION_NUMBER.search(name) is not None and not is_url(name)

    @cached_property
    def quoted(self) -> bool:
        """The format has no quoting, unless it has been through a spreadsheet."""
        return not self._is_original and super().quoted

    def image_name(self, row: int, record: Record) -> str:
        return CAPTION_NUMBER.sub("", super().image_name(row, record))

    def pairs_of(self, row: int, record: Record) -> list[Pair]:
        token = basename(super().image_name(row, record))
        return [pair._replace(id=token) for pair in super().pairs_of(row, record)]

    def write(self, target: Path, edits: Edits) -> None:
        if not self._is_original:
            super().write(target, edits)
            return
        with open_for_writing(target) as file:
            for record in self.edited(self.records(), edits):
                file.write("\t".join(re.sub("[\t\r\n]", " ", cell) for cell in record.values()) + "\n")

    @property
    def _is_original(self) -> bool:
        return self.shape.separator == "\t" and self.shape.header is None and not self.shape.starts_quoted
