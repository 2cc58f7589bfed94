"""Listing and clearing the feature cache."""

from __future__ import annotations

import shutil
from typing import TypedDict

from seensaid.base.cache import cache_folder, cached_backbones
from seensaid.base.files import StrPath


class CacheEntry(TypedDict):
    path: str
    bytes: int


def cache(*, clear: bool = False, cache: StrPath | None = None) -> list[CacheEntry]:
    """The `path` and `bytes` of each backbone's cached features. With `clear`, these are then removed."""
    entries = []
    for folder in cached_backbones(cache_folder(cache)):
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        entries.append(CacheEntry(path=str(folder), bytes=size))
        if clear:
            shutil.rmtree(folder)
    return entries
