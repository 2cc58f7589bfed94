"""Images that a dataset names by path: where they lie, and their bytes."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Sequence
from pathlib import Path

from seensaid.data.images import ImageFault
from seensaid.data.limits import MAX_IMAGE_BYTES

IMAGE_EXTENSIONS = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif")

_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_MAX_FOLDERS_TRIED = 200


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_EXTENSIONS)


def is_url(name: str) -> bool:
    return _URL.match(name) is not None


def is_relative(name: str) -> bool:
    return bool(name) and not name.startswith("/") and not is_url(name)


def image_path(root: Path, name: str) -> Path:
    """Tables written on Windows separate folders with backslashes."""
    if "\\" in name and not is_file(root / name):
        name = name.replace("\\", "/")
    return root / name


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises on a name that is too long)


def read_image_file(root: Path, name: str) -> bytes | ImageFault:
    if not name:
        return ImageFault.missing("the row names no image")
    if is_url(name):
        return ImageFault.missing("only a URL is given; fetch it with img2dataset")
    path = image_path(root, name)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return ImageFault.unreadable(f"{path} is not a file")
        return oversize_fault(status.st_size) or path.read_bytes()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return ImageFault.missing(f"no file at {path}")
    except OSError as error:
        return ImageFault.unreadable(f"{path}: {error.strerror}")


def oversize_fault(size: int) -> ImageFault | None:
    if size <= MAX_IMAGE_BYTES:
        return None
    return ImageFault.unreadable(f"{size:,} bytes is over the limit of {MAX_IMAGE_BYTES:,}")


def find_image_root(table_folder: Path, names: Sequence[str]) -> Path | None:
    """The folder that holds these images, if the usual layouts leave no doubt.

    It is the table's own, one just inside it (Flickr's `Images`), the working folder (open_clip),
    or the one above. A COCO download keeps `val2017` beside `annotations`.
    """
    folder = table_folder.resolve()

    def holds_any(root: Path) -> bool:
        return any(is_file(image_path(root, name)) for name in names)

    if holds_any(folder):
        return table_folder
    beside = _folders_in(folder.parent) if folder.name.lower() == "annotations" else []
    for roots in (_folders_in(folder), [Path.cwd()], [folder.parent], beside):
        if found := [root for root in roots if holds_any(root)]:
            return found[0] if len(found) == 1 else None
    return None


def _folders_in(folder: Path) -> list[Path]:
    _, names, _ = next(os.walk(folder), ("", [], []))
    return [folder / name for name in sorted(names)[:_MAX_FOLDERS_TRIED] if not name.startswith(".")]
