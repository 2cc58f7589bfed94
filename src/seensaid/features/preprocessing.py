"""How a picture becomes a backbone's input."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

_DESCRIPTION = re.compile(r"whole image, (\d+)x(\d+), filter (\d), \((.*?),?\) ± \((.*?),?\)")


@dataclass(frozen=True)
class Preprocessing:
    """The whole image is scaled to the input's shape. A crop would hide things that a caption names."""

    height: int
    width: int
    resample: int
    mean: tuple[float, ...]
    """Of each channel, where white is 1."""
    std: tuple[float, ...]

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Preprocessing:
        """From the settings of a transformers image processor. Raises KeyError for one that is missing."""
        size = config["crop_size"] if config.get("do_center_crop") else config["size"]
        if isinstance(size, int):
            size = {"shortest_edge": size}
        side = size.get("shortest_edge")
        normalises = config.get("do_normalize", True)
        white = 255 * config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 255

        def by_channel(value: float | list[float]) -> tuple[float, ...]:
            values = value if isinstance(value, list | tuple) else [value] * 3
            return tuple(each if math.isclose(white, 1, rel_tol=1e-4) else each / white for each in values)

        return cls(
            height=side or size["height"],
            width=side or size["width"],
            resample=int(config.get("resample", Image.Resampling.BILINEAR)),
            mean=by_channel(config["image_mean"] if normalises else 0.0),
            std=by_channel(config["image_std"] if normalises else 1.0),
        )

    @classmethod
    def from_timm(cls, config: dict[str, Any], side: int | None) -> Preprocessing:
        _, height, width = config["input_size"]
        return cls(
            height=side or height,
            width=side or width,
            resample=Image.Resampling[config["interpolation"].upper()].value,
            mean=tuple(config["mean"]),
            std=tuple(config["std"]),
        )

    @classmethod
    def parse(cls, description: str) -> Preprocessing | None:
        """The inverse of `str`, or None for any other text."""
        if not (parts := _DESCRIPTION.fullmatch(description)):
            return None
        width, height, resample = map(int, parts.groups()[:3])
        mean, std = (
            tuple(int(each) if each.strip().isdigit() else float(each) for each in numbers.split(","))
            for numbers in parts.groups()[3:]
        )
        return cls(height, width, resample, mean, std)

    def pixels(self, image: Image.Image) -> np.ndarray:
        return np.asarray(image.resize((self.width, self.height), self.resample))

    def __str__(self) -> str:
        return f"whole image, {self.width}x{self.height}, filter {self.resample}, {self.mean} ± {self.std}"
