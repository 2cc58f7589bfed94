"""Encoded bytes to the RGB picture that a person would see."""

from __future__ import annotations

import io
import struct
from contextlib import suppress

import numpy as np
from PIL import Image, ImageOps

from seensaid.data.limits import MAX_PIXELS

_DECODERS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")


class ImageFault(Exception):
    """Why one image cannot be used. It is reported, and the run goes on."""

    def __init__(self, issue: str, cause: str) -> None:
        super().__init__(issue, cause)
        self.issue = issue
        self.cause = " ".join(cause.split())

    def __str__(self) -> str:
        return self.cause

    @classmethod
    def missing(cls, cause: str) -> ImageFault:
        return cls("missing_image", cause)

    @classmethod
    def unreadable(cls, cause: str) -> ImageFault:
        return cls("unreadable_image", cause)


def decode_image(data: bytes, min_side: int | None = None) -> Image.Image:
    """Decode to upright RGB on white, or raise `ImageFault`.

    With `min_side`, a JPEG is decoded at the smallest scale that leaves both sides at least that long.
    `info["original_size"]` is the upright width and height at full scale.
    """
    try:
        image = _read_header(data)
        if image.width * image.height > MAX_PIXELS:
            raise ImageFault.unreadable(
                f"{image.width:,}×{image.height:,} pixels is over the limit of {MAX_PIXELS:,}"
            )
        size = image.size
        if min_side:
            image.draft("RGB", (min_side, min_side))
        drafted, upright = image.size, upright_rgb(image)
        upright.info["original_size"] = size if upright.size == drafted else size[::-1]
        return upright
    except ImageFault:
        raise
    except MemoryError as error:
        raise ImageFault.unreadable("does not fit in memory; scale it down") from error
    except Exception as error:  # Pillow's decoders raise nearly every kind of error on damaged files
        raise ImageFault.unreadable(f"cannot be decoded: {str(error) or type(error).__name__}") from error


def _read_header(data: bytes) -> Image.Image:
    # Image.open would apply Pillow's process-wide pixel limit before we could learn the size.
    Image.init()
    for name in _DECODERS:
        opener, accepts = Image.OPEN.get(name, (None, None))
        if opener and accepts and accepts(data[:16]) is True:
            return opener(io.BytesIO(data), "")
    raise ImageFault.unreadable(f"not an image in any of {', '.join(_DECODERS)}" if data else "empty file")


def upright_rgb(image: Image.Image) -> Image.Image:
    """May turn `image` in place."""
    image.load()
    with suppress(SyntaxError, ValueError, TypeError, struct.error):  # damaged metadata spoils no picture
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode[0] in "IF":
        image = _to_eight_bits(image)
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return image if type(image) is Image.Image and image.mode == "RGB" else image.convert("RGB")


def _to_eight_bits(image: Image.Image) -> Image.Image:
    levels = np.nan_to_num(np.array(image, dtype=np.float32), copy=False)
    # Only 16-bit modes state their range; for the others take the smallest usual one that fits.
    peak = float(levels.max())
    ranges = (65535,) if image.mode.startswith("I;16") else (1, 255, 65535)
    white = next((top for top in ranges if peak <= top), peak)
    if "transparency" in image.info:
        levels[levels == image.info["transparency"]] = white
    levels *= 255 / white
    return Image.fromarray(levels.round(out=levels).clip(0, 255, out=levels).astype(np.uint8))
