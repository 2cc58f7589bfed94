"""Which column holds what."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from seensaid.base.errors import InputError
from seensaid.data.formats.source import some_of
from seensaid.data.options import ReadOptions

# Best first. A local file beats a URL, and a sentence beats a list of tags.
IMAGE_COLUMNS = (
    *("image", "file_name", "filepath", "image_path", "image_file", "image_filename"),
    *("image_name", "img", "img_path", "path", "file", "jpg", "png", "webp", "image_bytes", "photo"),
    *("url", "image_url", "img_url", "coco_url", "image_id"),
)
TAG_COLUMNS = ("tags", "keywords", "tag_string")
CAPTION_COLUMNS = (
    *("caption", "captions", "text", "texts", "txt", "sentence", "sentences", "comment", "prompt"),
    *("title", "description", "alt_text", "alt", *TAG_COLUMNS),
)
LIST_COLUMNS = ("captions", "texts", "sentences", *TAG_COLUMNS)
ID_COLUMNS = ("id", "caption_id", "pair_id", "uid", "key")
IMAGE_ID_COLUMNS = ("image_id", "img_id")


@dataclass(frozen=True, kw_only=True)
class Columns:
    image: str
    caption: str | None = None
    id: str | None = None
    image_id: str | None = None
    split: str | None = None

    @cached_property
    def holds_tags(self) -> bool:
        return self.caption is not None and match_column([self.caption], TAG_COLUMNS) is not None


def find_columns(names: Sequence[str], options: ReadOptions, where: str) -> Columns:
    def find(role: str, named: str | None, usual: Sequence[str]) -> str | None:
        if named in names and names.count(named) == 1:
            return named
        found = match_column(names, [named] if named else usual)
        if found is None and named:
            raise InputError(
                f"{where} has no column {named!r}, only {list_columns(names)}. "
                f"Give one of them to --{role}-column."
            )
        if found is not None and names.count(found) > 1:
            raise InputError(f"{where} has more than one column {found!r}. Rename all but one.")
        return found

    image = find("image", options.image_column, IMAGE_COLUMNS)
    if image is None:
        raise InputError(
            f"{where} has no column of images among {list_columns(names)}. Name it with --image-column."
        )
    return Columns(
        image=image,
        caption=find("caption", options.caption_column, CAPTION_COLUMNS),
        id=match_column(names, ID_COLUMNS),
        image_id=match_column(names, IMAGE_ID_COLUMNS),
        split=match_column(names, ["split"]),
    )


def match_column(names: Iterable[str], wanted: Iterable[str]) -> str | None:
    """The first of `wanted` that is among `names`, whatever its letter case and spacing."""
    by_key: dict[str, str] = {}
    for name in names:
        by_key.setdefault(_key(name), name)
    return next((by_key[key] for key in map(_key, wanted) if key in by_key), None)


def key_in(record: Mapping[str, Any], column: str) -> str:
    """The column as this record spells it: files joined from several sources mix `caption` and `Captions`."""
    if column in record:
        return column
    return match_column(record, (column, f"{column}s", column.removesuffix("s"))) or column


def cell(record: Mapping[str, Any], column: str | None) -> Any:
    if column is None:
        return None
    return record[column] if column in record else record.get(key_in(record, column))


def list_columns(names: Iterable[str]) -> str:
    return some_of(map(repr, names), limit=20) or "none"


@lru_cache(maxsize=1024)
def _key(name: object) -> str:
    return re.sub(r"[\s_-]", "", str(name)).lower()
