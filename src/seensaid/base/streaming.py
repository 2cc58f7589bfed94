"""A remote file that reads like a local one, a range of bytes at a time."""

from __future__ import annotations

import io
import os
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from seensaid.base.drivers import WEB, retrying

if TYPE_CHECKING:
    from seensaid.base.storage import RemotePath

FIRST_BLOCK = 2**17
LARGEST_BLOCK = 2**24


class RangeReader(io.RawIOBase):
    """Blocks grow while reading moves forward, so a scan takes few requests and a jump takes few bytes."""

    def __init__(self, path: RemotePath) -> None:
        self._path = path
        self._download: BinaryIO | None = None
        self._file = retrying(lambda: path.filesystem.open(path.address, "rb", cache_type="none"), path)
        self._size = self._use_download() if self._file.size is None else self._file.size
        self._position = self._block_start = 0
        self._block = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._block_start < len(self._block):
            self._next_block(len(buffer))
        start = self._position - self._block_start
        data = memoryview(self._block)[start : start + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        for file in (getattr(self, "_file", None), self._download):
            if file is not None:
                file.close()
        super().close()

    def _next_block(self, wanted: int) -> None:
        skipped = self._position - self._block_start - len(self._block)
        ahead = 4 * len(self._block) if 0 <= skipped <= len(self._block) else 0
        length = min(max(FIRST_BLOCK, ahead, wanted), LARGEST_BLOCK, self._size - self._position)
        self._block = retrying(lambda: self._fetch(self._position, length), self._path)
        self._block_start = self._position

    def _fetch(self, start: int, length: int) -> bytes:
        file = self._download or self._file
        file.seek(start)
        try:
            data = file.read(length)
        except ValueError:  # how fsspec says that a web server ignores ranges
            if self._path.protocol not in WEB or self._download:
                raise
            self._use_download()
            return self._fetch(start, length)
        if len(data) != length:
            raise ConnectionError(f"{len(data):,} of {length:,} bytes arrived")
        return data

    def _use_download(self) -> int:
        file = Path(_downloaded(self._path, id(self._path)).name, "file")
        self._download = file.open("rb")
        return file.stat().st_size


@lru_cache(maxsize=2)
def _downloaded(path: RemotePath, identity: int) -> tempfile.TemporaryDirectory[str]:
    """The last two files from a server without ranges. `identity` makes a later read fetch its own."""
    folder = tempfile.TemporaryDirectory(prefix="seensaid-")
    retrying(lambda: path.filesystem.get_file(path.address, str(Path(folder.name, "file"))), path)
    return folder
