"""Running a tower with torch, on any device."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from seensaid.base.devices import has_bfloat16, is_out_of_memory
from seensaid.base.progress import log

Runner = Callable[[np.ndarray], list[np.ndarray]]
"""One batch in; each of the tower's outputs for it, as float32, or as float16 if it ran in that."""

# Small batches stay in a processor's cache; a GPU starts large and halves when its memory runs out.
_CPU_BATCH = 8
_ACCELERATOR_BATCH = 512


def float_type(precision: str, device: torch.device) -> torch.dtype:
    """Features of any precision are computed in a type that this device is fast in, and is no less exact."""
    if precision == "bfloat16":
        return torch.bfloat16 if has_bfloat16(device) else torch.float32
    return torch.float32 if precision == "float32" or device.type == "cpu" else torch.float16


class TorchRunner:
    def __init__(self, tower: nn.Module, device: torch.device, precision: str) -> None:
        self._tower = tower.eval().to(device, float_type(precision, device))
        self._device = device
        self._batch_size = _CPU_BATCH if device.type == "cpu" else _ACCELERATOR_BATCH

    def __call__(self, inputs: np.ndarray) -> list[np.ndarray]:
        while True:
            try:
                outputs = [self._run(batch) for batch in torch.from_numpy(inputs).split(self._batch_size)]
                return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]
            except RuntimeError as error:
                if self._batch_size == 1 or not is_out_of_memory(error):
                    raise
                self._batch_size //= 2

    @torch.inference_mode()
    def _run(self, batch: torch.Tensor) -> list[np.ndarray]:
        outputs = self._tower(batch.to(self._device))
        if outputs[0].dtype != torch.float16:
            outputs = [output.float() for output in outputs]
        elif not all(output.isfinite().all() for output in outputs):
            log.warning("This backbone overflows in float16, so it goes on in float32")
            self._tower.float()
            return self._run(batch)
        return [output.cpu().numpy() for output in outputs]
