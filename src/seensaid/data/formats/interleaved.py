"""A record with a list of images, or with placeholders for them in its text, as Data-Juicer writes it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count, pairwise
from typing import NamedTuple

from seensaid.data.formats.cells import Record, as_text, with_text
from seensaid.data.formats.columns import cell, key_in
from seensaid.data.formats.placeholders import END_OF_CHUNK, IMAGE, around_placeholders, without_placeholders
from seensaid.data.formats.source import Slots
from seensaid.data.formats.structures import Captioned, Part, Structure


class _Chunk(NamedTuple):
    text: str
    images: range


class Interleaved(Structure):
    """Each image is one pair, with its own item of a list of captions or its own chunk of the text."""

    def parts(self, record: Record) -> list[Part]:
        if self.columns.holds_tags:
            (shared,) = Captioned(self.columns).parts(record)
            return [shared._replace(slot=image, image=image) for image in range(len(self.images(record)))]
        chunks = self._chunks(record)
        return [Part(image, image, without_placeholders(c.text)) for c in chunks for image in c.images]

    def edited(self, record: Record, slots: Slots) -> list[Record]:
        """Images that shared a caption and no longer do go into records of their own."""
        old = {part.slot: part.caption for part in self.parts(record)}
        new = {image: None if text == old[image] else text for image, text in slots.items()}
        chunks = [_Chunk("", range(len(old)))] if self.columns.holds_tags else self._chunks(record)
        records: dict[int, dict[int, str | None]] = {}
        for chunk in chunks:
            kept = [image for image in chunk.images if image in new]
            texts = list(dict.fromkeys(new[image] for image in kept))
            for image in kept:
                records.setdefault(texts.index(new[image]), {})[image] = new[image]
        return [
            self.without_images(self._recaptioned(record, chunks, kept), old.keys() - kept.keys())
            for kept in records.values()
        ]

    def _recaptioned(self, record: Record, chunks: list[_Chunk], kept: Slots) -> Record:
        if self.columns.holds_tags:
            return Captioned(self.columns).edited(record, {0: next(iter(kept.values()))})[0]
        key = key_in(record, self.columns.caption or "caption")
        value = record.get(key)
        texts = {
            place: _rewritten(chunk, kept)
            for place, chunk in enumerate(chunks)
            if not chunk.images or not kept.keys().isdisjoint(chunk.images)
        }
        if isinstance(value, list) and value:
            return {**record, key: [with_text(value[place], text) for place, text in texts.items()]}
        text = "".join(texts.values())
        if isinstance(value, list):
            return {**record, key: [text] if text else []}
        return record if text == as_text(value) else {**record, key: with_text(value, text)}

    def _chunks(self, record: Record) -> list[_Chunk]:
        images, value = len(self.images(record)), cell(record, self.columns.caption)
        if isinstance(value, list) and len(value) > 1 and images:
            if len(value) != images:
                raise TypeError(f"its {images} images cannot be paired with its {len(value)} captions")
            return [_Chunk(as_text(item), range(n, n + 1)) for n, item in enumerate(value)]
        text = as_text(next(iter(value), "") if isinstance(value, list) else value)
        if isinstance(value, list) or len(IMAGE.findall(text)) != images:
            return [_Chunk(text, range(images))]
        chunks, first = [], 0
        for piece in _pieces(text):
            chunks.append(_Chunk(piece, range(first, first := first + len(IMAGE.findall(piece)))))
        return chunks


def _pieces(text: str) -> Iterator[str]:
    """Cut after each end of a chunk, and between images that each have words of their own."""
    for start, end in pairwise([0, *(token.end() for token in END_OF_CHUNK.finditer(text)), len(text)]):
        chunk = text[start:end]
        tokens = list(IMAGE.finditer(chunk))
        worded = [bool(without_placeholders(between).strip()) for between in IMAGE.split(chunk)]
        cuts = []
        if all(worded[1:]):
            cuts = [token.start() for token in tokens[1:]]
        elif all(worded[:-1]):
            cuts = [token.end() for token in tokens[:-1]]
        yield from (chunk[a:b] for a, b in pairwise([0, *cuts, len(chunk)]))


def _rewritten(chunk: _Chunk, kept: Slots) -> str:
    text, places = chunk.text, count(chunk.images.start)

    def if_kept(token: re.Match[str]) -> str:
        return token[0] if next(places) in kept else ""

    if len(IMAGE.findall(text)) == len(chunk.images):
        text = IMAGE.sub(if_kept, text)
    caption = next((kept[image] for image in chunk.images if image in kept), None)
    return text if caption is None else around_placeholders(text, caption)
