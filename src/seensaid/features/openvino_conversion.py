"""Converting a torch tower to an OpenVINO model with 8-bit weights."""

from __future__ import annotations

import sys
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from seensaid.base.errors import InputError

MODEL_FILE = "tower.xml"


def is_installed() -> bool:
    return find_spec("openvino") is not None


def import_openvino() -> Any:
    if not is_installed():
        raise InputError("int8 features need OpenVINO. Run `pip install openvino`.")
    # OpenVINO reports its use on import, unless it cannot import this package.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def convert(tower: nn.Module, example: np.ndarray, folder: Path) -> None:
    """`example` is a batch of at least two inputs."""
    openvino = import_openvino()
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
    openvino.save_model(model, folder / MODEL_FILE, compress_to_fp16=False)


def dequantise_products(model: Any) -> None:
    """Replace the 8-bit weights of each matrix product by the floats that they stand for."""
    from openvino import opset13 as ops

    for node in model.get_ops():
        if node.get_type_name() != "MatMul":
            continue
        scaled = node.input_value(1).get_node()
        if scaled.get_type_name() != "Multiply":
            continue
        centred, scale = (value.get_node() for value in scaled.input_values())
        if centred.get_type_name() != "Subtract":
            continue
        levels, zero = (value.get_node().input_value(0).get_node().data for value in centred.input_values())
        weights = np.subtract(levels, zero, dtype=np.float32)
        weights *= scale.data
        node.input(1).replace_source_output(ops.constant(weights, shared_memory=True).output(0))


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
