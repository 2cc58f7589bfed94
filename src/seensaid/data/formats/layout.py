"""Finds the files that make up what the user gave: one file, a folder, shards or loose images."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import basename, dirname, splitext
from typing import Any

from seensaid.base.errors import InputError
from seensaid.base.files import Location
from seensaid.base.storage import AnyPath, as_path, is_location, relative_name
from seensaid.data.formats import image_folder, saved_dataset
from seensaid.data.formats.columns import METADATA_FILES
from seensaid.data.formats.compression import format_suffix
from seensaid.data.formats.dataset_card import Config, choose_config
from seensaid.data.formats.in_memory import InMemory
from seensaid.data.formats.paths import common_folder, expand_pattern, is_pattern, list_folder, normalised
from seensaid.data.formats.registry import OPENERS, open_file
from seensaid.data.formats.source import Source, some_of
from seensaid.data.image_files import is_folder, is_image_name
from seensaid.data.options import ReadOptions
from seensaid.data.split_names import SPLIT_NAMES, splits_of_shards


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The sources that make up one dataset, in order."""

    label: str
    format: str
    sources: Sequence[Source]
    folder: AnyPath | None = None
    """The folder that holds them, if the dataset is more than one file. A copy is then a folder too."""
    pattern: str | None = None
    """The glob or range that chose them, if it was not the whole folder."""
    owns_images: bool = False
    """Whether a copy must hold the image files, and not point back at them."""
    other_files: Sequence[str] = ()
    """What else the folder holds, such as a README."""
    config: Config | None = None

    def prefix(self, source: Source) -> str:
        """What tells one source's image names from those of a source in another sub-folder."""
        if self.folder is None or self.folder in (source.path, source.path.parent):
            return ""
        return relative_name(source.path.parent, self.folder) + "/"


@dataclass(frozen=True, kw_only=True)
class ShardSet:
    """Files that were listed, and not yet opened."""

    label: str
    folder: AnyPath
    names: Sequence[str]
    options: ReadOptions
    pattern: str | None = None
    owns_images: bool = False
    other_files: Sequence[str] = ()
    paths: Mapping[str, AnyPath] = field(default_factory=dict)
    """By name, where they were given one by one: each URL may have a signature of its own."""
    splits: Mapping[str, str] = field(default_factory=dict)
    """By name, for the files that hold one split."""
    config: Config | None = None

    def path_of(self, name: str) -> AnyPath:
        return self.paths.get(name) or self.folder / name

    def only(self, name: str) -> ShardSet:
        splits = {name: self.splits[name]} if name in self.splits else {}
        return replace(
            self, names=[name], other_files=(), paths={name: self.path_of(name)}, splits=splits, config=None
        )

    def open(self) -> Layout:
        sources = [open_file(self.path_of(name), self.options) for name in self.names]
        for name, source in zip(self.names, sources, strict=True):
            source.split = self.splits.get(name)
        sources[0].notes.append(f"files read: {some_of(self.names, limit=6)}")
        formats = " and ".join(dict.fromkeys(source.format for source in sources))
        return Layout(
            label=self.label,
            format="hugging face folder" if self.owns_images else formats,
            sources=sources,
            folder=self.folder,
            pattern=self.pattern,
            owns_images=self.owns_images,
            other_files=self.other_files,
            config=self.config,
        )


def open_layout(data: Any, options: ReadOptions) -> Layout:
    found = find_layout(data, options)
    return found.open() if isinstance(found, ShardSet) else found


def find_layout(data: Any, options: ReadOptions) -> Layout | ShardSet:
    if is_location(data):
        return _find_path(data, options)
    if isinstance(data, Sequence) and data and all(map(is_location, data)):
        return _find_paths(data, options)
    source = InMemory(data, options)
    return Layout(label=source.label, format=source.format, sources=[source])


def _label(given: Location) -> str:
    path = as_path(given)
    return str(given if isinstance(path, Path) and isinstance(given, str) else path)


def _find_path(given: Location, options: ReadOptions) -> Layout | ShardSet:
    path, label = as_path(given), _label(given)
    if not label:
        raise InputError("The dataset's path is empty. Give a file or a folder.")
    if isinstance(path, Path) or not is_pattern(path):
        if is_folder(path):
            return _find_in_folder(label, path, options)
        if path.exists() and not is_image_name(path.name):
            source = open_file(path, options)
            return Layout(label=label, format=source.format, sources=[source])
    return replace(_find_files(label, expand_pattern(path), options), pattern=str(path.resolve()))


def _find_paths(given: Sequence[Location], options: ReadOptions) -> Layout | ShardSet:
    if len(given) == 1:
        return _find_path(given[0], options)
    files: list[AnyPath] = []
    for path in map(as_path, given):
        # A missing image is reported with the results, like any other bad image.
        files += [path] if is_image_name(path.name) and not is_pattern(path) else expand_pattern(path)
    return _find_files(some_of(map(_label, given)), files, options)


def _find_files(label: str, paths: Sequence[AnyPath], options: ReadOptions) -> Layout | ShardSet:
    files: list[AnyPath] = []
    for path in paths:
        may_be_folder = isinstance(path, Path) or not path.suffix  # asking a store costs a request
        files += [path / name for name in list_folder(path)] if may_be_folder and is_folder(path) else [path]
    shards = [file for file in files if format_suffix(file.name) == ".tar"]
    if not shards and (images := [file for file in files if is_image_name(file.name)]):
        source = image_folder.from_files(images, options)
        return Layout(label=label, format=source.format, sources=[source])
    if not files:
        raise InputError(f"{label} holds no files. Check the path.")
    files = list(map(normalised, shards or files))
    folder = common_folder(files)
    by_name = {relative_name(file, folder): file for file in files}
    names, options = _choose_split(list(by_name), options, _words_in)
    return ShardSet(
        label=label,
        folder=folder,
        names=names,
        options=options,
        paths=by_name,
        splits=splits_of_shards(names),
    )


