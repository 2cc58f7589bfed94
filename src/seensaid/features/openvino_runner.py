"""Running a converted tower with OpenVINO."""

from __future__ import annotations

import hashlib
import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from seensaid.base.devices import has_amx, has_vnni
from seensaid.base.progress import log
from seensaid.features.derived import derived_folder
from seensaid.features.openvino_conversion import MODEL_FILE, dequantise_products, import_openvino

_COMPILED_FILE = "compiled.blob"


@dataclass(frozen=True, kw_only=True)
class Settings:
    name: str
    float32: bool = False
    """Else OpenVINO chooses the type of the activations: bfloat16, where the processor has it."""
    activation_group: int = 128
    """Activations are quantised as they come, in groups of this size. 0 leaves them as floats."""
    dequantised: bool = False


def dynamic_settings() -> list[Settings]:
    """The ways to run a tower with 8-bit weights, fastest first."""
    settings = [
        Settings(name="openvino"),
        Settings(name="openvino-float32", float32=True),
        Settings(name="openvino-float32-activations", float32=True, activation_group=0),
    ]
    # On AMX, OpenVINO unpacks 8-bit weights anew for every product, which takes as long as the product.
    return [Settings(name="openvino-amx", dequantised=True), *settings] if has_amx() else settings


def platform() -> str:
    """What decides which kernels run."""
    openvino = import_openvino()
    core = openvino.Core()
    name, types = (core.get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES"))
    vectors = torch.backends.cpu.get_cpu_capability()
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA", "")
    parts = name, *types, vectors, "VNNI" * has_vnni(), "AMX" * has_amx(), limit, openvino.__version__
    return " ".join(filter(None, parts))


def compile_converted(folder: Path, settings: Settings) -> Any:
    core = import_openvino().Core()
    model = core.read_model(folder / MODEL_FILE)
    if settings.dequantised:
        dequantise_products(model)
    return core.compile_model(model, "CPU", _config(settings))


def compile_once(graph: Callable[[], Any], tower: Path, settings: Settings) -> Any:
    """Keeps the model as it was compiled for this platform, beside `tower`. It loads twice as fast."""
    core = import_openvino().Core()

    def build(scratch: Path) -> None:
        log.info("Compiling the %s tower for this CPU, once", tower.name)
        blob = io.BytesIO()
        core.compile_model(graph(), "CPU", _config(settings)).export_model(blob)
        (scratch / _COMPILED_FILE).write_bytes(blob.getbuffer())

    digest = hashlib.sha256(f"{platform()} {settings}".encode()).hexdigest()[:12]
    folder = derived_folder(tower.with_name(f"{tower.name}-{digest}"), build)
    return core.import_model((folder / _COMPILED_FILE).read_bytes(), "CPU", _config(settings))


def _config(settings: Settings) -> dict[str, int | str]:
    threads = torch.get_num_threads()
    config: dict[str, int | str] = {
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": settings.activation_group,
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": min(threads, 8),
        "ENABLE_CPU_PINNING": False,
    }
    return config | {"INFERENCE_PRECISION_HINT": "f32"} if settings.float32 else config


class OpenVinoRunner:
    def __init__(
        self, compiled: Any, items_per_request: int, prepare: Callable[[np.ndarray], np.ndarray] = np.asarray
    ) -> None:
        """`prepare` turns the items of one request into the model's input."""
        self._queue = import_openvino().AsyncInferQueue(compiled)
        self._items_per_request, self._prepare = items_per_request, prepare

    def __call__(self, inputs: np.ndarray) -> list[np.ndarray]:
        done: dict[int, list[np.ndarray]] = {}

        def keep(request: Any, start: int) -> None:
            done[start] = [tensor.data.copy() for tensor in request.output_tensors]

        self._queue.set_callback(keep)
        starts = range(0, len(inputs), self._items_per_request)
        for start in starts:
            self._queue.start_async([self._prepare(inputs[start : start + self._items_per_request])], start)
        self._queue.wait_all()
        return [np.concatenate(parts) for parts in zip(*(done[start] for start in starts), strict=True)]
