"""Features of a dataset's images and texts: from the cache where it has them, else from the backbone."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from seensaid.base import defaults
from seensaid.base.cache import cache_folder
from seensaid.base.devices import choose_device
from seensaid.base.distributed import current_group
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.base.progress import log, progress
from seensaid.data import Dataset, ImageFault
from seensaid.features import measurements
from seensaid.features.backbone import Backbone, moved_name
from seensaid.features.cells import CellReader
from seensaid.features.decoding import batch_size, decoded_batches, read_picture
from seensaid.features.pending import pending_rounds
from seensaid.features.precisions import cache_name, fastest_precision, image_runner, text_runner
from seensaid.features.preprocessing import Preprocessing
from seensaid.features.runners import Runner
from seensaid.features.signature import Signature
from seensaid.features.store import KEY, MemoryStore, Rows, Store, content_key
from seensaid.features.text import TextInputs
from seensaid.language import with_spaces

_FAULTS_NAMED = 10
# Words and phrases recur from batch to batch. This many take about 50 MB.
_TEXTS_KEPT_IN_MEMORY = 30_000


@dataclass(frozen=True)
class ImageFeatures:
    """One row for each of a dataset's images that could be read."""

    images: np.ndarray
    """Each row's index among the dataset's images."""
    keys: np.ndarray
    """Each row's content hash."""
    pooled: Rows
    grid: Rows | None
    """[cells, width] for each row, in reading order; None unless it was asked for."""
    faults: dict[int, ImageFault]
    """Why each of the other images has no row."""
    measurements: Rows | None = None
    """Of each row's pixels; None unless they were asked for."""

    def __len__(self) -> int:
        return len(self.images)

    def rows_of(self, images: np.ndarray) -> np.ndarray:
        """Each image's row, or -1 where it could not be read."""
        rows = np.full(max(self.images.max(initial=0), images.max()) + 1, -1)
        rows[self.images] = np.arange(len(self))
        return rows[images]

    def take(self, rows: np.ndarray) -> ImageFeatures:
        grid, measured = (
            None if each is None else each.take(rows) for each in (self.grid, self.measurements)
        )
        return ImageFeatures(
            self.images[rows], self.keys[rows], self.pooled.take(rows), grid, self.faults, measured
        )


