"""Seeded JPEG files that cost about as much to decode as photographs, with captions of about ten words."""

from __future__ import annotations

import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageColor

from seensaid.base.files import write_json_lines

_COLOURS = ("red", "green", "blue", "yellow", "white", "brown")
_ANIMALS = ("dog", "cat", "horse", "bird", "cow", "sheep", "bear", "man", "woman", "child")
_VERBS = ("standing", "sitting", "walking", "sleeping", "playing")
_THINGS = ("car", "bench", "boat", "fence", "table", "bus", "chair", "bicycle")
_PLACES = ("street", "field", "beach", "floor", "road")
_SLOTS = (_COLOURS, _COLOURS, _ANIMALS, _VERBS, _THINGS, _PLACES)
_CAPTION = "A {0} {2} {3} near a {4} on a {1} {5}."
WORDS = [*_CAPTION.split(), *itertools.chain(*_SLOTS)]

# With this much grain, a file of 640×480 takes about 150 kB, as COCO's do.
_GRAIN, _QUALITY = 48, 93
_PATCHES = (6, 8)


def write_pairs(path: Path, count: int, size: tuple[int, int]) -> None:
    """Only the two colours of a caption can be seen in its picture, above and below."""
    path.parent.mkdir(exist_ok=True)
    grain = Image.fromarray(np.random.default_rng(0).integers(_GRAIN, size=(*size[::-1], 3), dtype=np.uint8))

    def write(number: int) -> dict[str, str]:
        rng = np.random.default_rng(number)
        words = [slot[rng.integers(len(slot))] for slot in _SLOTS]
        tints = np.repeat([ImageColor.getrgb(word) for word in words[:2]], _PATCHES[0] // 2, axis=0)
        patches = 0.3 * tints[:, None] + rng.integers(130, size=(*_PATCHES, 3))
        picture = Image.fromarray(patches.astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)
        ImageChops.add(picture, grain).save(path.with_name(f"{number}.jpg"), quality=_QUALITY)
        return {"file_name": f"{number}.jpg", "caption": _CAPTION.format(*words)}

    with ThreadPoolExecutor() as pool:
        write_json_lines(path, pool.map(write, range(count)))
