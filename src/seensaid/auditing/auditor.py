"""A stored audit's fitted state, applied to pairs in memory."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
from PIL import Image

from seensaid.auditing.batching import batch_positions
from seensaid.auditing.pipeline import Pipeline
from seensaid.base.errors import InputError
from seensaid.data import read_dataset
from seensaid.findings.record import Finding

ImageInput = str | os.PathLike[str] | bytes | Image.Image | np.ndarray


class Auditor:
    """What `load_auditor` returns."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def score(self, images: Sequence[ImageInput], captions: Sequence[str]) -> list[Finding]:
        """One finding for each image and its caption. Its `id` is its position. Nothing is written to disk.

        An image is a path, a file's bytes, a Pillow image, or an array of bytes [height, width, 3]. A pair's
        result depends on no other pair, except those of the same image. So duplicates, and stock phrases
        that many images share, are not looked for.
        """
        if isinstance(captions, str) or isinstance(images, str | os.PathLike | bytes | Image.Image):
            raise InputError(
                "score takes a list of images and a list of captions. Put a single pair in lists."
            )
        if len(images) != len(captions):
            raise InputError(
                f"There are {len(images):,} images and {len(captions):,} captions. Give one of each a pair."
            )
        if any(not isinstance(caption, str | None) for caption in captions):
            raise InputError("A caption is not text. For several captions of one image, repeat the image.")
        if len(images) == 0:
            return []
        dataset = read_dataset(
            [{"image": _cell(image), "caption": text} for image, text in zip(images, captions, strict=True)]
        )
        found: dict[int, Finding] = {}
        context, verifier = self._pipeline.context, self._pipeline.context.verifier
        for positions in batch_positions(dataset):
            with context.without_caching(), verifier.without_caching() if verifier else nullcontext():
                found.update(
                    zip(
                        positions.tolist(),
                        self._pipeline.score(dataset.take(positions)).findings(),
                        strict=True,
                    )
                )
        return [found[position] for position in range(len(dataset))]


def _cell(image: Any) -> Any:
    if isinstance(image, str | os.PathLike):
        return os.path.abspath(image)  # noqa: PTH100 (links stay as they were given)
    if isinstance(image, bytes | Image.Image):
        return image
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8 or not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (3, 4))):
        raise InputError(
            f"An image is a {type(image).__name__} of {pixels.dtype} with the shape {pixels.shape}. "
            "Give a path, bytes, a Pillow image, or uint8 pixels [height, width, 3] before any normalising."
        )
    return Image.fromarray(pixels)
