"""The time and memory of a whole Python process. Linux only, for the units of peak memory."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Run(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    """With the process's children."""
    megabytes: float
    """The peak of the largest process."""
    output: bytes

    def __str__(self) -> str:
        return f"{self.wall_seconds:7.2f} s wall {self.cpu_seconds:7.2f} s CPU {self.megabytes:5.0f} MB"


def measure(*arguments: str | Path) -> Run:
    started = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen([sys.executable, *arguments], stdout=output) as process:
            _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - started
        if status:
            sys.exit("A process failed; its message is above.")
        output.seek(0)
        return Run(wall_seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())
