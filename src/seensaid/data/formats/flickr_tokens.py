"""Flickr8k's and Flickr30k's token files: `name.jpg#0`, a tab, and the caption."""

from __future__ import annotations

from posixpath import basename

from seensaid.data.formats.cells import Record
from seensaid.data.formats.delimited import Delimited
from seensaid.data.formats.source import Pair
from seensaid.data.formats.table_shape import CAPTION_NUMBER, TableShape, names_an_image
from seensaid.data.image_files import is_url


class FlickrTokens(Delimited):
    format = "flickr tokens"

    @staticmethod
    def recognises(shape: TableShape) -> bool:
        cells = map(str.strip, shape.sample[0] if shape.sample else [])
        return any(
            CAPTION_NUMBER.search(cell) and names_an_image(cell) and not is_url(cell) for cell in cells
        )

    def full_name(self, name: str, record: Record) -> str:
        return CAPTION_NUMBER.sub("", name)

    def pairs_of(self, row: int, record: Record) -> list[Pair]:
        token = basename(record[self.columns.image].strip())
        return [pair._replace(id=token) for pair in super().pairs_of(row, record)]
