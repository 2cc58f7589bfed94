"""Which precision is fastest here, and what runs a tower in each."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from seensaid.base import defaults
from seensaid.base.devices import has_amx, has_avx512
from seensaid.base.errors import InputError
from seensaid.base.progress import log
from seensaid.features import integer_layers, openvino_conversion, openvino_runner, probes
from seensaid.features.agreement import Reference, agreeing_runner
from seensaid.features.backbone import Backbone
from seensaid.features.derived import derived_folder
from seensaid.features.runners import Runner, TorchRunner
from seensaid.features.signature import STATIC, Signature
from seensaid.features.sinks import SinklessTextTower
from seensaid.features.static.calibration import Calibration, calibration_digest, calibration_file
from seensaid.features.text import TextInputs
from seensaid.features.towers import GridTower, ImageTower, TextTower, pool_to_grid

# The model types whose 8-bit features were measured against float32.
_MEASURED_MODEL_TYPES = ("siglip", "dinov2")


def fastest_precision(backbone: Backbone, device: torch.device, allow_static: bool = False) -> str:
    if device.type != "cpu":
        return "float16"
    # With AVX2 alone, OpenVINO's integer products are no faster than floats.
    if allow_static and has_avx512() and openvino_conversion.is_installed() and calibration_file(backbone):
        return STATIC
    can_run = integer_layers.are_fastest_here() or openvino_conversion.is_installed()
    if can_run and backbone.config.get("model_type") in _MEASURED_MODEL_TYPES:
        return "int8"
    log.info("Encoding in float32 with torch: 8 bits need an x86-64 CPU and a SigLIP or DINOv2 backbone")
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
    if signature.precision not in ("int8", STATIC):
        return TorchRunner(GridTower(backbone, signature.grid), device, signature.precision)
    towers = cache / "towers"
    dynamic = functools.partial(_dynamic_image_runner, backbone, towers / "image")
    if signature.precision == STATIC and (path := calibration_file(backbone)):
        from seensaid.features.static import towers as static

        runner = static.image_runner(backbone, Calibration.read(path), towers / "static-image", dynamic)
    else:
        runner = dynamic()

    # One converted tower serves every grid size.
    def run(pixels: np.ndarray) -> list[np.ndarray]:
        pooled, patches = runner(pixels)
        return [pooled, pool_to_grid(torch.from_numpy(patches), signature.grid).numpy()]

    return run


def text_runner(
    backbone: Backbone, inputs: TextInputs, precision: str, device: torch.device, cache: Path
) -> Runner:
    if precision not in ("int8", STATIC):
        return TorchRunner(TextTower(backbone), device, precision)
    towers = cache / "towers"
    dynamic = functools.partial(_dynamic_text_runner, backbone, inputs, towers / "text")
    if precision == STATIC and (path := calibration_file(backbone)):
        from seensaid.features.static import towers as static

        return static.text_runner(backbone, inputs, Calibration.read(path), towers / "static-text", dynamic)
    return dynamic()


def _dynamic_image_runner(backbone: Backbone, folder: Path) -> Runner:
    examples = probes.images(backbone.preprocessing.height, backbone.preprocessing.width)
    per_request = 8 if has_amx() else 4
    return _int8_runner(lambda: ImageTower(backbone), examples, folder, per_thread=1, per_request=per_request)


def _dynamic_text_runner(backbone: Backbone, inputs: TextInputs, folder: Path) -> Runner:
    examples, per_request = inputs.pieces(probes.TEXTS)[0], 32 if has_amx() else 4

    def shorten(tower: nn.Module) -> nn.Module:
        assert isinstance(tower, TextTower)
        is_siglip = backbone.config["model_type"] == "siglip"
        return SinklessTextTower(tower, torch.from_numpy(examples)) if is_siglip else tower

    return _int8_runner(
        lambda: TextTower(backbone), examples, folder, per_thread=4, per_request=per_request, shorten=shorten
    )


def _int8_runner(
    load_tower: Callable[[], nn.Module],
    examples: np.ndarray,
    folder: Path,
    *,
    per_thread: int,
    per_request: int,
    shorten: Callable[[nn.Module], nn.Module] = lambda tower: tower,
) -> Runner:
    """`per_thread` items, about 200 tokens, stay in a core's cache under torch.

    `per_request` is OpenVINO's batch. AMX needs a larger one, or it waits for the weights to arrive.
    """
    cpu, shared_tower = torch.device("cpu"), functools.cache(load_tower)

    def in_torch() -> Runner:
        tower = integer_layers.with_integer_layers(shorten(shared_tower()))
        shared_tower.cache_clear()  # Its layers were replaced in place.
        return TorchRunner(tower, cpu, "float32", per_thread * torch.get_num_threads())

    def in_float32() -> Runner:
        return TorchRunner(shared_tower(), cpu, "float32")

    def convert(scratch: Path) -> None:
        log.info("Converting the %s tower to 8 bits, once", folder.name)
        openvino_conversion.convert(shorten(shared_tower()), examples, scratch)

    def in_openvino(settings: openvino_runner.Settings) -> Runner:
        compiled = openvino_runner.compile_converted(derived_folder(folder, convert), settings)
        return openvino_runner.OpenVinoRunner(compiled, per_request)

    engines: dict[str, Callable[[], Runner]]
    if integer_layers.are_fastest_here():
        engines, platform = {"torch-int8": in_torch}, f"AVX2, torch {torch.__version__}"
    else:
        engines = {
            each.name: functools.partial(in_openvino, each) for each in openvino_runner.dynamic_settings()
        }
        platform = openvino_runner.platform()
    reference = Reference(examples, lambda: in_float32()(examples), in_float32)
    return agreeing_runner(engines, reference, platform=platform, tower=folder)
