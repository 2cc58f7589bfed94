"""Where the cache lies."""

from __future__ import annotations

import os
from pathlib import Path

from platformdirs import user_cache_path

from seensaid.base.files import StrPath


def cache_folder(cache: StrPath | None) -> Path:
    return Path(cache or os.environ.get("SEENSAID_CACHE") or user_cache_path("seensaid"))
