"""Where the feature cache lies."""

from __future__ import annotations

import os
import re
from pathlib import Path

from platformdirs import user_cache_path

_OURS = re.compile(r".+-(int8|int8-static|b?float16|float32|answers)-[0-9a-f]{12}(-tuned-[0-9a-f]{12})?")


def cache_folder(cache: str | os.PathLike[str] | None) -> Path:
    return Path(cache or os.environ.get("SEENSAID_CACHE") or user_cache_path("seensaid"))


def cached_backbones(folder: Path) -> list[Path]:
    """The cache's own folders. Whatever else a user keeps beside them is not ours to count or remove."""
    return sorted(path for path in folder.glob("*") if path.is_dir() and _OURS.fullmatch(path.name))
