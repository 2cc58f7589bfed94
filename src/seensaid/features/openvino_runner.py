"""Running a tower with OpenVINO: 8-bit weights, and activations quantised as they come."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from torch import nn

from seensaid.base.errors import InputError
from seensaid.base.files import atomic
from seensaid.base.progress import log

_ACTIVATION_GROUP = 128
_ITEMS_PER_REQUEST = 4


def is_installed() -> bool:
    return find_spec("openvino") is not None


class OpenVinoRunner:
    def __init__(self, load_tower: Callable[[], nn.Module], example: np.ndarray, folder: Path) -> None:
        """`folder` keeps the converted tower, so `load_tower` is called only the first time."""
        openvino = _import_openvino()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                log.info("Converting the %s tower to 8 bits, once", folder.name)
                _convert(load_tower(), example, folder)
        threads = torch.get_num_threads()
        settings = {
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": _ACTIVATION_GROUP,
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": min(threads, 8),
            "ENABLE_CPU_PINNING": False,
        }
        compiled = openvino.Core().compile_model(folder / "tower.xml", "CPU", settings)
        self._queue = openvino.AsyncInferQueue(compiled)

    def __call__(self, inputs: np.ndarray) -> list[np.ndarray]:
        done: dict[int, list[np.ndarray]] = {}

        def keep(request: Any, start: int) -> None:
            done[start] = [tensor.data.copy() for tensor in request.output_tensors]

        self._queue.set_callback(keep)
        starts = range(0, len(inputs), _ITEMS_PER_REQUEST)
        for start in starts:
            self._queue.start_async([inputs[start : start + _ITEMS_PER_REQUEST]], start)
        self._queue.wait_all()
        return [np.concatenate(parts) for parts in zip(*(done[start] for start in starts), strict=True)]


def _import_openvino() -> Any:
    if not is_installed():
        raise InputError("int8 features need OpenVINO. Run `pip install openvino`.")
    # OpenVINO reports its use on import, unless it cannot import this package.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def _convert(tower: nn.Module, example: np.ndarray, folder: Path) -> None:
    openvino = _import_openvino()
    with warnings.catch_warnings(action="ignore"):
        # OpenVINO's own tracing needs `torch.jit.trace`, which recent torch lacks.
        any_batch = ({0: torch.export.Dim.DYNAMIC},)
        program = torch.export.export(tower.eval(), (torch.from_numpy(example),), dynamic_shapes=any_batch)
        model = openvino.convert_model(program, input=[-1, *example.shape[1:]])
    for node in model.get_ops():
        if node.get_type_name() == "MatMul" and node.get_transpose_b():
            _quantise(node.input(1))
        elif node.get_type_name() == "Gather":
            _quantise(node.input(0))
    with atomic(folder) as scratch:
        scratch.mkdir()
        openvino.save_model(model, scratch / "tower.xml", compress_to_fp16=False)


def _quantise(port: Any) -> None:
    """Replace a weight matrix by `(bytes - zero) * scale` per row, which OpenVINO runs in integers."""
    from openvino import opset13 as ops

    source = port.get_source_output().get_node()
    if source.get_type_name() != "Constant" or source.data.ndim != 2 or source.data.dtype != np.float32:
        return
    weights = source.data
    lowest, highest = weights.min(1, keepdims=True).clip(max=0), weights.max(1, keepdims=True).clip(min=0)
    scale = ((highest - lowest) / 255).clip(min=1e-12)
    zero = np.round(-lowest / scale)
    levels = np.empty(weights.shape, np.uint8)
    for start in range(0, len(weights), 4096):  # A token table can be most of a gigabyte.
        rows = slice(start, start + 4096)
        levels[rows] = (np.round(weights[rows] / scale[rows]) + zero[rows]).clip(0, 255)
    centred = ops.subtract(
        ops.convert(ops.constant(levels), np.float32),
        ops.convert(ops.constant(zero.astype(np.uint8)), np.float32),
    )
    port.replace_source_output(ops.multiply(centred, ops.constant(scale)).output(0))
