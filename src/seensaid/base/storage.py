"""Paths on this machine, in buckets and on the web, behind pathlib's methods."""

from __future__ import annotations

import copy
import os
import posixpath
import re
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path, PurePath
from typing import Any, TypeGuard, TypeVar
from urllib.parse import quote, unquote, urlsplit

from upath import UPath
from upath.core import DEFAULT_CHAIN_PARSER

from seensaid.base import hub
from seensaid.base.drivers import PROTOCOLS, WEB, hub_driver
from seensaid.base.errors import InputError
from seensaid.base.messages import USER_INFO
from seensaid.base.store import Credentials, Store

T = TypeVar("T")
R = TypeVar("R")

_URL = re.compile(f"(?P<protocol>[a-z][a-z0-9+]+)://(?P<user>{USER_INFO})?(?P<rest>.*)", re.I | re.S)
_LEGAL_IN_URL = "%/:@!$&'()*+,;=~[]?{}"
_REQUESTS_AT_ONCE = 16

_NO_CHAINS = copy.copy(DEFAULT_CHAIN_PARSER)
_NO_CHAINS.link = "\0"  # fsspec's `::` is legal in a file's name and in an IPv6 address


class Url(UPath):
    """A `UPath` on a `Store`. On the web its text is percent-encoded, and its name is not.

    The stock classes do not serve: those for the Hub cannot write, those for the web keep a password in
    their text and send a request to `resolve`, and `mkdir` in S3 makes a bucket.
    """

    __slots__ = ()
    fs: Store

    def __new__(cls, *_: Any, **__: Any) -> Url:
        return object.__new__(cls)

    def __init__(
        self, *segments: Any, credentials: Credentials, protocol: str | None = None, **_: Any
    ) -> None:
        super().__init__(*segments, protocol=protocol, chain_parser=_NO_CHAINS, credentials=credentials)

    @classmethod
    def _fs_factory(cls, urlpath: str, protocol: str, storage_options: Any) -> Store:
        return Store(protocol, storage_options["credentials"])

    def __truediv__(self, name: Any) -> Url:
        """A store does not follow `..`, and a name from a table is never taken for a URL."""
        name = name.as_posix() if isinstance(name, PurePath) else name
        store, _, path = str(self).partition("://")[2].partition("/")
        joined = posixpath.normpath(f"/{path}/{quote(name) if self.protocol in WEB else name}")
        return self.with_segments(f"{self.protocol}://{store}/{joined.lstrip('/')}".rstrip("/"))

    @property
    def name(self) -> str:
        return unquote(super().name) if self.protocol in WEB else super().name

    def iterdir(self) -> Iterator[Url]:
        return (self / name for name in self.fs.children(self.path))

    def read_bytes(self) -> bytes:
        """One request, where opening takes two."""
        return self.fs.call(self.path, lambda fs, at: fs.cat_file(at))

    def write_bytes(self, data: Any) -> int:
        self.fs.call(self.path, lambda fs, at: fs.pipe_file(at, data))
        return len(data)

    def mkdir(self, *_: Any, **__: Any) -> None:
        """A store has no folders apart from its files."""

    def unlink(self, missing_ok: bool = False) -> None:
        if missing_ok and not self.is_file():
            return
        if is_in_repository(self):
            with hub.one_commit() as commit:
                commit.replace(self.fs.driver, str(self), None)
        else:
            self.fs.call(self.path, lambda fs, at: fs.rm_file(at))


AnyPath = Path | Url


def is_location(value: object) -> TypeGuard[str | os.PathLike[str] | Url]:
    return isinstance(value, str | os.PathLike | Url)


def as_path(value: str | os.PathLike[str] | Url) -> AnyPath:
    """What a user gave, as a path. From here on, the Hub's files are seen as they are now."""
    path = value if isinstance(value, Url) else parse_path(os.fspath(value))
    if str(path).startswith("hf://"):
        hub_driver.cache_clear()
    return path


