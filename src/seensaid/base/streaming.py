"""A remote file that reads like a local one, a range of bytes at a time."""

from __future__ import annotations

import tempfile
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO

from fsspec import AbstractFileSystem
from fsspec.caching import ReadAheadCache
from fsspec.spec import AbstractBufferedFile

from seensaid.base.drivers import WEB, retrying

_FIRST_BLOCK = 2**17
_LARGEST_BLOCK = 2**24


class RemoteFile(AbstractBufferedFile):
    """The driver's own file, with retries and a check of each range's length."""

    def __init__(self, source: AbstractBufferedFile, url: str, reader: object) -> None:
        """`url` has no credentials. Files with one `reader` share what had to be downloaded."""
        self._source = source
        self._whole = partial(_downloaded, source.fs, source.path, url, reader)
        if (size := self._source.size) is None:
            self._source.close()
            self._source = self._download()
            size = self._source.seek(0, 2)
        super().__init__(None, url, size=size, cache_type="none")
        self.cache = _GrowingBlocks(_FIRST_BLOCK, self._fetch_range, size)

    def close(self) -> None:
        self._source.close()
        super().close()

    def _download(self) -> BinaryIO:
        return Path(self._whole().name, "file").open("rb")

    def _fetch_range(self, start: int, end: int) -> bytes:
        return retrying(lambda: self._read(start, end - start), self.path)

    def _read(self, start: int, length: int) -> bytes:
        try:
            self._source.seek(start)
            data = self._source.read(length)
        except ValueError:  # how fsspec says that a web server ignores ranges
            if not self.path.startswith(WEB):
                raise
            self._source = self._download()
            self._source.seek(start)
            data = self._source.read(length)
        if len(data) != length:
            raise ConnectionError(f"{len(data):,} of {length:,} bytes arrived")
        return data


class _GrowingBlocks(ReadAheadCache):
    """Blocks grow while reading moves forward, since no fixed size suits both a scan and a jump.

    Scanning 1 GiB takes 68 requests, against 5,369 in blocks of 128 KiB. One image of 50 kB costs 181 kB,
    against 5.3 MB in fsspec's usual blocks.
    """

    def _fetch(self, start: int, end: int) -> bytes:
        moves_on = self.start <= start <= self.end + len(self.cache)
        self.blocksize = min(max(4 * len(self.cache) * moves_on, _FIRST_BLOCK), _LARGEST_BLOCK)
        return super()._fetch(start, end)


@lru_cache(maxsize=2)
def _downloaded(
    driver: AbstractFileSystem, address: str, url: str, reader: object
) -> tempfile.TemporaryDirectory[str]:
    """The last two files from a server without ranges. fsspec's `simplecache` would keep every shard."""
    folder = tempfile.TemporaryDirectory(prefix="seensaid-")
    retrying(lambda: driver.get_file(address, str(Path(folder.name, "file"))), url)
    return folder
