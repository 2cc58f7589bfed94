"""Decoding a dataset's images in threads, one batch ahead of the network that reads them."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

import numpy as np
import torch

from seensaid.base.progress import progress
from seensaid.data import Dataset, ImageFault, decode_image
from seensaid.features.backbone import Preprocessing


def read_pixels(content: bytes | ImageFault, shape: Preprocessing) -> np.ndarray:
    if isinstance(content, ImageFault):
        raise content
    return shape.pixels(decode_image(content, min_side=max(shape.height, shape.width)))


def decoded_batches(
    dataset: Dataset,
    images: np.ndarray,
    shape: Preprocessing,
    *,
    device: torch.device,
    label: str,
    undecodable: dict[int, ImageFault],
) -> Generator[tuple[np.ndarray, np.ndarray]]:
    """Yield some of `images` and their pixels. Those that fail go into `undecodable` instead."""
    contents = zip(images, dataset.read_images(images), strict=True)
    with _decoders() as pool, progress(label, len(images)) as advance:

        def start_batch() -> list:
            batch = islice(contents, batch_size(device))
            return [(image, pool.submit(read_pixels, content, shape)) for image, content in batch]

        upcoming = start_batch()
        while current := upcoming:
            upcoming = start_batch()
            decoded = {}
            for image, future in current:
                try:
                    decoded[image] = future.result()
                except ImageFault as fault:
                    undecodable[int(image)] = fault
            if decoded:
                yield np.array(list(decoded)), np.stack(list(decoded.values()))
            advance(len(current))


def batch_size(device: torch.device) -> int:
    """Also how much work an interrupted run can lose."""
    return 64 if device.type == "cpu" else 512


@contextmanager
def _decoders() -> Iterator[ThreadPoolExecutor]:
    """One thread a core, since each may hold a huge image. Ctrl-C does not wait for what is queued."""
    pool = ThreadPoolExecutor(torch.get_num_threads())
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