def _find_in_folder(label: str, folder: AnyPath, options: ReadOptions) -> Layout | ShardSet:
    names = list_folder(folder)
    if (config := choose_config(folder, names, options.config)) is None:
        return _find_among(label, folder, names, options)
    names = [name for name in names if name not in config.foreign_files]
    # The card's own names for its splits come before those of files and folders.
    if named := {name for name, split in config.files.items() if (split or "").lower() in options.splits}:
        names = [name for name in names if name in named or name not in config.files]
        options = replace(options, split=None)
    listed = [name for name in names if name in config.files]
    tables = [name for name in listed if format_suffix(name) in OPENERS and format_suffix(name) != ".txt"]
    found: Layout | ShardSet
    if tables and not any(is_image_name(name) or basename(name).lower() in METADATA_FILES for name in listed):
        found = _shards_in(label, folder, _shards_among(tables, 0) or tables, names, options)
    else:
        found = _find_among(label, folder, names, options)
    if isinstance(found, ShardSet):
        splits = {name: split for name in found.names if (split := config.files.get(name))}
        found = replace(found, splits={**found.splits, **splits})
    return replace(found, config=config)


def _find_among(label: str, folder: AnyPath, names: Sequence[str], options: ReadOptions) -> Layout | ShardSet:
    if metadata := [name for name in names if basename(name).lower() in METADATA_FILES]:
        if len(set(map(dirname, metadata))) < len(metadata):
            raise InputError(
                f"{label} has two metadata files in one folder: {some_of(metadata)}. Give one of them."
            )
        return _shards_in(label, folder, metadata, names, options, owns_images=True)
    if saved := saved_dataset.data_files(folder, names):
        found = _shards_in(label, folder, saved, names, options)
        return replace(found, splits={**found.splits, **saved_dataset.splits_of(saved, names)})
    in_split, image_options = _choose_split(names, options, lambda name: name.lower().split("/")[:-1])
    at_top = (
        [name for name in names if "/" not in name and not is_image_name(name)]
        if in_split is not names
        else []
    )
    images = image_folder.ImageFolder(folder, image_options, in_split)
    if shards := _shards_among(names, images.captioned):
        return _shards_in(label, folder, shards, names, options)
    tables = [n for n in (*images.unowned, *at_top) if format_suffix(n) in OPENERS and n.count("/") < 2]
    tables.sort(key=lambda name: (name.count("/"), name.endswith(".txt")))
    advice = f"If the captions are in one of {some_of(tables)}, give that file." if tables else ""
    if not any(map(is_image_name, in_split)):
        raise InputError(f"{label} holds no images, tars or Parquet files. {advice or 'Check the path.'}")
    images.captions_hint = f"{images.captions_hint} {advice}".strip()
    if advice and not images.captioned:
        images.cautions.append(f"no captions were found. {advice}")
    other_files = [*at_top, *images.unowned]
    return Layout(label=label, format=images.format, sources=[images], folder=folder, other_files=other_files)


def _shards_among(names: Sequence[str], captioned_images: int) -> list[str]:
    """Those of one format, unless they look like a backup or an index of what else is there."""
    by_format = defaultdict(list)
    for name in names:
        by_format["image" if is_image_name(name) else format_suffix(name)].append(name)
    plain = {name for name in by_format[".tar"] if name.lower().endswith(".tar")}
    tars = [
        name for name in by_format[".tar"] if splitext(name)[0] not in plain
    ]  # as `gunzip -k` leaves them
    if not plain and len(tars) < max(len(by_format["image"]), len(by_format[".parquet"])):
        tars = []
    arrow = [] if by_format["image"] else by_format[".arrow"]
    return next((each for each in (tars, by_format[".parquet"], arrow) if len(each) > captioned_images), [])


def _shards_in(
    label: str,
    folder: AnyPath,
    shards: Sequence[str],
    names: Sequence[str],
    options: ReadOptions,
    *,
    owns_images: bool = False,
) -> ShardSet:
    chosen, options = _choose_split(shards, options, _words_in)
    read, every = set(map(dirname, chosen)), set(shards)
    if owns_images:
        unread = tuple(f"{each}/" for each in set(map(dirname, shards)) - read)
        others = [name for name in names if name not in every and not name.startswith(unread)]
    else:  # a copy points back at any image files
        beside = (name for name in names if dirname(name) in read or "/" not in name)
        others = [name for name in beside if name not in every and not is_image_name(name)]
    return ShardSet(
        label=label,
        folder=folder,
        names=chosen,
        options=options,
        owns_images=owns_images,
        other_files=others,
        splits=splits_of_shards(chosen),
    )


def _words_in(name: str) -> list[str]:
    return re.findall("[a-z]+", name.lower())


def _choose_split(
    names: Sequence[str], options: ReadOptions, words_of: Callable[[str], Iterable[str]]
) -> tuple[Sequence[str], ReadOptions]:
    """The files named for the split. If none is, the split is left to be found in a column."""
    if not options.splits:
        return names, options
    present = {word for name in names for word in words_of(name)}
    wanted: set[str] = set()
    for split in (options.split or "").split(","):
        # `eval` stands for `test` only where there is no `test`.
        exact = replace(options, split=split).splits & present
        wanted |= exact or set(SPLIT_NAMES.get(split.strip().lower(), ()))
    chosen = [name for name in names if not wanted.isdisjoint(words_of(name))]
    return (chosen, replace(options, split=None)) if chosen else (names, options)
