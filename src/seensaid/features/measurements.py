"""A few numbers about an image's pixels, taken while it is decoded and cached with its features."""

from __future__ import annotations

import numpy as np
from PIL import Image

VERSION = 0
"""Names the store. After a change, images are decoded again but not encoded again."""


def measure(image: Image.Image, pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """`pixels` is the backbone's input, and `size` the width and height in the file."""
    return np.array([*np.log2(size), pixels.mean()], np.float32)
