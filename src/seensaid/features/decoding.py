"""Decoding a dataset's images in threads, one batch ahead of the network that reads them."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

from seensaid.base.distributed import decoding_threads
from seensaid.base.progress import progress
from seensaid.data import Dataset, ImageFault, decode_image
from seensaid.features.measurements import measure
from seensaid.features.preprocessing import Preprocessing


class Decoded(NamedTuple):
    images: np.ndarray
    pixels: np.ndarray
    measurements: np.ndarray | None


def read_picture(content: bytes | ImageFault, shape: Preprocessing) -> Image.Image:
    if isinstance(content, ImageFault):
        raise content
    return decode_image(content, min_side=max(shape.height, shape.width))


def decoded_batches(
    dataset: Dataset,
    images: np.ndarray,
    shape: Preprocessing,
    *,
    device: torch.device,
    label: str,
    undecodable: dict[int, ImageFault],
    measured: bool = False,
) -> Generator[Decoded]:
    """Yield some of `images` and their pixels. Those that fail go into `undecodable` instead."""
    contents = zip(images, dataset.read_images(images), strict=True)
    with _decoders() as pool, progress(label, len(images)) as advance:

        def start_batch() -> _Decoding | None:
            batch = list(islice(contents, batch_size(device)))
            return _Decoding(batch, shape, pool, device.type == "cuda", measured) if batch else None

        upcoming = start_batch()
        while current := upcoming:
            upcoming = start_batch()
            decoded = current.finish(undecodable)
            if len(decoded.images):
                yield decoded
            advance(len(current.images))


class _Decoding:
    """Threads write into one array. A GPU copies from pinned memory with no copy in between."""

    def __init__(
        self,
        batch: list[tuple[int, bytes | ImageFault]],
        shape: Preprocessing,
        pool: ThreadPoolExecutor,
        pinned: bool,
        measured: bool,
    ) -> None:
        self.images = np.array([image for image, _ in batch])
        size = len(batch), shape.height, shape.width, 3
        self._pixels = torch.empty(size, dtype=torch.uint8, pin_memory=pinned).numpy()

        self._measurements: dict[int, np.ndarray] = {}

        def fill(row: int) -> None:
            picture = read_picture(batch[row][1], shape)
            self._pixels[row] = shape.pixels(picture)
            if measured:
                original_size = picture.info.get("original_size", picture.size)
                self._measurements[row] = measure(picture, self._pixels[row], original_size)

        self._futures = [pool.submit(fill, row) for row in range(len(batch))]

    def finish(self, undecodable: dict[int, ImageFault]) -> Decoded:
        good = np.ones(len(self.images), bool)
        for row, future in enumerate(self._futures):
            try:
                future.result()
            except ImageFault as fault:
                undecodable[int(self.images[row])], good[row] = fault, False
        measurements = [self._measurements[row] for row in sorted(self._measurements)]
        pixels = self._pixels if good.all() else self._pixels[good]
        return Decoded(self.images[good], pixels, np.stack(measurements) if measurements else None)


def batch_size(device: torch.device) -> int:
    """Also how much work an interrupted run can lose."""
    return 64 if device.type == "cpu" else 512


@contextmanager
def _decoders() -> Iterator[ThreadPoolExecutor]:
    """One thread a core, since each may hold a huge image. Ctrl-C does not wait for what is queued."""
    pool = ThreadPoolExecutor(decoding_threads())
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
