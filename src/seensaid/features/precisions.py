"""Which precision is fastest here, and what runs a tower in each.

A precision names a set of features. Where its own arithmetic is missing or slow, a more exact one stands in,
so a stored model or audit runs on any device.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from seensaid.base import defaults
from seensaid.base.errors import InputError
from seensaid.base.progress import log
from seensaid.features.backbone import Backbone
from seensaid.features.int8 import runtime
from seensaid.features.int8.calibration import Calibration, calibration_digest, calibration_file
from seensaid.features.runners import Runner, TorchRunner
from seensaid.features.signature import STATIC, Signature
from seensaid.features.text import TextInputs
from seensaid.features.towers import GridTower, ImageTower, TextTower, pool_to_grid


def fastest_precision(backbone: Backbone, device: torch.device) -> str:
    if device.type != "cpu":
        return "float16"
    if _runs_in_8_bits(backbone, "int8", device):
        return STATIC if calibration_file(backbone) else "int8"
    log.info("Encoding in float32 with torch: 8 bits need an x86-64 CPU, and SigLIP or a DINOv2 below giant")
    return "float32"


def cache_name(backbone: Backbone, signature: Signature) -> str:
    """The name of the folder for these features."""
    if signature.precision != STATIC:
        return signature.folder_name
    if (path := calibration_file(backbone)) is None:
        raise InputError(
            f"{STATIC} needs calibrated ranges, which ship for {defaults.BACKBONE} and not for "
            f"{backbone.name}. Pass --precision auto."
        )
    return replace(signature, revision=f"{signature.revision} {calibration_digest(path)}").folder_name


def image_runner(backbone: Backbone, signature: Signature, device: torch.device, cache: Path) -> Runner:
    """Gives pooled vectors and grid cells."""
    if not _runs_in_8_bits(backbone, signature.precision, device):
        return TorchRunner(GridTower(backbone, signature.grid), device, signature.precision)
    from seensaid.features.int8 import towers

    def in_float32() -> Runner:
        return TorchRunner(ImageTower(backbone), device, "float32")

    is_static = signature.precision == STATIC
    runner = towers.image_runner(backbone, _calibration(backbone), is_static, cache / "towers", in_float32)

    # One compiled tower serves every grid size.
    def run(pixels: np.ndarray) -> list[np.ndarray]:
        pooled, patches = runner(pixels)
        return [pooled, pool_to_grid(torch.from_numpy(patches), signature.grid).numpy()]

    return run


def text_runner(
    backbone: Backbone, inputs: TextInputs, precision: str, device: torch.device, cache: Path
) -> Runner:
    def in_torch() -> Runner:
        return TorchRunner(TextTower(backbone), device, precision)

    if not _runs_in_8_bits(backbone, precision, device):
        return in_torch()
    from seensaid.features.int8 import towers

    is_static = precision == STATIC
    return towers.text_runner(backbone, inputs, _calibration(backbone), is_static, cache / "towers", in_torch)


def _runs_in_8_bits(backbone: Backbone, precision: str, device: torch.device) -> bool:
    config = backbone.config
    is_dinov2 = config.get("model_type") == "dinov2" and config.get("qkv_bias", True)
    has_graph = config.get("model_type") == "siglip" or (is_dinov2 and not config.get("use_swiglu_ffn"))
    return precision in ("int8", STATIC) and has_graph and not backbone.tuned and runtime.is_available(device)


def _calibration(backbone: Backbone) -> Calibration | None:
    return Calibration.read(path) if (path := calibration_file(backbone)) else None
