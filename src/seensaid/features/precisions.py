"""Which precision is fastest here, and what runs a tower in each."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn

from seensaid.base.progress import log
from seensaid.features import integer_layers, openvino_runner
from seensaid.features.backbone import Backbone
from seensaid.features.runners import Runner, TorchRunner
from seensaid.features.signature import Signature
from seensaid.features.sinks import SinklessTextTower
from seensaid.features.text import TextInputs
from seensaid.features.towers import GridTower, ImageTower, TextTower, pool_to_grid

# The model types whose 8-bit features were measured against float32.
_MEASURED_MODEL_TYPES = ("siglip", "dinov2")

_PROBES = (
    "a photo of a kettle.",
    "two people walk past a red door on a wet street.",
    "sunset, lake, boat, holiday",
    "an old brown dog is asleep under the kitchen table",
)


def fastest_precision(backbone: Backbone, device: torch.device) -> str:
    if device.type != "cpu":
        return "float16"
    can_run = integer_layers.are_fastest_here() or openvino_runner.is_installed()
    if can_run and backbone.config.get("model_type") in _MEASURED_MODEL_TYPES:
        return "int8"
    log.info("Encoding in float32 with torch: 8 bits need an x86-64 CPU and a SigLIP or DINOv2 backbone")
    return "float32"


def image_runner(backbone: Backbone, signature: Signature, device: torch.device, cache: Path) -> Runner:
    """Gives pooled vectors and grid cells."""
    if signature.precision != "int8":
        return TorchRunner(GridTower(backbone, signature.grid), device, signature.precision)
    example = np.zeros((2, backbone.preprocessing.height, backbone.preprocessing.width, 3), np.uint8)
    # One converted tower serves every grid size.
    runner = _int8_runner(lambda: ImageTower(backbone), example, cache / "towers" / "image", per_thread=1)

    def run(pixels: np.ndarray) -> list[np.ndarray]:
        pooled, patches = runner(pixels)
        return [pooled, pool_to_grid(torch.from_numpy(patches), signature.grid).numpy()]

    return run


def text_runner(
    backbone: Backbone, inputs: TextInputs, precision: str, device: torch.device, cache: Path
) -> Runner:
    if precision != "int8":
        return TorchRunner(TextTower(backbone), device, precision)
    probes = inputs.pieces(_PROBES)[0]

    def load_tower() -> nn.Module:
        tower = TextTower(backbone)
        is_siglip = backbone.config["model_type"] == "siglip"
        return SinklessTextTower(tower, torch.from_numpy(probes)) if is_siglip else tower

    return _int8_runner(load_tower, probes, cache / "towers" / "text", per_thread=4)


def _int8_runner(
    load_tower: Callable[[], nn.Module], example: np.ndarray, folder: Path, per_thread: int
) -> Runner:
    """`per_thread` items are about 200 tokens, which stay in a core's cache."""
    if integer_layers.are_fastest_here():
        tower = integer_layers.with_integer_layers(load_tower())
        return TorchRunner(tower, torch.device("cpu"), "float32", per_thread * torch.get_num_threads())
    return openvino_runner.OpenVinoRunner(load_tower, example, folder)
