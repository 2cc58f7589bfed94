"""Tars and text files may be compressed. Reading goes by the content, and writing by the name."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from posixpath import splitext
from typing import IO, Any, NamedTuple

import pyarrow as pa

from seensaid.base.errors import InputError, StorageError
from seensaid.base.storage import AnyPath
from seensaid.data.limits import EXPANSION_WINDOW, MAX_EXPANSION

_BLOCK = 2**20


class _Codec(NamedTuple):
    magic: bytes
    reader: Callable[[Any], Any]
    writer: Callable[[Path], Any]


_CODECS = {
    ".gz": _Codec(rb"\x1f\x8b", gzip.open, lambda path: gzip.GzipFile(path, "wb", compresslevel=6, mtime=0)),
    ".bz2": _Codec(rb"BZh\d1AY&SY", bz2.open, lambda path: bz2.open(path, "wb")),  # noqa: SIM115
    ".xz": _Codec(rb"\xfd7zXZ\x00", lzma.open, lambda path: lzma.open(path, "wb")),  # noqa: SIM115
    ".zst": _Codec(
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd starts with a frame to skip
        lambda file: pa.CompressedInputStream(file, "zstd"),
        lambda path: pa.CompressedOutputStream(str(path), "zstd"),
    ),
    ".lz4": _Codec(
        rb"\x04\x22\x4d\x18",
        lambda file: pa.CompressedInputStream(file, "lz4"),
        lambda path: pa.CompressedOutputStream(str(path), "lz4"),
    ),
}
_CODECS |= {".gzip": _CODECS[".gz"], ".zstd": _CODECS[".zst"]}
_COMPRESSED_TARS = {".tgz": ".gz", ".tbz": ".bz2", ".tbz2": ".bz2", ".txz": ".xz", ".tzst": ".zst"}


def format_suffix(name: str) -> str:
    """The lower-case extension under any compression: `.tar` for `a.tar.gz` and `a.tgz`."""
    stem, suffix = splitext(name.lower())
    return ".tar" if suffix in _COMPRESSED_TARS else splitext(stem)[1] if suffix in _CODECS else suffix


def open_to_read(path: AnyPath) -> IO[bytes]:
    """The plain bytes, seekable from the start. In a compressed file, a step back starts again."""
    file = path.open("rb")
    head = file.read(10)
    file.seek(0)
    codec = next((codec for codec in _CODECS.values() if re.match(codec.magic, head)), None)
    if codec is None:
        return file
    return io.BufferedReader(_Decompressed(path, codec, file))


def is_compressed(file: IO[bytes]) -> bool:
    return isinstance(getattr(file, "raw", None), _Decompressed)


def open_to_write(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    codec = _CODECS.get(_COMPRESSED_TARS.get(suffix, suffix))
    return path.open("wb") if codec is None else codec.writer(path)


class _Decompressed(io.RawIOBase):
    """pyarrow's zstd and lz4 streams cannot seek, and no codec limits how far a file may expand."""

    def __init__(self, path: AnyPath, codec: _Codec, file: IO[bytes]) -> None:
        self._path, self._codec = path, codec
        self._file, self._stream, self._position = file, codec.reader(file), 0
        self._window_start = 0, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + (0, self._position)[whence]
        if target < self._position:
            self._close_files()
            self._file = self._path.open("rb")
            self._stream, self._position = self._codec.reader(self._file), 0
            self._window_start = 0, 0
        while self._position < target and self._read(min(_BLOCK, target - self._position)):
            pass
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._close_files()
        super().close()

    def _close_files(self) -> None:
        self._stream.close()
        self._file.close()

    def _read(self, size: int) -> bytes:
        try:
            data = self._stream.read(size)
        except StorageError:
            raise
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{self._path} cannot be decompressed ({error}). Download it again.") from error
        self._position += len(data)
        if self._position - self._window_start[0] >= EXPANSION_WINDOW:
            self._check_expansion()
        return data

    def _check_expansion(self) -> None:
        (plain, packed), self._window_start = self._window_start, (self._position, self._file.tell())
        if self._position - plain > MAX_EXPANSION * (self._file.tell() - packed):
            raise InputError(
                f"{self._path} is over the limit for a compressed file: it grows more than {MAX_EXPANSION} "
                "times as it is read. If that is right, decompress it first."
            )
