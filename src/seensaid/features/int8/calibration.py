"""The calibration files that ship with seensaid, one for each backbone that can run in `int8-static`.

`scripts/calibrate_static.py` rebuilds them. Reading one needs neither OpenVINO nor transformers.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save

from seensaid.features.backbone import Backbone
from seensaid.features.weights import Weights

FORMAT_VERSION = 1
FOLDER = Path(__file__).with_name("calibrations")


class Levels(NamedTuple):
    """Channel by channel, an activation is `step * (level - zero)`, for a level from 0 to 255."""

    step: np.ndarray
    zero: np.ndarray
    mean: np.ndarray
    """Of the activation."""
    extended: np.ndarray
    """The channels whose range needs more levels. Each mention adds a copy that covers the next 255."""


class Sinks(NamedTuple):
    """After SigLIP's first text layer, some positions hold one huge vector whatever the text.

    The keys and values of these attention sinks are computed once.
    """

    live: np.ndarray
    """The positions that are not sinks."""
    keys_and_values: np.ndarray
    """[layers after the first, 2, sinks, width]"""


class TowerCalibration(NamedTuple):
    levels: dict[str, Levels]
    """By the site of a matrix product, such as `3.fc1`."""
    probe_vectors: np.ndarray
    """What transformers gives for `features.probes`, in float32."""


_STORED_TYPES = Levels(step=np.float16, zero=np.uint8, mean=np.float16, extended=np.int16)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Calibration:
    image: TowerCalibration
    text: TowerCalibration
    sinks: Sinks

    def write(self, path: Path, backbone: Backbone) -> None:
        tensors = {
            "sinks/live": self.sinks.live.astype(np.int16),
            "sinks/keys_and_values": self.sinks.keys_and_values.astype(np.float16),
        }
        for side, tower in (("image", self.image), ("text", self.text)):
            tensors[f"{side}/probe_vectors"] = tower.probe_vectors.astype(np.float16)
            for site, levels in tower.levels.items():
                for field, values, kind in zip(Levels._fields, levels, _STORED_TYPES, strict=True):
                    tensors[f"{side}/{site}/{field}"] = values.astype(kind)
        path.write_bytes(save(tensors, {"version": str(FORMAT_VERSION), "backbone": _identity(backbone)}))

    @classmethod
    def read(cls, path: Path) -> Calibration:
        tensors = {
            name: values.astype(int if values.dtype == np.int16 else np.float32)
            for name, values in load_file(path).items()
        }

        def tower(side: str) -> TowerCalibration:
            sites = [
                name.split("/")[1] for name in tensors if name.startswith(side) and name.endswith("/step")
            ]
            levels = {
                site: Levels(*(tensors[f"{side}/{site}/{field}"] for field in Levels._fields))
                for site in sites
            }
            return TowerCalibration(levels, tensors[f"{side}/probe_vectors"])

        return cls(
            tower("image"), tower("text"), Sinks(*(tensors[f"sinks/{each}"] for each in Sinks._fields))
        )


def calibration_file(backbone: Backbone) -> Path | None:
    """The file that was made for these very weights, under any name and in any folder."""
    if backbone.config.get("model_type") != "siglip" or backbone.tuned:
        return None
    identity = _identity(backbone)
    for path in sorted(FOLDER.glob("*.safetensors")):
        with safe_open(path, "np") as file:
            if file.metadata()["backbone"] == identity:
                return path
    return None


def calibration_digest(path: Path) -> str:
    """Features from different calibrations differ, so this is part of their cache folder's name."""
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


def _identity(backbone: Backbone) -> str:
    return f"{Weights(backbone.folder).fingerprint()}, {backbone.preprocessing}"
