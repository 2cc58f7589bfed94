"""Writing to a Hugging Face repository, where each change is a commit and commits are rationed.

An output is built on this machine, and goes up whole in one commit.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any

from seensaid.base.cache import cache_folder
from seensaid.base.drivers import hub_driver, retrying

SCRATCH = ".partial-"
"""Starts the name of a file or folder that is being written."""

_open_commit: ContextVar[Commit] = ContextVar("commit")


def is_repository(url: str) -> bool:
    return url.startswith("hf://") and not url.startswith("hf://buckets/")


def is_whole_repository(url: str) -> bool:
    has_kind = url.startswith(("hf://datasets/", "hf://models/", "hf://spaces/"))
    return is_repository(url) and url.count("/") <= 3 + has_kind


def local_scratch(url: str) -> Path | None:
    """Where a repository's scratch file or folder really lies. None for any other URL."""
    folder, is_scratch, name = url.partition(f"/{SCRATCH}")
    if not (is_scratch and is_repository(url)):
        return None
    return (
        cache_folder(None) / "uploads" / hashlib.sha256(folder.encode()).hexdigest()[:16] / (SCRATCH + name)
    )


class Commit(ExitStack):
    """Its callbacks run after the upload, which needs the local files until then."""

    def __init__(self) -> None:
        super().__init__()
        self._changes: dict[tuple[Any, str, str, str], dict[str, Path | None]] = defaultdict(dict)

    def replace(self, driver: Any, url: str, content: Path | None) -> None:
        """Put a local file or folder in place of whatever is at `url`. None deletes that."""
        place = retrying(lambda: driver.resolve_path(url), url)
        changes = self._changes[driver, place.repo_type, place.repo_id, place.revision]
        for old in retrying(lambda: driver.find(url, refresh=True), url):
            changes[driver.resolve_path(old).path_in_repo] = None
        if content is not None:
            for file in filter(Path.is_file, (content, *content.rglob("*"))):
                changes[place.path_in_repo + file.as_posix().removeprefix(content.as_posix())] = file

    def send(self) -> None:
        for (driver, kind, name, revision), changes in self._changes.items():
            if changes:
                retrying(partial(_send, driver, kind, name, revision, changes), f"hf://{kind}s/{name}")
                hub_driver.cache_clear()


@contextmanager
def one_commit() -> Iterator[Commit]:
    """What the block writes to a repository is sent when the outermost such block succeeds."""
    if commit := _open_commit.get(None):
        yield commit
        return
    with Commit() as commit:
        commit.callback(_open_commit.reset, _open_commit.set(commit))
        yield commit
        commit.send()


def _send(driver: Any, kind: str, name: str, revision: str, changes: dict[str, Path | None]) -> None:
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    operations: list[Any] = [CommitOperationDelete(path, False) for path in changes if not changes[path]]
    operations += [CommitOperationAdd(path, file) for path, file in changes.items() if file]
    HfApi(driver.endpoint, driver.token).create_commit(
        name, operations, commit_message="Write with seensaid", repo_type=kind, revision=revision
    )
