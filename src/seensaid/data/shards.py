"""A dataset one shard at a time, for work that is spread over processes or machines."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from seensaid.base.errors import InputError
from seensaid.base.files import atomic, require_writable
from seensaid.base.storage import AnyPath, is_within, map_requests, version
from seensaid.data.dataset import Dataset
from seensaid.data.formats.layout import ShardSet, find_layout
from seensaid.data.formats.source import Edits
from seensaid.data.images import ImageFault
from seensaid.data.options import DEFAULT_OPTIONS, ReadOptions
from seensaid.data.other_files import copy_other_files
from seensaid.data.reading import DataSource, read_dataset, read_layout, reporting_bad_files
from seensaid.data.relocation import PointingBack
from seensaid.data.writing import check_folder, edits_by_source, refuse_changing


@dataclass(frozen=True, kw_only=True)
class Shard:
    """Small, and safe to send to another process."""

    name: str
    """Relative to the dataset's folder. Empty for a dataset that is not in shards, and so is its only one."""
    _data: DataSource | ShardSet = field(repr=False)
    _options: ReadOptions = field(repr=False)

    def read(self) -> Dataset:
        """Its pairs, which may be none. Images have the names that a read of the whole dataset gives them.

        Where `has_own_ids` is false, the ids are positions in this shard.
        """
        if not isinstance(self._data, ShardSet):
            return read_dataset(self._data, self._options)
        with reporting_bad_files(self._data.label):
            return read_layout(self._data.open(), may_be_empty=True)

    def read_images(self, names: Sequence[str]) -> dict[str, bytes | ImageFault]:
        dataset = self.read()
        images = np.flatnonzero(np.isin(dataset.image_names.to_pylist(), names))
        return dict(
            zip(dataset.image_names.take(images).to_pylist(), dataset.read_images(images), strict=True)
        )

    def write(
        self, dataset: Dataset, out: AnyPath, *, keep: np.ndarray | None, captions: Mapping[int, str] | None
    ) -> None:
        """Write its part of the copy at `out`, whole or not at all. `dataset` is what `read` gave."""
        ((source, kept, new_captions),) = edits_by_source(dataset, keep, captions)
        place = out / self.name
        with atomic(place) as scratch:
            relocate = PointingBack(place.parent, source.shared_root(place.parent))
            source.write(scratch, Edits(kept=kept, captions=new_captions, relocate=relocate))


@dataclass(frozen=True, kw_only=True)
class Shards:
    """A dataset's shards, in the order in which a read of the whole takes them."""

    label: str
    shards: list[Shard]
    _set: ShardSet | None = field(repr=False)

    @property
    def is_sharded(self) -> bool:
        """The methods below, and `Shard.write`, are only for a dataset that is."""
        return self._set is not None

    def holds(self, path: AnyPath) -> bool:
        """Whether `path` lies in the shards' folder."""
        return is_within(path.resolve(), self._found.folder.resolve())

    def versions(self) -> list[object]:
        """Changes when a shard is added, removed or rewritten."""
        found = self._found
        return list(
            map_requests(lambda name: (name, version(found.path_of(name))), found.names, found.folder)
        )

    def refuse_overwriting(self, *outputs: AnyPath) -> None:
        """As `data.refuse_overwriting`. It protects the shards, and opens none."""
        found = self._found
        for output in (each for each in outputs if each.exists()):
            if any(is_within(found.path_of(name).resolve(), output.resolve()) for name in found.names):
                raise InputError(
                    f"Writing {output} would change {self.label} itself. Choose a path outside it."
                )

    def check_destination(self, out: AnyPath) -> None:
        """Call before any shard is written."""
        require_writable(out)
        found = self._found
        refuse_changing(self.label, out, list(map(found.path_of, found.names)), found.folder, found.pattern)
        check_folder(self.label, out)

    def write_other_files(self, copy: AnyPath, out: AnyPath) -> None:
        """Call once, after the shards: copies what else their folder holds, such as a README."""
        found = self._found
        copy_other_files(found.folder, found.other_files, copy, out, uuid.uuid4().hex, found.config)

    @property
    def _found(self) -> ShardSet:
        assert self._set is not None
        return self._set


def read_shards(shards: Sequence[Shard]) -> Dataset:
    """Some shards of one dataset, as one `Dataset`."""
    sets = [shard._data for shard in shards if isinstance(shard._data, ShardSet)]
    if len(sets) < 2:
        return shards[0].read()
    paths = {name: path for each in sets for name, path in each.paths.items()}
    splits = {name: split for each in sets for name, split in each.splits.items()}
    with reporting_bad_files(sets[0].label):
        joined = replace(sets[0], names=list(paths), paths=paths, splits=splits)
        return read_layout(joined.open(), may_be_empty=True)


def list_shards(data: DataSource, options: ReadOptions = DEFAULT_OPTIONS) -> Shards:
    """Lists the files of a folder, glob or range of shards, and opens none."""
    with reporting_bad_files(data):
        found = data.layout if isinstance(data, Dataset) else find_layout(data, options)
    if not isinstance(found, ShardSet) or found.owns_images:
        return Shards(label=found.label, shards=[Shard(name="", _data=data, _options=options)], _set=None)
    shards = [Shard(name=name, _data=found.only(name), _options=options) for name in found.names]
    return Shards(label=found.label, shards=shards, _set=found)