class Encoder:
    def __init__(
        self,
        backbone: str = defaults.BACKBONE,
        *,
        revision: str | None = None,
        grid: int = defaults.GRID,
        precision: str = "auto",
        device: str = "auto",
        cache: StrPath | None = None,
        preprocessing: Preprocessing | None = None,
    ) -> None:
        self.device = choose_device(device)
        self.backbone = replace(Backbone.locate(backbone, revision), stored_preprocessing=preprocessing)
        if precision == "auto":
            precision = fastest_precision(self.backbone, self.device)
        self.signature = Signature(
            backbone=self.backbone.name,
            revision=self.backbone.revision,
            preprocessing=str(self.backbone.preprocessing),
            grid=grid,
            precision=precision,
        )
        self._folder = cache_folder(cache) / cache_name(self.backbone, self.signature)
        self._batch_size = batch_size(self.device)
        self._stores: dict[Path, tuple[Store, MemoryStore]] = {}
        self._writes_cache = True

    @classmethod
    def matching(
        cls, signature: Signature, *, device: str, cache: StrPath | None, backbone: str | None = None
    ) -> Encoder:
        """Gives the features that a saved model was trained on. `backbone` is where it has moved to."""
        return cls(
            moved_name(signature.backbone, backbone) if backbone else signature.backbone,
            revision=signature.revision,
            grid=signature.grid,
            precision=signature.precision,
            device=device,
            cache=cache,
            preprocessing=Preprocessing.parse(signature.preprocessing),
        )

    def retune(self, weights: Mapping[str, torch.Tensor]) -> None:
        """Encode with these weights in the image tower from now on, into a cache folder of their own."""
        digest = hashlib.sha256()
        for name in sorted(weights):
            digest.update(weights[name].numpy().tobytes())
        self.unload()
        self.backbone = replace(self.backbone, tuned=weights)
        self._folder = self._folder.with_name(f"{self.signature.folder_name}-tuned-{digest.hexdigest()[:12]}")

    @property
    def cache_folder(self) -> Path:
        return self._folder

    @contextmanager
    def without_caching(self) -> Iterator[None]:
        """Read the cache and add nothing to it. Features from inside the block are held in memory."""
        wrote_cache, self._writes_cache = self._writes_cache, False
        try:
            yield
        finally:
            self._writes_cache = wrote_cache
            for folder, (_, in_memory) in self._stores.items():
                in_memory.keep_newest(_TEXTS_KEPT_IN_MEMORY if folder.name == "text" else 0)

    def images(self, dataset: Dataset, *, grid: bool, measured: bool = False) -> ImageFeatures:
        """Encode a whole dataset. Images that cannot be read are reported and left out, unless all are so."""
        dataset.require_images()
        features = self.some_images(dataset, grid=grid, measured=measured)
        self.unload()
        report_faults(dataset, features.faults)
        return features

    def some_images(self, dataset: Dataset, *, grid: bool, measured: bool = False) -> ImageFeatures:
        """Encode what the cache lacks of one part of a dataset, and keep the backbone loaded for the next."""
        keys, faults = content_keys(dataset)
        stores = {"pooled": self._store("pooled")}
        if grid:
            stores["grid"] = self._store(f"grid{self.signature.grid}")
        if measured:
            stores["measurements"] = self._store(f"measurements{measurements.VERSION}")
        is_read = ~np.isin(np.arange(len(keys)), list(faults))
        failed: dict[int, ImageFault] = {}
        for pending in pending_rounds(
            keys, lambda: is_read & np.any([store.lacks(keys) for store in stores.values()], axis=0)
        ):
            failed |= self._encode_images(dataset, pending, keys, stores)
        undecodable = {keys[image]: fault for image, fault in failed.items()}
        for image in np.flatnonzero(np.isin(keys, np.array(list(undecodable), KEY))):
            faults[int(image)] = undecodable[keys[image]]
        readable = np.setdiff1d(np.arange(dataset.image_count), list(faults))
        rows = {kind: store.rows(keys[readable]) for kind, store in stores.items()}
        return ImageFeatures(
            readable, keys[readable], rows["pooled"], rows.get("grid"), faults, rows.get("measurements")
        )

    def in_text_space(self, features: ImageFeatures) -> ImageFeatures:
        """The same images, with each cell of the grid as a unit vector that texts can be compared with."""
        assert features.grid is not None
        store = self._store(f"cells{self.signature.grid}")
        for pending in pending_rounds(features.keys, lambda: store.lacks(features.keys)):
            reader = CellReader.of(self.backbone).to(self.device)
            with progress("Reading cells", len(pending)) as advance:
                for start in range(0, len(pending), self._batch_size):
                    batch = pending[start : start + self._batch_size]
                    cells = reader(torch.from_numpy(features.grid[batch]).to(self.device))
                    store.append(features.keys[batch], cells.cpu().numpy())
                    advance(len(batch))
        return replace(features, grid=store.rows(features.keys))

    def texts(self, texts: Sequence[str]) -> Rows:
        """Unit vectors, with case and spacing ignored. A long text gets the mean of its pieces."""
        self.backbone.require_tokenizer()
        keys = text_keys(texts)
        store = self._store("text")
        for pending in pending_rounds(keys, lambda: store.lacks(keys)):
            with progress("Encoding texts", len(pending)) as advance:
                for start in range(0, len(pending), 4 * self._batch_size):
                    batch = pending[start : start + 4 * self._batch_size]
                    store.append(keys[batch], self._text_vectors([_plain(texts[index]) for index in batch]))
                    advance(len(batch))
        return store.rows(keys)

    def pixels(self, content: bytes | ImageFault) -> np.ndarray:
        return self.backbone.preprocessing.pixels(read_picture(content, self.backbone.preprocessing))

    def unload(self) -> None:
        """Free the backbone's memory, on a GPU too. It is loaded again if it is needed."""
        for part in ("_image_runner", "_text_runner", "_text_inputs"):
            vars(self).pop(part, None)

    def _store(self, name: str) -> Store | MemoryStore:
        if (folder := self._folder / name) not in self._stores:
            self._stores[folder] = (store := Store(folder)), MemoryStore(store)
        on_disk, in_memory = self._stores[folder]
        return on_disk if self._writes_cache else in_memory

    def _encode_images(
        self, dataset: Dataset, pending: np.ndarray, keys: np.ndarray, stores: dict[str, Store | MemoryStore]
    ) -> dict[int, ImageFault]:
        """Returns the images that could not be decoded."""
        lacking = {kind: store.lacks(keys) for kind, store in stores.items()}
        needs_tower = lacking["pooled"] | lacking.get("grid", False)
        failed: dict[int, ImageFault] = {}

        def store(kind: str, images: np.ndarray, values: np.ndarray) -> None:
            if kind in stores and (new := lacking[kind][images]).any():
                stores[kind].append(keys[images][new], values[new])

        batches = decoded_batches(
            dataset,
            pending,
            self.backbone.preprocessing,
            device=self.device,
            label="Encoding images",
            undecodable=failed,
            measured="measurements" in stores,
        )
        with closing(batches):
            for images, pixels, measured in batches:
                if (needed := needs_tower[images]).any():
                    pooled, cells = self._image_runner(pixels if needed.all() else pixels[needed])
                    store("pooled", images[needed], pooled)
                    store("grid", images[needed], cells)
                if measured is not None:
                    store("measurements", images, measured)
        return failed

    def _text_vectors(self, texts: list[str]) -> np.ndarray:
        tokens, owners = self._text_inputs.pieces(texts)
        pieces = _unit(self._text_runner(tokens)[0].astype(np.float32))
        return _unit(np.add.reduceat(pieces, np.unique(owners, return_index=True)[1]))

    @cached_property
    def _text_inputs(self) -> TextInputs:
        return TextInputs(self.backbone, self._folder / "towers" / "tokenizer.json")

    @cached_property
    def _image_runner(self) -> Runner:
        return image_runner(self.backbone, self.signature, self.device, self._folder)

    @cached_property
    def _text_runner(self) -> Runner:
        return text_runner(
            self.backbone, self._text_inputs, self.signature.precision, self.device, self._folder
        )


