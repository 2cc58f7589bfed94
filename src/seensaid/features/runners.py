"""Running a tower with torch, on any device."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from seensaid.base.devices import is_out_of_memory

Runner = Callable[[np.ndarray], list[np.ndarray]]
"""One batch in; each of the tower's outputs for it, as float32."""

# Small batches stay in a processor's cache; a GPU starts large and halves when its memory runs out.
_CPU_BATCH = 8
_ACCELERATOR_BATCH = 512


class TorchRunner:
    def __init__(
        self, tower: nn.Module, device: torch.device, precision: str, cpu_batch: int = _CPU_BATCH
    ) -> None:
        self._tower = tower.eval().to(device, getattr(torch, precision))
        self._device = device
        self._batch_size = cpu_batch if device.type == "cpu" else _ACCELERATOR_BATCH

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
        return [output.float().cpu().numpy() for output in self._tower(batch.to(self._device))]