def parse_path(text: str) -> AnyPath:
    if not (url := _URL.fullmatch(text)):
        return Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    protocol, user, rest, query = url["protocol"].lower(), (url["user"] or "")[:-1], url["rest"], ""
    if protocol == "file":
        return Path(re.sub(r"^/(?=[A-Za-z]:)", "", unquote(urlsplit(text).path)))
    if protocol not in PROTOCOLS or not rest.strip("/"):
        raise InputError(f"{text} cannot be opened. Give a path, or an s3://, gs://, hf:// or https:// URL.")
    if protocol in WEB:
        rest, _, query = quote(rest.partition("#")[0], safe=_LEGAL_IN_URL).partition("?")
        user = quote(user, safe="%:")
    else:
        rest = re.sub(r"\?[^/]*=.*", "", rest)  # a lone question mark is a wildcard
    try:
        return Url(f"{protocol}://{rest.strip('/')}", credentials=Credentials(user, query))
    except ValueError as error:
        raise InputError(f"{text} is not a valid address ({error}). Check it.") from None


def on_disk(path: AnyPath) -> AnyPath:
    """The local file that stands for a scratch file of the Hub. Any other path as it is."""
    return hub.local_scratch(str(path)) or path


def is_in_repository(path: AnyPath) -> TypeGuard[Url]:
    """Whether writing it takes a commit."""
    return hub.is_repository(str(on_disk(path)))


def is_within(path: AnyPath, folder: AnyPath) -> bool:
    """Whether `path` is `folder` or lies in it, by their names alone."""
    if isinstance(path, Path) and isinstance(folder, Path):
        return path.is_relative_to(folder)
    return f"{path}/".startswith(f"{folder}/")  # UPath's own test takes 100 µs, and is asked of every image


def relative_name(path: AnyPath, folder: AnyPath) -> str:
    if isinstance(path, Path):
        return path.relative_to(str(folder)).as_posix()
    if not is_within(path, folder):
        raise ValueError(f"{path} is not inside {folder}")
    name = str(path).removeprefix(str(folder)).lstrip("/") or "."
    return unquote(name) if path.protocol in WEB else name


def children(folder: AnyPath) -> tuple[list[str], list[str]]:
    """The names of the folders and of the files directly in it. None if it is missing."""
    if isinstance(folder, Path):
        return next(os.walk(folder), ("", [], []))[1:]
    found = folder.fs.children(folder.path)
    files = [name for name, info in found.items() if info["type"] != "directory"]
    return sorted(found.keys() - files), files


def version(file: AnyPath) -> object:
    """Changes when the file does."""
    if isinstance(file, Path):
        return (status := file.stat()).st_size, status.st_mtime_ns
    return list(map(file.fs.info(file.path).get, ("size", "ETag", "etag", "blob_id")))


def copy_file(source: AnyPath, target: AnyPath) -> None:
    """Between any two places, a block at a time. The target's folder is made."""
    source, target = on_disk(source), on_disk(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    match source, target:
        case Path() as old, Path() as new:
            shutil.copyfile(old, new)
        case Path() as old, Url() as url:
            url.fs.call(url.path, lambda fs, at: fs.put_file(str(old), at))
        case Url() as url, Path() as new:
            url.fs.call(url.path, lambda fs, at: fs.get_file(at, str(new)))
        case Url() as url, Url() as other if url.fs.driver is other.fs.driver:
            url.fs.call(url.path, lambda fs, at: fs.cp_file(at, str(other)))
        case _:
            with tempfile.TemporaryDirectory(prefix="seensaid-") as folder:
                copy_file(source, Path(folder, "file"))
                copy_file(Path(folder, "file"), target)


def map_requests(action: Callable[[T], R], items: Iterable[T], *places: object) -> Iterator[R]:
    """A lazy `map`. If one of `places` is remote, several calls wait on the network at once.

    `Executor.map` would fetch every image ahead of its use: it has no `buffersize` before Python 3.14.
    """
    if not any(isinstance(place, Url) for place in places):
        yield from map(action, items)
        return
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        for item in items:
            pending.append(pool.submit(action, item))
            if len(pending) > _REQUESTS_AT_ONCE:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def for_each_request(action: Callable[[T], object], items: Iterable[T], *places: object) -> None:
    deque(map_requests(action, items, *places), maxlen=0)
