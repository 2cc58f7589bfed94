"""Finding a backbone's files, and what they say without loading it."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from seensaid.base.errors import InputError
from seensaid.base.files import read_json
from seensaid.base.progress import log

# Pickled weights and a repository's own code are never fetched.
_FILES = ("*.json", "*.safetensors", "*.model", "*.txt")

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

    def pixels(self, image: Image.Image) -> np.ndarray:
        return np.asarray(image.resize((self.width, self.height), self.resample))

    def __str__(self) -> str:
        return f"whole image, {self.width}x{self.height}, filter {self.resample}, {self.mean} ± {self.std}"


@dataclass(frozen=True)
class Backbone:
    name: str
    folder: Path
    revision: str

    @classmethod
    def locate(cls, name: str, revision: str | None = None) -> Backbone:
        """Find a local folder or a Hub model. The network is used only for one that is not yet on disk."""
        if not Path(name).is_dir():
            folder = _snapshot(name, revision)
            return cls(name, folder, folder.name)
        folder = Path(name).resolve()
        found = _folder_revision(folder)
        if revision not in (None, found):
            raise InputError(
                f"The backbone in {folder} has changed since this model was trained, or is another one. "
                "Restore it, or give its folder as --backbone."
            )
        return cls(str(folder), folder, found)

    @cached_property
    def config(self) -> dict[str, Any]:
        return dict(read_json(self.folder / "config.json"))

    @property
    def has_text(self) -> bool:
        return "text_config" in self.config

    @cached_property
    def preprocessing(self) -> Preprocessing:
        path = self.folder / "preprocessor_config.json"
        try:
            return Preprocessing.from_config(read_json(path))
        except (InputError, KeyError) as error:
            raise InputError(
                f"{self.name} gives no fixed image size, mean and deviation in {path.name}. "
                "Choose a vision or image-text model with a fixed input size."
            ) from error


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
    return (folder / "preprocessor_config.json").exists() and any(folder.glob("*.safetensors"))


def _folder_revision(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for pattern in _FILES for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]
