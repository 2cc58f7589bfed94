"""Finding a backbone's files, and what they say without loading it."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from torch import Tensor

from seensaid.base.choices import require_range
from seensaid.base.errors import InputError
from seensaid.base.files import read_json
from seensaid.base.progress import log

# Pickled weights and a repository's own code are never fetched.
_FILES = ("*.json", "*.safetensors", "*.model", "*.txt")
_SIZED_NAME = re.compile(r"(.*?)(?:@(\d{1,9})px)?", re.DOTALL)
_SMALLEST_SIDE, _LARGEST_SIDE = 32, 2048

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@dataclass(frozen=True)
class Preprocessing:
    """The whole image is scaled to the input's shape. A crop would hide things that a caption names."""

    height: int
    width: int
    resample: int
    mean: tuple[float, ...]
    std: tuple[float, ...]

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Preprocessing:
        size = config["crop_size"] if config.get("do_center_crop") else config["size"]
        if isinstance(size, int):
            size = {"shortest_edge": size}
        side = size.get("shortest_edge")
        return cls(
            height=side or size["height"],
            width=side or size["width"],
            resample=config.get("resample", Image.Resampling.BILINEAR.value),
            mean=tuple(config["image_mean"]),
            std=tuple(config["image_std"]),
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

    def pixels(self, image: Image.Image) -> np.ndarray:
        return np.asarray(image.resize((self.width, self.height), self.resample))

    def __str__(self) -> str:
        return f"whole image, {self.width}x{self.height}, filter {self.resample}, {self.mean} ± {self.std}"


@dataclass(frozen=True)
class Backbone:
    name: str
    folder: Path
    revision: str
    side: int | None = None
    """The input's side in pixels, where the name ends in one: `timm/vgg16.tv_in1k@576px`."""
    tuned: Mapping[str, Tensor] = field(default_factory=dict, repr=False, compare=False)
    """Weights that replace the image tower's own."""

    @classmethod
    def locate(cls, name: str, revision: str | None = None) -> Backbone:
        """Find a local folder or a Hub model. The network is used only for one that is not yet on disk."""
        parts = _SIZED_NAME.fullmatch(name)
        assert parts
        place, side = parts[1], int(parts[2]) if parts[2] else None
        if side is not None:
            require_range("the backbone's input size", side, _SMALLEST_SIDE, _LARGEST_SIDE)
        if not Path(place).is_dir():
            folder = _snapshot(place, revision)
            return cls(name, folder, folder.name, side)
        folder = Path(place).resolve()
        found = _folder_revision(folder)
        if revision not in (None, found):
            raise InputError(
                f"The backbone in {folder} has changed since this model was trained, or is another one. "
                "Restore it, or give its folder as --backbone."
            )
        return cls(str(folder) + name.removeprefix(place), folder, found, side)

    @cached_property
    def config(self) -> dict[str, Any]:
        return dict(read_json(self.folder / "config.json"))

    @property
    def has_text(self) -> bool:
        """Whether texts can be compared with its images. Tuning moves the images away from them."""
        return "text_config" in self.config and not self.tuned

    @property
    def is_timm(self) -> bool:
        return "pretrained_cfg" in self.config

    @cached_property
    def preprocessing(self) -> Preprocessing:
        if self.side and not (self.is_timm and not self.config["pretrained_cfg"].get("fixed_input_size")):
            raise InputError(
                f"{self.name}: only a convolutional timm model takes another input size. "
                f"Leave out @{self.side}px."
            )
        path = self.folder / ("config.json" if self.is_timm else "preprocessor_config.json")
        try:
            if self.is_timm:
                return Preprocessing.from_timm(self.config["pretrained_cfg"], self.side)
            return Preprocessing.from_config(read_json(path))
        except (InputError, KeyError) as error:
            raise InputError(
                f"{self.name} gives no fixed image size, mean and deviation in {path.name}. "
                "Choose a vision or image-text model with a fixed input size."
            ) from error


def moved_name(name: str, new_place: str) -> str:
    """The backbone `name` in its new place. It keeps its input size."""
    old, new = _SIZED_NAME.fullmatch(name), _SIZED_NAME.fullmatch(new_place)
    assert old and new
    return new[1] + name.removeprefix(old[1])


def _snapshot(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    def fetch(offline: bool) -> Path:
        files = list(_FILES)
        return Path(
            snapshot_download(name, revision=revision, allow_patterns=files, local_files_only=offline)
        )

    try:
        try:
            if _is_complete(folder := fetch(offline=True)):
                return folder
        except LocalEntryNotFoundError:
            pass
        log.info("Downloading %s", name)
        return fetch(offline=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Backbone {name!r} is not a folder and could not be downloaded ({type(error).__name__}). "
            "Check the connection, or give the right name or folder as --backbone."
        ) from error


def _is_complete(folder: Path) -> bool:
    if not (folder / "config.json").exists() or not any(folder.glob("*.safetensors")):
        return False
    return (folder / "preprocessor_config.json").exists() or Backbone("", folder, "").is_timm


def _folder_revision(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for pattern in _FILES for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]
