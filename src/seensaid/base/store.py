"""The filesystem behind every URL: its own driver, with retries, and errors that hold no credential."""

from __future__ import annotations

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from fsspec.spec import AbstractBufferedFile

from seensaid.base import hub
from seensaid.base.drivers import WEB, driver, retrying
from seensaid.base.streaming import RemoteFile

Info = dict[str, Any]


@dataclass(frozen=True)
class Credentials:
    """They are never shown, and all are equal: a file is the same file whoever opens it."""

    user_info: str = field(default="", compare=False, repr=False)
    query: str = field(default="", compare=False, repr=False)


class Store(AbstractFileSystem):
    """The drivers' own `exists`, `isfile` and `isdir` answer False to a 403 or an outage. These raise."""

    cachable = False

    def __init__(self, scheme: str, credentials: Credentials) -> None:
        super().__init__()
        self.scheme, self.credentials = scheme, credentials
        self._reader = object()

    @property
    def driver(self) -> AbstractFileSystem:
        return driver(self.scheme, self.credentials.user_info)

    def url(self, path: str) -> str:
        return path if self.scheme in WEB else f"{self.scheme}://{path}"

    def address(self, path: str) -> str:
        """What the driver is given. On the web it holds the credentials, so it is never shown."""
        if self.scheme not in WEB:
            return self.url(path)
        user, query = self.credentials.user_info, self.credentials.query
        return path.replace("://", f"://{user}{user and '@'}", 1) + f"{query and '?'}{query}"

    def call(self, path: str, action: Callable[[AbstractFileSystem, str], Any]) -> Any:
        """`action` takes a driver and the path's address there."""
        if local := hub.local_scratch(self.url(path)):
            return action(LocalFileSystem(auto_mkdir=True), local.as_posix())
        return retrying(lambda: action(self.driver, self.address(path)), self.url(path))

    def info(self, path: str) -> Info:
        found = self.call(path, lambda fs, at: fs.info(at))
        return {**found, "size": found["size"] or 0, "mode": None}

    def exists(self, path: str) -> bool:
        return self._type(path) is not None

    def isfile(self, path: str) -> bool:
        return self._type(path) == "file"

    def isdir(self, path: str) -> bool:
        return self.scheme not in WEB and self._type(path) == "directory"

    def children(self, path: str) -> dict[str, Info]:
        """By name."""
        return self._listing(path, lambda fs, at: _inside(at, fs.ls(at, detail=True, **self._fresh)))

    def files(self, path: str) -> dict[str, Info]:
        """By relative name, at any depth. Consoles mark a folder by a key that ends in `/`."""

        def find(fs: AbstractFileSystem, at: str) -> dict[str, Info]:
            found = fs.find(at, detail=True, **self._fresh)
            return _inside(at, [info for key, info in found.items() if not key.endswith("/")])

        return self._listing(path, find)

    def glob(self, path: str) -> list[str]:
        return list(self._listing(path, lambda fs, at: fs.glob(at, detail=True, **self._fresh)))

    def _open(self, path: str, mode: str, **_: object) -> io.BufferedReader:
        if mode != "rb":
            raise ValueError("a remote file is written through atomic()")
        if local := hub.local_scratch(self.url(path)):
            return local.open("rb")

        def open_source(fs: AbstractFileSystem, at: str) -> AbstractBufferedFile:
            # With the size from an old listing, a file that has grown would end early, in silence.
            size = {"size": fs.info(at, **self._fresh)["size"]} if self._fresh else {}
            return fs.open(at, "rb", cache_type="none", **size)

        return io.BufferedReader(RemoteFile(self.call(path, open_source), self.url(path), self._reader))

    @property
    def _fresh(self) -> dict[str, bool]:
        return {"refresh": True} if self.scheme == "hf" else {}

    def _type(self, path: str) -> str | None:
        try:
            return self.info(path)["type"]
        except FileNotFoundError:
            return None

    def _listing(self, path: str, action: Callable[[AbstractFileSystem, str], Any]) -> dict[str, Info]:
        """Empty on the web, where a folder's page is no reliable list of its files."""
        try:
            return {} if self.scheme in WEB else self.call(path, action)
        except FileNotFoundError:
            return {}


def _inside(folder: str, listed: list[Info]) -> dict[str, Info]:
    """A listing repeats the folder, but not always as it was typed, so parts are counted."""
    depth = folder.split("://", 1)[-1].strip("/").count("/") + 1
    found = {"/".join(info["name"].strip("/").split("/")[depth:]): info for info in listed}
    return {name: info for name, info in found.items() if name}
