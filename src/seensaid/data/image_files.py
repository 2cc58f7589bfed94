"""Files that a dataset names by path: where they lie, and their bytes."""

from __future__ import annotations

import errno
import os
import re
import stat
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from seensaid.base.errors import InputError, StorageError
from seensaid.base.storage import AnyPath, children, copy_file, parse_path
from seensaid.data.images import AccessFault, ImageFault
from seensaid.data.limits import MAX_IMAGE_BYTES

# The commonest first, since a name without one is tried with each.
IMAGE_EXTENSIONS = (
    *(".jpg", ".png", ".jpeg", ".webp", ".avif", ".jxl", ".heic", ".heif", ".hif", ".jfif", ".jpe"),
    *(".gif", ".bmp", ".tif", ".tiff", ".apng", ".jp2", ".ppm", ".pgm"),
)

_OTHER_MEDIA = (".mp4", ".webm", ".mkv", ".mov", ".avi", ".m4v", ".wav", ".mp3", ".flac", ".ogg", ".m4a")

_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_READ_URL = re.compile(r"(s3|gs|gcs|hf|memory|file)://.", re.IGNORECASE)
_ABSOLUTE = re.compile(r"[/\\]|[a-z]:[/\\]", re.IGNORECASE)
_MAX_FOLDERS_TRIED = 200
_REMOTE_NAMES_TRIED = 3


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_EXTENSIONS)


def is_video_or_sound(name: object) -> bool:
    return isinstance(name, str) and name[-5:].lower().endswith(_OTHER_MEDIA)


def is_url(name: str) -> bool:
    return _URL.match(name) is not None


def is_web_address(name: str) -> bool:
    """A table's links to other people's servers are never followed. Those into a bucket are."""
    return is_url(name) and not _READ_URL.match(name)


def is_relative(name: str) -> bool:
    """On any system: a table written on Windows may be read elsewhere."""
    return bool(name) and not _ABSOLUTE.match(name) and not is_url(name)


def composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def joined(root: AnyPath, name: str) -> AnyPath:
    if _READ_URL.match(name):
        return parse_path(name)
    return root / name if is_relative(name) else Path(name)


def is_file(path: AnyPath) -> bool:
    # Path.is_file raises on a name that is too long.
    return os.path.isfile(path) if isinstance(path, Path) else path.is_file()  # noqa: PTH113


def is_folder(path: AnyPath) -> bool:
    return os.path.isdir(path) if isinstance(path, Path) else path.is_dir()  # noqa: PTH112


def copy_if_file(original: AnyPath, copy: AnyPath) -> None:
    if not isinstance(original, Path) or is_file(original):  # a link may lead nowhere
        copy_file(original, copy)


def stored_name(root: AnyPath, name: str) -> str | None:
    """`name` as the disk spells it, if there is such a file.

    Windows separates folders with backslashes, and a Mac stores `é` as two characters.
    """
    if not name or is_web_address(name):
        return None
    forward = name.replace("\\", "/")
    for spelling in dict.fromkeys((name, *_unicode_forms(forward))):
        if is_file(joined(root, spelling)):
            return spelling
    if forward.isascii() or "/" not in forward or is_url(name):
        return None
    found = ""
    *folders, last = forward.split("/")  # a folder and its files may come from different systems
    for folder in folders:
        forms = (f"{found}{form}/" for form in _unicode_forms(folder))
        found = next((form for form in forms if is_folder(joined(root, form))), f"{found}{folder}/")
    return next((found + form for form in _unicode_forms(last) if is_file(joined(root, found + form))), None)


def stored_image_name(root: AnyPath, name: str) -> str | None:
    """As `stored_name`, but the extension may be left out, as in kohya's metadata."""
    if (found := stored_name(root, name)) or not name or is_image_name(name) or is_web_address(name):
        return found
    endings = (*IMAGE_EXTENSIONS, *map(str.upper, IMAGE_EXTENSIONS))
    return next(filter(None, (stored_name(root, name + ending) for ending in endings)), None)


def _unicode_forms(name: str) -> list[str]:
    return list(dict.fromkeys((name, composed(name), unicodedata.normalize("NFD", name))))


def read_image_file(root: AnyPath, name: str) -> bytes | ImageFault:
    if not name:
        return ImageFault.missing("the row names no image")
    if is_web_address(name):
        return ImageFault.unchecked("only a URL is given; fetch it with img2dataset")
    content = _read(joined(root, name))
    is_missing = isinstance(content, ImageFault) and content.issue == "missing_image"
    if is_missing and (found := stored_image_name(root, name)):
        return _read(joined(root, found))
    return content


def _read(path: AnyPath) -> bytes | ImageFault:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return ImageFault.unreadable(f"{path} is not a file")
        return oversize_fault(status.st_size) or path.read_bytes()
    except (InputError, StorageError):  # no fault of this image
        raise
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return ImageFault.missing(f"no file at {path}")
    except OSError as error:
        if error.errno in (errno.ENAMETOOLONG, errno.EINVAL, errno.ELOOP):
            return ImageFault.missing(f"no file at {path}")
        return AccessFault.unchecked(f"{path}: {error.strerror}")


def oversize_fault(size: int) -> ImageFault | None:
    if size <= MAX_IMAGE_BYTES:
        return None
    return ImageFault.unchecked(f"{size:,} bytes is over the limit of {MAX_IMAGE_BYTES:,}")


def find_image_root(table_folder: AnyPath, names: Sequence[str]) -> AnyPath | None:
    """The folder that holds these images, if the usual layouts leave no doubt.

    It is the table's own, one just inside it (Flickr's `Images`), the working folder (open_clip),
    or the one above. A COCO download keeps `val2017` beside `annotations`.
    """
    folder = table_folder.resolve()

    def holds_any(root: AnyPath) -> bool:
        tried = names if isinstance(root, Path) or root == folder else names[:_REMOTE_NAMES_TRIED]
        try:
            return any(stored_image_name(root, name) for name in tried)
        except PermissionError:  # a store's keys may open one folder and not the one above
            return False

    if holds_any(folder):
        return table_folder
    beside = folders_in(folder.parent) if folder.name.lower() == "annotations" else []
    for roots in (folders_in(folder), [Path.cwd()], [folder.parent], beside):
        if found := [root for root in roots if holds_any(root)]:
            return found[0] if len(found) == 1 else None
    return None


def folders_in(folder: AnyPath) -> list[AnyPath]:
    names, _ = children(folder)
    return [folder / name for name in sorted(names)[:_MAX_FOLDERS_TRIED] if not name.startswith(".")]
