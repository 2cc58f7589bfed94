"""The Karpathy split's `dataset_coco.json`, and its Flickr twins: images that hold their `sentences`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from posixpath import basename, dirname, join
from typing import Any

from seensaid.data.formats.cells import Record, as_text
from seensaid.data.formats.columns import cell, key_in, match_column
from seensaid.data.formats.json_document import JsonDocument
from seensaid.data.formats.source import Edits


class Karpathy(JsonDocument):
    format = "karpathy"
    row_word = "image"

    @staticmethod
    def recognises(document: Any) -> bool:
        images = cell(document, "images") if isinstance(document, dict) else None
        first = images[0] if isinstance(images, list) and images else None
        return isinstance(first, dict) and all(match_column(first, [k]) for k in ("sentences", "filename"))

    def choose_columns(self, names: list[str], where: str) -> None:
        self.options = replace(self.options, image_column=self.options.image_column or "filename")
        super().choose_columns(names, where)
        # COCO's own id is the one that results files and object labels use.
        self.columns = replace(self.columns, image_id=match_column(names, ("cocoid", "imgid")))

    def records(self) -> Iterator[tuple[int, Record]]:
        return self.numbered(cell(self.document, "images"))

    def full_name(self, name: str, record: Record) -> str:
        return join(as_text(cell(record, "filepath")), super().full_name(name, record))

    def relocated(self, record: Record, edits: Edits) -> Record:
        name = self.relocated_image(self.image_names(0, record)[0], edits)
        record, image_key = self.with_links_relocated(record, edits), key_in(record, self.columns.image)
        if cell(record, "filepath") is None:
            return {**record, image_key: name}
        return {**record, key_in(record, "filepath"): dirname(name), image_key: basename(name)}

    def edited_document(self, edits: Edits) -> Any:
        images = [dict(image) for _, image in self.edited(self.records(), edits)]
        for image in images:
            if "sentids" in image:
                image["sentids"] = [sentence.get("sentid") for sentence in cell(image, "sentences")]
        return {**self.document, key_in(self.document, "images"): images}
