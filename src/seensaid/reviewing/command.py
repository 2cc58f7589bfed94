"""The `clean` command that the page offers, quoted for a POSIX shell."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from seensaid.base.storage import AnyPath, Url, as_path
from seensaid.data import ReadArguments
from seensaid.findings.decisions import DECISIONS_FILE

_PATTERN = re.compile(r"[*?\[{]")


class Command(TypedDict):
    """The page joins the parts that apply, and fills in `DECISIONS`, `CUT` and `FLAGS`."""

    start: str
    decisions: str
    cut: str
    drop: str
    end: str


def clean_command(source: Mapping[str, Any], folder: AnyPath, decisions: Path | None) -> Command:
    """`source` is how the dataset was read. With no `decisions`, they are in a file that was downloaded."""
    is_implied = decisions == (folder / DECISIONS_FILE).resolve()  # clean looks there by itself
    path, folder = source.get("path"), folder.absolute()
    options = {
        name: str(source[name]) for name in ReadArguments.__annotations__ if source.get(name) is not None
    }
    if not isinstance(path, str):
        # Only Python can give a data frame or a list of files.
        keywords = "".join(f", {name}={value!r}" for name, value in options.items())
        file = "Path.home() / 'Downloads/DECISIONS'" if decisions is None else repr(str(decisions.absolute()))
        data, out = ("data", "clean.parquet") if path is None else (repr(path), "clean")
        return Command(
            start=f"seensaid.clean({data}, findings={str(folder)!r}, out={out!r}{keywords}",
            decisions="" if is_implied else f", decisions={file}",
            cut=", min_match=CUT",
            drop=", drop='FLAGS'",
            end=", overwrite=True)",
        )
    words = ["seensaid", "clean", path, "--findings", str(folder), "--out", str(_copy_of(as_path(path)))]
    words += [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    file = "~/Downloads/DECISIONS" if decisions is None else shlex.quote(str(decisions.absolute()))
    return Command(
        start=shlex.join(words),
        decisions="" if is_implied else f" --decisions {file}",
        cut=" --min-match CUT",
        drop=" --drop FLAGS",
        end=" --overwrite",
    )


def _copy_of(path: AnyPath) -> Path:
    """Beside the dataset, and never inside its folder. That of a remote one goes in the working folder."""
    if isinstance(path, Url):
        return Path("clean" if _PATTERN.search(str(path)) else f"clean-{path.name}")
    if path.is_file():
        name, dot, extensions = path.name.partition(".")
        return path.with_name(f"{name}-clean{dot}{extensions}")
    folder = next(each for each in (path, *path.parents) if each.is_dir() or not _PATTERN.search(str(each)))
    return folder.parent / f"{folder.name}-clean"
