"""Many requests to one model, with each answer kept on disk as it arrives."""

from __future__ import annotations

import hashlib
import re
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from multiprocessing.pool import AsyncResult, ThreadPool
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from PIL import Image

from seensaid.base.errors import InputError
from seensaid.base.progress import progress
from seensaid.data import ImageFault
from seensaid.vlm.model import INSTRUCTION, LONGEST_SIDE, VisionLanguageModel

FORMAT_VERSION = 1

Answer = TypeVar("Answer", float, str)


class Request(NamedTuple):
    image_key: bytes
    """A hash of the image's content."""
    picture: Callable[[], Image.Image]
    """Called only if an answer is not cached, and always in the caller's thread."""
    prompts: Sequence[str]


class CachedModel:
    def __init__(self, model: VisionLanguageModel, cache: Path) -> None:
        self.model = model
        label = re.sub(r"[^\w.-]", "_", re.split(r"[/\\]", model.name)[-1], flags=re.ASCII)[:80]
        digest = hashlib.sha256(f"{model.identity} {LONGEST_SIDE}".encode()).hexdigest()[:12]
        self._path: Path | None = cache / f"{label}-answers-{digest}" / "answers.sqlite"

    def ask(self, requests: Sequence[Request]) -> list[list[float | None]]:
        """For each request's questions, as `VisionLanguageModel.ask`."""
        return self._answers("Asking the verifier", INSTRUCTION, requests, self.model.ask)

    def write(self, requests: Sequence[Request], max_tokens: int) -> list[list[str | None]]:
        def write_each(image: Image.Image, prompts: Sequence[str]) -> list[str | None]:
            return [self.model.write(image, prompt, max_tokens) for prompt in prompts]

        return self._answers("Writing captions", f"{max_tokens} tokens", requests, write_each)

    @contextmanager
    def without_caching(self) -> Iterator[None]:
        path, self._path = self._path, None
        try:
            yield
        finally:
            self._path = path

    def _answers(
        self,
        label: str,
        task: str,
        requests: Sequence[Request],
        compute: Callable[[Image.Image, Sequence[str]], list[Answer | None]],
    ) -> list[list[Answer | None]]:
        """A missing answer is not kept, so the next run asks again."""

        def key(request: Request, prompt: str) -> bytes:
            return hashlib.sha256(request.image_key + f"{task}\0{prompt}".encode(errors="replace")).digest()[
                :16
            ]

        with self._database() as database:

            def stored(request: Request, prompt: str) -> Answer | None:
                row = database.execute(
                    "SELECT answer FROM answers WHERE key = ?", [key(request, prompt)]
                ).fetchone()
                return row and row[0]

            lacking = [
                request._replace(prompts=prompts)
                for request in requests
                if (
                    prompts := [
                        each for each in dict.fromkeys(request.prompts) if stored(request, each) is None
                    ]
                )
            ]
            with progress(label, len(lacking)) as advance:
                for request, answers in _in_parallel(
                    compute, _with_pictures(lacking), self.model.concurrency
                ):
                    rows = [
                        (key(request, prompt), each)
                        for prompt, each in zip(request.prompts, answers, strict=True)
                    ]
                    with database:
                        database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", rows)
                    advance(1)
            return [[stored(request, prompt) for prompt in request.prompts] for request in requests]

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path or ":memory:", timeout=60)) as database:
                version = database.execute("PRAGMA user_version").fetchone()[0]
                if version > FORMAT_VERSION:
                    raise InputError(
                        f"{self._path} was written by a newer seensaid. Upgrade, or pass --cache."
                    )
                if version == 0:
                    database.execute(
                        "CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, answer) WITHOUT ROWID"
                    )
                    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                yield database
        except sqlite3.OperationalError as error:  # A full disk, or a lock that is never given up.
            raise OSError(f"{self._path}: {error}") from error
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self._path} is damaged ({error}). Delete it.") from error


def _with_pictures(requests: Iterable[Request]) -> Iterator[tuple[Request, Image.Image]]:
    for request in requests:
        try:
            picture = request.picture().convert("RGB")
        except ImageFault:  # It has gone since it was encoded.
            continue
        picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        yield request, picture


def _in_parallel(
    compute: Callable[[Image.Image, Sequence[str]], Any],
    work: Iterable[tuple[Request, Image.Image]],
    threads: int,
) -> Iterator[tuple[Request, Any]]:
    """In order, with a bounded number of pictures in memory."""
    if threads == 1:
        yield from ((request, compute(picture, request.prompts)) for request, picture in work)
        return
    # Unlike an executor's, this pool's threads do not hold up the exit after Ctrl-C or an error.
    with ThreadPool(threads) as pool:
        running: deque[tuple[Request, AsyncResult[Any]]] = deque()
        for request, picture in work:
            running.append((request, pool.apply_async(compute, (picture, request.prompts))))
            if len(running) == 2 * threads:
                oldest, result = running.popleft()
                yield oldest, result.get()
        yield from ((request, result.get()) for request, result in running)
