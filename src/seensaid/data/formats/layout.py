"""Finds the files that make up what the user gave: one file, a folder, shards or loose images."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.data.formats import image_folder
from seensaid.data.formats.in_memory import InMemory
from seensaid.data.formats.paths import expand_pattern, list_folder
from seensaid.data.formats.registry import OPENERS, open_file
from seensaid.data.formats.source import Source, some_of
from seensaid.data.image_files import is_image_name, is_url
from seensaid.data.options import ReadOptions

_METADATA_FILES = ("metadata.jsonl", "metadata.csv", "metadata.parquet")
_SHARD_EXTENSIONS = (".tar", ".parquet")


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The sources that make up one dataset, in order."""

    label: str
    format: str
    sources: Sequence[Source]
    folder: Path | None = None
    """The folder that holds them, if the dataset is more than one file. A copy is then a folder too."""
    pattern: str | None = None
    """The glob or range that chose them, if it was not the whole folder."""
    owns_images: bool = False
    """Whether a copy must hold the image files, and not point back at them."""

    def prefix(self, source: Source) -> str:
        """What tells one source's image names from those of a source in another sub-folder."""
        if self.folder is None or self.folder in (source.path, source.path.parent):
            return ""
        return source.path.parent.relative_to(self.folder).as_posix() + "/"


def open_layout(data: Any, options: ReadOptions) -> Layout:
    if isinstance(data, str | os.PathLike):
        return _open_path(os.fspath(data), options)
    if isinstance(data, Sequence) and data and all(isinstance(item, str | os.PathLike) for item in data):
        return _open_paths(data, options)
    source = InMemory(data, options)
    return Layout(label=source.label, format=source.format, sources=[source])


def _open_path(text: str, options: ReadOptions) -> Layout:
    if is_url(text):
        raise InputError(f"{text} is a URL, and seensaid downloads no data. Fetch it and give its path.")
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    if not text:
        raise InputError("The dataset's path is empty. Give a file or a folder.")
    if path.is_dir():
        return _open_folder(text, path, options)
    if path.exists() and not is_image_name(path.name):
        source = open_file(path, options)
        return Layout(label=text, format=source.format, sources=[source])
    files = expand_pattern(str(path))
    return replace(_open_files(text, files, options), pattern=str(path.resolve()))


def _open_paths(paths: Sequence[StrPath], options: ReadOptions) -> Layout:
    if len(paths) == 1:
        return _open_path(os.fspath(paths[0]), options)
    files: list[Path] = []
    for path in map(Path, paths):
        # A missing image is reported with the results, like any other bad image.
        named_image = is_image_name(path.name) and not re.search(r"[*?{]", str(path))
        files += [path] if named_image else expand_pattern(str(path))
    return _open_files(some_of(paths), files, options)


def _open_files(label: str, paths: Sequence[Path], options: ReadOptions) -> Layout:
    files = [file for p in paths for file in ([p / n for n in list_folder(p)] if p.is_dir() else [p])]
    shards = [file for file in files if file.suffix.lower() == ".tar"]
    if not shards and (images := [file for file in files if is_image_name(file.name)]):
        source = image_folder.from_files(images, options)
        return Layout(label=label, format=source.format, sources=[source])
    if not files:
        raise InputError(f"{label} holds no files. Check the path.")
    files = [Path(os.path.normpath(file.absolute())) for file in shards or files]
    folder = Path(os.path.commonpath([file.parent for file in files]))
    return _open_shards(label, folder, [file.relative_to(folder).as_posix() for file in files], options)


def _open_folder(label: str, folder: Path, options: ReadOptions) -> Layout:
    names = list_folder(folder)
    if metadata := [name for name in names if name.rpartition("/")[2].lower() in _METADATA_FILES]:
        if len({name.rpartition("/")[0] for name in metadata}) < len(metadata):
            raise InputError(
                f"{label} has two metadata files in one folder: {some_of(metadata)}. Give one of them."
            )
        layout = _open_shards(label, folder, metadata, options)
        return replace(layout, format="hugging face folder", owns_images=True)
    in_split, image_options = _choose_split(names, options, lambda name: name.lower().split("/")[:-1])
    images = image_folder.from_listing(folder, in_split, image_options)
    for extension in _SHARD_EXTENSIONS:
        shards = [name for name in names if name.lower().endswith(extension)]
        if len(shards) > images.captioned:
            return _open_shards(label, folder, shards, options)
    tables = [name for name in names if Path(name).suffix.lower() in OPENERS and name.count("/") < 2]
    advice = f"If the captions are in one of {some_of(tables)}, give that file." if tables else ""
    if not any(map(is_image_name, in_split)):
        raise InputError(f"{label} holds no images, tars or Parquet files. {advice or 'Check the path.'}")
    images.captions_hint = f"{images.captions_hint} {advice}".strip()
    return Layout(label=label, format=images.format, sources=[images], folder=folder)


def _open_shards(label: str, folder: Path, names: Sequence[str], options: ReadOptions) -> Layout:
    names, options = _choose_split(names, options, lambda name: re.findall("[a-z]+", name.lower()))
    sources = [open_file(folder / name, options) for name in names]
    sources[0].notes.append(f"files read: {some_of(names, limit=6)}")
    formats = " and ".join(dict.fromkeys(source.format for source in sources))
    return Layout(label=label, format=formats, sources=sources, folder=folder)


def _choose_split(
    names: Sequence[str], options: ReadOptions, words_of: Callable[[str], Iterable[str]]
) -> tuple[Sequence[str], ReadOptions]:
    """The files named for the split. If none is, the split is left to be found in a column."""
    splits = options.splits
    chosen = [name for name in names if splits.intersection(words_of(name))] if splits else []
    return (chosen, replace(options, split=None)) if chosen else (names, options)
