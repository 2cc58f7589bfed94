"""A WebDataset tar: members that share a name up to its extension are one sample. Nothing is unpacked."""

from __future__ import annotations

import io
import json
import tarfile
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from posixpath import splitext
from typing import Any

from seensaid.base.errors import InputError
from seensaid.data.formats.columns import CAPTION_COLUMNS, Columns, cell, key_in, match_column
from seensaid.data.formats.image_folder import caption_extensions, check_text_size
from seensaid.data.formats.paths import is_hidden
from seensaid.data.formats.records import Record, RecordSource
from seensaid.data.formats.source import Edits, Pair, Slots, some_of
from seensaid.data.formats.text import decode_text, parse_json
from seensaid.data.image_files import is_image_name, oversize_fault
from seensaid.data.images import ImageFault
from seensaid.data.options import ReadOptions

_SAMPLES_SEARCHED = 100
_NOT_A_FILE = -1


@dataclass(frozen=True)
class _Sample:
    image: tarfile.TarInfo
    members: dict[str, tarfile.TarInfo]
    """The others, by their lower-case extension."""


class WebDataset(RecordSource):
    """Captions are text members or, in a shard that has none, a field of the JSON members."""

    format = "webdataset"
    row_word = "sample"
    extensions = (".tar",)

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path, options)
        self.embeds_images = True
        self._text_extensions = caption_extensions(options)
        self._in_json = False
        self._offsets, self._sizes = array("q"), array("q")
        self.captions_hint = (
            f"No image has a member of its name that ends in {' or '.join(self._text_extensions)}, "
            "or a caption in a .json. Name the extension or field with --caption-column."
        )

    def pairs(self) -> Iterator[Pair]:
        with self._open() as tar:
            samples = self._samples(tar)
            self._find_captions(tar, samples)
            for row, sample in enumerate(samples):
                self._offsets.append(sample.image.offset_data)
                self._sizes.append(sample.image.size if sample.image.isfile() else _NOT_A_FILE)
                yield from self.pairs_of(row, self._record(tar, sample))

    def files(self) -> Iterator[Path]:
        yield self.path

    def read_images(self, wanted: Iterable[tuple[int, str]]) -> Iterator[bytes | ImageFault]:
        with self.path.open("rb") as file:
            for row, name in wanted:
                file.seek(self._offsets[row])
                if (size := self._sizes[row]) == _NOT_A_FILE:
                    yield ImageFault.missing(f"{name} is a link; pack with --dereference --hard-dereference")
                else:
                    yield oversize_fault(size) or file.read(size)

    def write(self, target: Path, edits: Edits) -> None:
        """A sample's members are written side by side, as the webdataset library needs."""
        with self._open() as tar, tarfile.open(target, "w", encoding="utf-8") as out:
            samples = self._samples(tar)
            images_by_key = Counter(_stems(sample.image.name)[-1] for sample in samples)
            written: set[str] = set()
            for row in edits.rows_between(0, len(samples)).tolist():
                sample = samples[row]
                changed = self._changed_members(tar, sample, edits.of_row(row))
                for member in (sample.image, *(m for end, m in sample.members.items() if end not in changed)):
                    if member.name not in written:
                        out.addfile(member, tar.extractfile(member) if member.isfile() else None)
                        written.add(member.name)
                # Images with one key may share a caption, so an edited one goes under its image's full name.
                key = _stems(sample.image.name)[-1]
                stem = key if images_by_key[key] == 1 else sample.image.name
                for extension, text in changed.items():
                    member, data = tarfile.TarInfo(stem + extension), text.encode(errors="backslashreplace")
                    member.size, member.mtime = len(data), sample.image.mtime
                    out.addfile(member, io.BytesIO(data))

    @contextmanager
    def _open(self) -> Iterator[tarfile.TarFile]:
        try:
            with tarfile.open(self.path, "r:", encoding="utf-8") as tar:
                tar.getmembers()
                # tarfile takes a damaged or missing header for the end of the archive.
                tar.fileobj.seek(tar.offset)
                if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                    raise tarfile.ReadError("it is cut short or damaged")
                yield tar
        except (MemoryError, RecursionError) as error:  # tarfile trusts the size and number of headers
            raise InputError(
                f"{self.label} has headers too large for memory. Download it again, or pack smaller shards."
            ) from error
        except tarfile.TarError as error:
            raise InputError(
                f"{self.label} is not a whole tar ({error}). Download it again, or decompress it."
            ) from error

    def _samples(self, tar: tarfile.TarFile) -> list[_Sample]:
        members: dict[str, tarfile.TarInfo] = {}
        for member in tar.getmembers():
            if member.isdir() or is_hidden(member.name):
                continue
            if members.setdefault(member.name, member) is not member:
                raise InputError(
                    f"{self.label} has two members named {member.name}. Pack it with unique names."
                )
        images = {name: member for name, member in members.items() if self._is_image(name)}
        by_stem: dict[str, dict[str, tarfile.TarInfo]] = {
            stem: {} for name in images for stem in _stems(name)
        }
        orphans = []
        for name, member in members.items():
            if name in images or not member.isfile():
                continue
            if stem := next((stem for stem in _stems(name) if stem in by_stem), None):
                by_stem[stem][name[len(stem) :].lower()] = member
            else:
                orphans.append(name)
        if orphans:
            self.notes.append(f"members of {self.path.name} with no image: {some_of(orphans)}")
        return [
            _Sample(image, {end: m for stem in reversed(_stems(name)) for end, m in by_stem[stem].items()})
            for name, image in images.items()
        ]

    def _is_image(self, name: str) -> bool:
        named = self.options.image_column
        return name.lower().endswith("." + named.lower().lstrip(".")) if named else is_image_name(name)

    def _find_captions(self, tar: tarfile.TarFile, samples: list[_Sample]) -> None:
        field = "caption"
        named = self.options.caption_column
        ends = [end for end in self._text_extensions if any(end in s.members for s in samples)]
        if ends and ends != [".json"]:
            self.notes.append(f"captions from members ending in {' and '.join(ends)}")
        else:
            wanted = [named] if named and not ends else CAPTION_COLUMNS
            fields = [name for sample in samples[:_SAMPLES_SEARCHED] for name in self._fields(tar, sample)]
            if found := match_column(fields, wanted):
                field, self._in_json = found, True
                self.notes.append(f"captions from the field {field!r} of the .json members")
        self.columns = Columns(image="image", caption=field, id="id")

    def _record(self, tar: tarfile.TarFile, sample: _Sample) -> Record:
        if self._in_json:
            caption = cell(self._fields(tar, sample), self.columns.caption)
        else:
            member = sample.members.get(self._text_extension(sample))
            caption = self._text(tar, member).strip() if member else ""
        name = sample.image.name
        key = splitext(name)[0].removeprefix("./")
        return {"image": f"{self.path.name}#{name}", "id": key, str(self.columns.caption): caption}

    def _changed_members(self, tar: tarfile.TarFile, sample: _Sample, slots: Slots) -> dict[str, str]:
        """New contents by extension."""
        field = str(self.columns.caption)
        record = self._record(tar, sample)
        old, new = record[field], self.recaptioned(record, slots).get(field, record[field])
        changed: dict[str, str] = {}
        if new == old:
            return changed
        if not self._in_json:
            changed[self._text_extension(sample)] = new
        fields = self._fields(tar, sample)
        # img2dataset repeats the caption in the JSON, where the old one must not live on.
        if self._in_json or str(cell(fields, field)).strip() == old:
            changed[".json"] = json.dumps({**fields, key_in(fields, field): new}, ensure_ascii=False)
        return changed

    def _text_extension(self, sample: _Sample) -> str:
        return next((end for end in self._text_extensions if end in sample.members), self._text_extensions[0])

    def _fields(self, tar: tarfile.TarFile, sample: _Sample) -> dict[str, Any]:
        member = sample.members.get(".json")
        fields = parse_json(self._text(tar, member), f"{self.label}#{member.name}") if member else None
        return fields if isinstance(fields, dict) else {}

    def _text(self, tar: tarfile.TarFile, member: tarfile.TarInfo) -> str:
        where = f"{self.label}#{member.name}"
        check_text_size(member.size, where)
        tar.fileobj.seek(member.offset_data)
        return decode_text(tar.fileobj.read(member.size), where)


def _stems(name: str) -> list[str]:
    """`a/pier.1.jpg`, `a/pier.1`, `a/pier`. The format cuts at the first dot, and people at the last."""
    stems = [name]
    while (stem := splitext(stems[-1])[0]) != stems[-1]:
        stems.append(stem)
    return stems