def text_keys(texts: Sequence[str]) -> np.ndarray:
    """Texts that differ only in case, spacing and underscores have one key, and one vector."""
    return np.array([content_key(_plain(text).encode(errors="replace")) for text in texts], KEY)


def _plain(text: str) -> str:
    return " ".join(with_spaces(text).lower().split())


def content_keys(dataset: Dataset) -> tuple[np.ndarray, dict[int, ImageFault]]:
    keys, group = np.zeros(dataset.image_count, KEY), current_group()
    faults = {}

    def read(images: np.ndarray) -> None:
        with progress("Reading images", len(images)) as advance:
            for image, content in zip(images.tolist(), dataset.read_images(images), strict=True):
                if isinstance(content, ImageFault):
                    faults[image] = content
                else:
                    keys[image] = content_key(content)
                advance(1)

    read(np.array_split(np.arange(len(keys)), group.world_size)[group.rank])
    if group.world_size > 1:
        group.all_reduce(keys.view(np.uint8))
        read(np.flatnonzero(keys == b""))  # To learn why the others found no key.
    return keys, faults


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def report_faults(dataset: Dataset, faults: dict[int, ImageFault]) -> None:
    if len(faults) == dataset.image_count:
        first = f"{dataset.image_names[0]}: {faults[0]}"
        raise InputError(f"{dataset.label}: none of the images can be read. The first is {first}")
    skipped = SkippedImages()
    skipped.add(dataset, faults)
    skipped.log_rest()


class SkippedImages:
    """Names the first few in the log, and counts the rest."""

    def __init__(self) -> None:
        self._count = 0

    def add(self, dataset: Dataset, faults: dict[int, ImageFault]) -> None:
        for image in sorted(faults)[: max(0, _FAULTS_NAMED - self._count)]:
            log.warning("Skipped %s: %s", dataset.image_names[image], faults[image])
        self._count += len(faults)

    def log_rest(self) -> None:
        if self._count > _FAULTS_NAMED:
            log.warning("Skipped %d more images", self._count - _FAULTS_NAMED)
