"""Fixed inputs on which a converted tower is compared with float32. They do not depend on a user's data."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageDraw

TEXTS = (
    "a photo of a kettle.",
    "two people walk past a red door on a wet street.",
    "sunset, lake, boat, holiday",
    "an old brown dog is asleep under the kitchen table",
)


def images(height: int, width: int, count: int = 4) -> np.ndarray:
    """Coloured shapes on smooth grounds, as bytes [count, height, width, 3]."""
    rng, pictures = np.random.default_rng(0), []
    for _ in range(count):
        ground = Image.fromarray(rng.integers(256, size=(3, 3, 3), dtype=np.uint8))
        picture = ground.resize((width, height), Image.Resampling.BICUBIC)
        pen = ImageDraw.Draw(picture)
        for draw in (pen.rectangle, pen.ellipse) * 2:
            corners = np.sort(rng.random((2, 2)), axis=0) * (width, height)
            draw(corners.ravel().tolist(), fill=tuple(rng.integers(256, size=3).tolist()))
        pictures.append(np.asarray(picture))
    return np.stack(pictures)
