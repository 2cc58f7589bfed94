"""Runs the Java programs that pycocoevalcap ships."""

from __future__ import annotations

import subprocess
from importlib.util import find_spec
from pathlib import Path

_SECONDS_TO_START = 300
_SECONDS_PER_IMAGE = 1


class NotComputedError(Exception):
    """A score's program could not run. The message is one line with the cause and the fix."""


def shipped_file(name: str) -> Path:
    """The path of a file inside pycocoevalcap. The package is not imported."""
    package = find_spec("pycocoevalcap")
    if package is None or not package.submodule_search_locations:
        raise NotComputedError("pycocoevalcap is not installed. Run: pip install 'seensaid[java-scores]'")
    return Path(next(iter(package.submodule_search_locations))) / name


def run_jar(jar: Path, arguments: list[str], *, heap: str, images: int, fix: str, stdin: str = "") -> str:
    """Return the program's standard output. `fix` is the advice to give if it fails."""
    command = ["java", f"-Xmx{heap}", "-Dfile.encoding=UTF-8", "-jar", str(jar), *arguments]
    limit = _SECONDS_TO_START + _SECONDS_PER_IMAGE * images
    try:
        done = subprocess.run(
            command, input=stdin, capture_output=True, encoding="utf-8", errors="replace", timeout=limit
        )
    except OSError as error:
        raise NotComputedError(f"java could not be started ({error.strerror}). {fix}") from error
    except subprocess.TimeoutExpired as error:
        raise NotComputedError(f"{jar.name} did not finish in {limit} seconds. {fix}") from error
    if done.returncode:
        # A stack trace's frames are indented, and its root cause comes last.
        messages = [line for line in (done.stdout + done.stderr).splitlines() if line[:1].strip()]
        cause = messages[-1] if messages else "no message"
        raise NotComputedError(f"{jar.name} exited with {done.returncode} ({cause}). {fix}")
    return done.stdout
