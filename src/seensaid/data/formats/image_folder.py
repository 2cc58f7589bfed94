"""Loose image files, each with its caption in a side-car file or with none."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from posixpath import basename, dirname, splitext
from typing import Any

import pyarrow as pa

from seensaid.base.errors import InputError
from seensaid.base.progress import log
from seensaid.base.storage import AnyPath, for_each_request, map_requests, relative_name
from seensaid.data.formats.cells import as_text
from seensaid.data.formats.columns import CAPTION_COLUMNS, cell, match_column
from seensaid.data.formats.companions import KOHYA_FOLDER, group_files
from seensaid.data.formats.paths import common_folder, files_in, normalised
from seensaid.data.formats.side_cars import (
    caption_extensions,
    check_text_size,
    encodes_the_caption,
    json_fields,
    other_namings_advice,
    repeats_caption,
    unusual_side_cars,
    with_field,
)
from seensaid.data.formats.source import Edits, Pair, Source, some_of
from seensaid.data.formats.text import decode_text
from seensaid.data.image_files import composed, copy_if_file, is_file, is_image_name
from seensaid.data.images import ImageFault
from seensaid.data.options import ReadOptions
from seensaid.data.split_names import splits_of_folders

_JSON_FILES_SEARCHED = 20


class ImageFolder(Source):
    format = "image folder"

    def __init__(
        self, path: AnyPath, options: ReadOptions, names: Sequence[str], chosen: Sequence[str] | None = None
    ) -> None:
        """`names` are the files in the folder `path`, and `chosen` the images to read, if not all."""
        super().__init__(path, options)
        self.image_root = self._folder = path.resolve()
        self._is_whole_folder = chosen is None
        self._field: str | None = None
        images = [name for name in names if is_image_name(name)]
        others = [name for name in names if not is_image_name(name)]
        side_cars, unusual = _side_cars(images, others, caption_extensions(options)), {}
        if 2 * len(side_cars) < len(images):
            found = unusual_side_cars(images, others, options, in_tar=False)
            unusual = {i: n for i, n in found.items() if i not in side_cars and len(found) > len(side_cars)}
        side_cars = (side_cars | unusual) or self._json_side_cars(images, others)
        owned = set(unusual.values())
        grouping = group_files(
            images, [name for name in others if name not in owned], side_cars, in_tar=False
        )
        for image, name in unusual.items():
            grouping.companions.setdefault(image, []).append(name)
        conditioning = set(grouping.conditioning)
        images = (
            grouping.images
            if chosen is None
            else [n for n in chosen if n not in conditioning] or list(chosen)
        )
        self.unowned = grouping.unowned if chosen is None else []
        # As bytes, because a file's name need not be valid text.
        self._images = pa.array(map(os.fsencode, images), pa.large_binary())
        self._side_cars = pa.array(
            (os.fsencode(side_cars.get(name, "")) for name in images), pa.large_binary()
        )
        self._companions = pa.array(
            ([os.fsencode(each) for each in grouping.companions.get(name, ())] for name in images),
            pa.large_list(pa.large_binary()),
        )
        self._splits = splits_of_folders(images)
        self.captioned = sum(name in side_cars for name in images)
        self._class_folders = self._find_kohya_folders(images, side_cars)
        self._describe([side_cars[name] for name in images if name in side_cars], grouping.conditioning)
        if not side_cars and (advice := other_namings_advice(images, others, in_tar=False)):
            self.captions_hint += f" {advice}"
            self.cautions.append(f"no captions were found. {advice}")

    def _json_side_cars(self, images: Sequence[str], others: Sequence[str]) -> dict[str, str]:
        found = _side_cars(images, others, [".json"])
        fields: list[str] = []
        for name in list(found.values())[:_JSON_FILES_SEARCHED]:
            with suppress(InputError):  # they may be another tool's, and no captions at all
                fields += self._fields(name)
        named = self.options.caption_column
        self._field = match_column(fields, [named] if named else CAPTION_COLUMNS)
        return found if self._field else {}

    def _find_kohya_folders(self, images: Sequence[str], side_cars: dict[str, str]) -> set[str]:
        """Marks the images that kohya captions by their folder's name, and gives the folders of only such."""
        folders = {folder for folder in set(map(dirname, images)) if KOHYA_FOLDER.fullmatch(basename(folder))}
        with_captions = folders.intersection(map(dirname, side_cars))
        if not with_captions:
            return set()
        self.rows_captioned_by_folder = [
            row for row, name in enumerate(images) if name not in side_cars and dirname(name) in folders
        ]
        return folders - with_captions

    def _describe(self, side_cars: Sequence[str], conditioning: Sequence[str]) -> None:
        extensions = caption_extensions(self.options)
        self.captions_hint = (
            f"Put each caption in a file named like its image, ending in {' or '.join(extensions)}."
        )
        field = f", field {self._field!r}" if self._field else ""
        for end, count in Counter(splitext(name)[1].lower() for name in side_cars).items():
            self.notes.append(f"captions from {count:,} side-car files ending in {end}{field}")
        if self._class_folders:
            self.notes.append(
                f"captions from the folder's name, as in kohya: {some_of(sorted(self._class_folders))}"
            )
        if conditioning:
            self.cautions.append(
                f"masks and control images, which follow their pairs: {some_of(conditioning)}"
            )
        orphans = [name for name in self.unowned if name.lower().endswith(tuple(extensions))]
        if side_cars and orphans:
            self.notes.append(f"text files with no image: {some_of(orphans)}")
            stems = {splitext(name)[0] for name in orphans}
            if unread := sorted({n for n in self.unowned if splitext(n)[0] in stems} - set(orphans)):
                formats = some_of(dict.fromkeys(splitext(name)[1].lower() for name in unread), limit=10)
                self.cautions.append(f"files in formats that are not read ({formats}): {some_of(unread)}")

    def pairs(self) -> Iterator[Pair]:
        for row, caption in enumerate(map_requests(self._caption, range(len(self._images)), self.path)):
            name = self._images[row].as_py().decode(errors="replace")
            yield Pair(row, name, caption, split=self._splits.get(dirname(self._image(row))))

    def files(self) -> Iterator[AnyPath]:
        rows = range(len(self._images))
        return (self._folder / name for row in rows for name in (self._image(row), *self._companions_of(row)))

    def locate_images(self, sample_names: Sequence[str]) -> None:
        """They are where they were listed."""

    def read_images(self, wanted: Iterable[tuple[int, str]]) -> Iterator[bytes | ImageFault]:
        return super().read_images((row, self._image(row)) for row, _ in wanted)

    def where(self, row: int) -> str:
        return str(self.path / (self._side_car(row) or self._image(row)))

    def write(self, target: AnyPath, edits: Edits) -> None:
        target.mkdir(exist_ok=True)
        names = [self._image(row) for row in range(len(self._images))]
        # A list of files may lie anywhere; what their paths share is left out of the copy.
        base = (
            self._folder if self._is_whole_folder else common_folder([self._folder / name for name in names])
        )
        stems = Counter(splitext(name)[0] for name in names)
        files: dict[str, bytes | None] = {}
        for row in edits.rows_between(0, len(names)).tolist():
            if self._is_whole_folder or is_file(self._folder / names[row]):
                files |= self._files_of(row, edits.of_row(row)[0], stems[splitext(names[row])[0]] > 1)

        def place(name: str) -> None:
            original = self._folder / name
            copy = target / (name if self._is_whole_folder else relative_name(normalised(original), base))
            if (content := files[name]) is not None:
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
            else:
                copy_if_file(original, copy)

        for_each_request(place, files, self.path, target)
        kept = (
            name for row in edits.rows_between(0, len(names)).tolist() for name in self._companions_of(row)
        )
        if stale := [name for name in kept if encodes_the_caption(name) and name not in files]:
            log.warning("Left out of the copy, since they encode captions that changed: %s", some_of(stale))

    def _files_of(self, row: int, caption: str | None, shares_stem: bool) -> dict[str, bytes | None]:
        """A kept pair's files, each with its content, or None to copy it."""
        image, side_car = self._image(row), self._side_car(row)
        files: dict[str, bytes | None] = dict.fromkeys((image, *self._companions_of(row)))
        old = None if caption is None else self._caption(row)
        if caption is None or caption == old:
            return files | (
                {side_car: self._read(side_car)} if side_car and isinstance(self.path, Path) else {}
            )
        files = {name: None for name in files if name != side_car and not encodes_the_caption(name)}
        extension = ".json" if self._field else splitext(side_car)[1] or caption_extensions(self.options)[0]
        # a.jpg and a.png cannot share a.txt once their captions differ.
        name = image + extension if shares_stem else side_car or splitext(image)[0] + extension
        texts = {name: self._with_caption(side_car, caption)}
        if not self._field and not shares_stem and (twin := splitext(name)[0] + ".json") in files:
            with suppress(InputError):
                if repeats_caption(fields := self._fields(twin), old or ""):
                    texts[twin] = with_field(fields, "caption", caption)
        return files | {name: text.encode(errors="backslashreplace") for name, text in texts.items()}

    def _with_caption(self, side_car: str, caption: str) -> str:
        if not self._field:
            return f"{caption}\n"
        fields = self._fields(side_car) if side_car else {}
        is_list = isinstance(cell(fields, self._field), list)
        return with_field(fields, self._field, caption.split(", ") if is_list else caption)

    def _image(self, row: int) -> str:
        return os.fsdecode(self._images[row].as_py())

    def _side_car(self, row: int) -> str:
        return os.fsdecode(self._side_cars[row].as_py())

    def _companions_of(self, row: int) -> list[str]:
        return [os.fsdecode(name) for name in self._companions[row].as_py()]

    def _caption(self, row: int) -> str:
        if not (name := self._side_car(row)):
            folder = dirname(self._image(row))
            return basename(folder).partition("_")[2] if folder in self._class_folders else ""
        if not self._field:
            return self._text(name).strip()
        value = cell(self._fields(name), self._field)
        try:
            return ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
        except TypeError as error:
            raise InputError(f"{self.where(row)}: {error}. Choose a field with --caption-column.") from error

    def _fields(self, name: str) -> dict[str, Any]:
        return json_fields(self._text(name), self.path / name)

    def _text(self, name: str) -> str:
        return decode_text(self._read(name), self.path / name, self.options.encoding)

    def _read(self, name: str) -> bytes:
        path = self._folder / name
        check_text_size(path.stat().st_size, self.path / name)
        return path.read_bytes()


def from_files(files: Sequence[AnyPath], options: ReadOptions) -> ImageFolder:
    """Local files keep the paths that they were given by as their names."""
    folder = Path() if isinstance(files[0], Path) else common_folder(files)

    def name_of(file: AnyPath) -> str:
        return file.as_posix() if isinstance(file, Path) else relative_name(file, folder)

    chosen = list(map(name_of, files))
    beside = (name_of(file) for parent in dict.fromkeys(f.parent for f in files) for file in files_in(parent))
    return ImageFolder(folder, options, list(dict.fromkeys((*chosen, *beside))), chosen)


def _side_cars(images: Sequence[str], others: Sequence[str], extensions: Sequence[str]) -> dict[str, str]:
    """By image, for those that have one."""
    texts = {(composed(stem), end.lower()): stem + end for stem, end in map(splitext, others)}
    found = {}
    for name in images if texts else ():
        stems = (spelled := composed(name), splitext(spelled)[0])
        if side_car := next((texts[s, e] for e in extensions for s in stems if (s, e) in texts), None):
            found[name] = side_car
    return found
