"""Compiling a graph for this processor with OpenVINO, and running it."""

from __future__ import annotations

import hashlib
import io
import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

from seensaid.base.devices import has_amx, has_vnni
from seensaid.base.progress import log
from seensaid.features.derived import derived_folder

# Raise it when a graph changes, so that those in a cache are compiled and checked again.
_GRAPH_VERSION = 2
_COMPILED_FILE = "compiled.blob"
_MOST_STREAMS = 8


def is_available(device: torch.device) -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return device.type == "cpu" and is_x86 and find_spec("openvino") is not None


def import_openvino() -> Any:
    # OpenVINO reports its use on import, unless it cannot import this package.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def platform() -> str:
    """What decides which graphs and kernels run."""
    openvino = import_openvino()
    core = openvino.Core()
    name, types = (core.get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES"))
    vectors = torch.backends.cpu.get_cpu_capability()
    limits = (os.environ.get(each) for each in ("ONEDNN_MAX_CPU_ISA", "OV_CPU_MAX_ISA"))
    parts = name, *types, vectors, "VNNI" * has_vnni(), "AMX" * has_amx(), *limits, openvino.__version__
    return " ".join([*filter(None, parts), f"graphs {_GRAPH_VERSION}"])


def compile_once(
    graph: Callable[[], Any], place: Path, *, bfloat16: bool = False, batched: bool = True
) -> Any:
    """Keeps the compiled model beside `place`, from where it loads several times as fast.

    `bfloat16` is the type of the activations between products. With `batched`, each thread takes a request
    of its own. Without it, all threads share one.
    """
    core, threads = import_openvino().Core(), torch.get_num_threads()
    config = {
        "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 else "f32",
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": min(threads, _MOST_STREAMS) if batched else 1,
        "ENABLE_CPU_PINNING": False,
    }

    def build(scratch: Path) -> None:
        log.info("Compiling the %s model for this CPU, once", place.name)
        blob = io.BytesIO()
        core.compile_model(graph(), "CPU", config).export_model(blob)
        (scratch / _COMPILED_FILE).write_bytes(blob.getbuffer())

    digest = hashlib.sha256(f"{platform()} {bfloat16}".encode()).hexdigest()[:12]
    folder = derived_folder(place.with_name(f"{place.name}-{digest}"), build)
    return core.import_model((folder / _COMPILED_FILE).read_bytes(), "CPU", config)


class OpenVinoRunner:
    def __init__(
        self, compiled: Any, batch: int, prepare: Callable[[np.ndarray], np.ndarray] = np.asarray
    ) -> None:
        """`prepare` turns the items of one request into the model's input."""
        self._queue = import_openvino().AsyncInferQueue(compiled)
        self._batch, self._prepare = batch, prepare
        self._is_fixed = compiled.input().partial_shape.is_static

    def __call__(self, inputs: np.ndarray) -> list[np.ndarray]:
        done: dict[int, list[np.ndarray]] = {}

        def keep(request: Any, start: int) -> None:
            done[start] = [tensor.data.copy() for tensor in request.output_tensors]

        self._queue.set_callback(keep)
        starts = range(0, len(inputs), self._batch)
        for start in starts:
            items = inputs[start : start + self._batch]
            if self._is_fixed and len(items) < self._batch:
                items = np.resize(items, (self._batch, *items.shape[1:]))
            self._queue.start_async([self._prepare(items)], start)
        self._queue.wait_all()
        return [
            np.concatenate(parts)[: len(inputs)] for parts in zip(*(done[at] for at in starts), strict=True)
        ]
