"""A process that runs one step after another, and is replaced when one fails.

After a device-side assertion, every later CUDA call in that process fails too. A crash or a hang would
likewise take the remaining steps with it.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any


class StepError(Exception):
    pass


class Worker:
    def __init__(self) -> None:
        self._process: multiprocessing.process.BaseProcess | None = None

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def call(self, function: Callable[..., Any], *arguments: Any, seconds: float) -> Any:
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, other_end = context.Pipe()
            self._process = context.Process(target=_serve, args=(other_end,))
            self._process.start()
            other_end.close()
        try:
            self._pipe.send((function, arguments))
            value, error = self._pipe.recv() if self._pipe.poll(seconds) else (None, "It ran out of time.")
        except (EOFError, ConnectionError):
            self._process.join()
            value, error = None, f"Its process ended with exit code {self._process.exitcode}."
        if error:
            self._stop()
            raise StepError(error)
        return value

    def _stop(self) -> None:
        if self._process is not None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()  # It may not have made its group yet.
            self._process.join()
            self._process = None


def _serve(pipe: Connection) -> None:
    os.setpgrp()  # So that the commands that it starts are stopped with it.
    while True:
        function, arguments = pipe.recv()
        try:
            pipe.send((function(*arguments), None))
        except (Exception, SystemExit):
            pipe.send((None, traceback.format_exc()))
