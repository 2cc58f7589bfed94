"""Loose image files, each with its caption in a side-car text file or with none."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from posixpath import splitext

import pyarrow as pa

from seensaid.base.errors import InputError
from seensaid.data.formats.source import Edits, Pair, Source, some_of
from seensaid.data.formats.text import decode_text
from seensaid.data.image_files import is_file, is_image_name
from seensaid.data.images import ImageFault
from seensaid.data.limits import MAX_TEXT_BYTES
from seensaid.data.options import ReadOptions

CAPTION_EXTENSIONS = (".txt", ".caption", ".cap", ".tags")


def caption_extensions(options: ReadOptions) -> Sequence[str]:
    named = options.caption_column
    return ["." + named.lower().lstrip(".")] if named else CAPTION_EXTENSIONS


class ImageFolder(Source):
    format = "image folder"

    def __init__(
        self, path: Path, options: ReadOptions, images: Sequence[str], others: Iterable[str], *, whole: bool
    ) -> None:
        """`images` and the `others` beside them are named relative to the folder `path`."""
        super().__init__(path, options)
        self.image_root = self._folder = path.resolve()
        self._is_whole_folder = whole
        extensions = caption_extensions(options)
        texts = {(stem, end.lower()): stem + end for stem, end in map(splitext, others)}
        side_cars = [
            next((texts[s, e] for e in extensions for s in (name, splitext(name)[0]) if (s, e) in texts), "")
            for name in images
        ]
        # As bytes, because a file's name need not be valid text.
        self._images = pa.array(map(os.fsencode, images), pa.large_binary())
        self._side_cars = pa.array(map(os.fsencode, side_cars), pa.large_binary())
        self.captioned = sum(map(bool, side_cars))
        self.captions_hint = (
            f"Put each caption in a file named like its image, ending in {' or '.join(extensions)}."
        )
        for end, count in Counter(splitext(name)[1].lower() for name in side_cars if name).items():
            self.notes.append(f"captions from {count:,} side-car files ending in {end}")
        stems = {stem for name in images for stem in (name, splitext(name)[0])}
        orphans = [name for (stem, end), name in texts.items() if end in extensions and stem not in stems]
        if whole and self.captioned and orphans:
            self.notes.append(f"text files with no image: {some_of(orphans)}")

    def pairs(self) -> Iterator[Pair]:
        for row in range(len(self._images)):
            yield Pair(row, self._images[row].as_py().decode(errors="replace"), self._caption(row))

    def files(self) -> Iterator[Path]:
        return (self._folder / self._image(row) for row in range(len(self._images)))

    def locate_images(self, sample_names: Sequence[str]) -> None:
        """They are where they were listed."""

    def read_images(self, wanted: Iterable[tuple[int, str]]) -> Iterator[bytes | ImageFault]:
        return (self.read_file(self._image(row)) for row, _ in wanted)

    def where(self, row: int) -> str:
        return str(self.path / (self._side_car(row) or self._image(row)))

    def write(self, target: Path, edits: Edits) -> None:
        target.mkdir(exist_ok=True)
        # A list of files may lie anywhere; what their paths share is left out of the copy.
        paths = [Path(os.path.normpath(self._folder / self._image(row))) for row in range(len(self._images))]
        base = (
            self._folder
            if self._is_whole_folder
            else Path(os.path.commonpath([path.parent for path in paths]))
        )
        stems = Counter(path.with_suffix("") for path in paths)
        for row, path in enumerate(paths):
            if not (slots := edits.of_row(row)) or not is_file(original := self._folder / self._image(row)):
                continue
            copy = target / path.relative_to(base)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, copy)
            side_car = self._side_car(row)
            if slots[0] is not None or side_car:
                # a.jpg and a.png cannot share a.txt once their captions may differ.
                stem = copy.stem if stems[path.with_suffix("")] == 1 else copy.name
                extension = splitext(side_car)[1] or caption_extensions(self.options)[0]
                caption = self._caption(row) if slots[0] is None else slots[0]
                copy.with_name(stem + extension).write_bytes(f"{caption}\n".encode())

    def _image(self, row: int) -> str:
        return os.fsdecode(self._images[row].as_py())

    def _side_car(self, row: int) -> str:
        return os.fsdecode(self._side_cars[row].as_py())

    def _caption(self, row: int) -> str:
        if not (name := self._side_car(row)):
            return ""
        with (self._folder / name).open("rb") as file:
            check_text_size(os.fstat(file.fileno()).st_size, self.where(row))
            return decode_text(file.read(), self.where(row)).strip()


def from_listing(folder: Path, names: Sequence[str], options: ReadOptions) -> ImageFolder:
    images = [name for name in names if is_image_name(name)]
    return ImageFolder(
        folder, options, images, (name for name in names if not is_image_name(name)), whole=True
    )


def from_files(files: Sequence[Path], options: ReadOptions) -> ImageFolder:
    folders = dict.fromkeys(file.parent for file in files)
    beside = [path for folder in folders for path in folder.glob("*") if not is_image_name(path.name)]
    return ImageFolder(
        Path(), options, [file.as_posix() for file in files], map(Path.as_posix, beside), whole=False
    )


def check_text_size(size: int, where: str) -> None:
    if size > MAX_TEXT_BYTES:
        raise InputError(f"{where} is over the limit of {MAX_TEXT_BYTES:,} bytes. Shorten or remove it.")
