"""A dataset's images as a browser can show them."""

from __future__ import annotations

import base64
import io
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from PIL import Image

from seensaid.data import Dataset, ImageFault, decode_image

_THUMBNAIL_SIDE = 336
_LARGE_SIDE = 672
_LONG_CAPTION = 280
_THREADS = 2  # Each may hold a huge image.
_BROWSER_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF")


class Picture(TypedDict, total=False):
    thumbnail: str
    """A data URL."""
    fault: str
    """Why there is none."""


class PairWithImage(TypedDict):
    """A pair, and the number by which the page asks for its image."""

    id: str
    image: str
    caption: str
    picture: int


def find_pairs(dataset: Dataset, ids: Collection[str]) -> dict[str, PairWithImage]:
    """Those of the ids that the dataset has. `picture` is the index of the image."""
    wanted = pc.is_in(dataset.pair_ids, pa.array(list(ids), dataset.pair_ids.type))
    positions = np.flatnonzero(wanted)
    indices = dataset.image_index[positions]
    columns = (
        dataset.pair_ids.take(positions),
        dataset.image_names.take(indices),
        dataset.captions.take(positions),
    )
    rows = zip(*(column.to_pylist() for column in columns), indices.tolist(), strict=True)
    return {
        pair_id: PairWithImage(id=pair_id, image=image, caption=caption, picture=index)
        for pair_id, image, caption, index in rows
    }


def is_long(caption: str) -> bool:
    """Such a caption gets a whole row, and a large picture in which to check its details."""
    return len(caption) > _LONG_CAPTION


def thumbnails(
    images: Iterable[bytes | ImageFault], large: Iterable[bool], *, compact: bool = True
) -> list[Picture]:
    """Compact ones are WebP, for a file of limited size. Others are JPEG, which is quicker to write."""
    remaining = zip(images, large, strict=False)
    pictures: list[Picture] = []
    with ThreadPoolExecutor(_THREADS) as pool:
        while batch := list(islice(remaining, 8 * _THREADS)):
            pictures += pool.map(partial(_thumbnail, compact=compact), *zip(*batch, strict=True))
    return pictures


def original(data: bytes) -> tuple[bytes, str]:
    """The file itself and its media type, or a PNG if browsers do not read its format.

    It is decoded first, so a table that names some other file raises `ImageFault` and discloses nothing.
    """
    image = decode_image(data)
    try:
        with Image.open(io.BytesIO(data), formats=_BROWSER_FORMATS) as opened:
            # A camera's JPEG that holds a second picture is called MPO.
            return data, "image/jpeg" if opened.format == "MPO" else f"image/{str(opened.format).lower()}"
    except (OSError, ValueError):
        image.save(encoded := io.BytesIO(), "PNG", compress_level=1)
        return encoded.getvalue(), "image/png"


def _thumbnail(data: bytes | ImageFault, is_large: bool, compact: bool) -> Picture:
    side = _LARGE_SIDE if is_large else _THUMBNAIL_SIDE
    if isinstance(data, ImageFault):
        return {"fault": str(data)}
    try:
        image = decode_image(data, min_side=2 * side // 3)
    except ImageFault as fault:
        return {"fault": str(fault)}
    image.thumbnail((side, side))
    kind, settings = ("webp", {"quality": 60, "method": 2}) if compact else ("jpeg", {"quality": 85})
    image.info.clear()  # JPEG refuses a long comment that another format held
    image.save(encoded := io.BytesIO(), kind, **settings)
    return {"thumbnail": f"data:image/{kind};base64," + base64.b64encode(encoded.getvalue()).decode()}
