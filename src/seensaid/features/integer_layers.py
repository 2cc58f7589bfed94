"""8-bit matrix products in torch, for AVX2 processors. On those, OpenVINO's are no faster than floats."""

from __future__ import annotations

import torch
from torch import Tensor, nn

# Without VNNI, two products are summed in 16 bits: 2 × 255 × 63 still fits.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT = 127
_ZERO = 128
_BLOCK = 32


def are_fastest_here() -> bool:
    return torch.backends.cpu.get_cpu_capability() == "AVX2"


def with_integer_layers(tower: nn.Module) -> nn.Module:
    """Replace, in place, the linear layers of a transformer's blocks."""
    quantiser = _Quantiser()
    for blocks in [module for module in tower.modules() if isinstance(module, nn.ModuleList)]:
        for parent in list(blocks.modules()):
            for name, layer in parent.named_children():
                if type(layer) is nn.Linear and layer.in_features % _BLOCK == 0:
                    setattr(parent, name, IntegerLinear(layer, quantiser))
                elif type(layer).__name__ == "GELUTanh":
                    # torch's exact form is four times as fast, and differs by less than a byte's step.
                    setattr(parent, name, nn.GELU())
    return tower


class _Quantiser:
    """A few channels dwarf the others. A Hadamard rotation spreads them out, and cancels in the product."""

    def __init__(self) -> None:
        from scipy.linalg import hadamard

        self._rotation = torch.from_numpy(hadamard(_BLOCK)).float() / _BLOCK**0.5
        self._latest: tuple[Tensor, Tensor, Tensor] | None = None

    def rotated(self, rows: Tensor) -> Tensor:
        return (rows.reshape(-1, _BLOCK) @ self._rotation).view(-1, rows.shape[-1])

    def __call__(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Each token as bytes, and the size of its steps. Query, key and value share one result."""
        if self._latest is None or self._latest[0] is not inputs:
            rows = self.rotated(inputs)
            steps = torch.maximum(rows.amax(1, True), -rows.amin(1, True)).clamp(min=1e-12) / _LARGEST_INPUT
            levels = rows.div_(steps).add_(_ZERO + 0.5).short().byte()  # Faster than one cast.
            self._latest = inputs, levels, steps
        return self._latest[1:]


class IntegerLinear(nn.Module):
    def __init__(self, layer: nn.Linear, quantiser: _Quantiser) -> None:
        super().__init__()
        weights = quantiser.rotated(layer.weight.detach())
        self._steps = weights.abs().amax(1).clamp(min=1e-12) / _LARGEST_WEIGHT
        levels = (weights / self._steps[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self._zeros = torch.zeros(len(weights), dtype=torch.int64)
        self._bias = torch.zeros(len(weights)) if layer.bias is None else layer.bias.detach().clone()
        self._quantiser = quantiser

    def forward(self, inputs: Tensor) -> Tensor:
        levels, steps = self._quantiser(inputs)
        sums = torch.ops.onednn.qlinear_pointwise(
            levels,
            1.0,
            _ZERO,
            self._packed,
            self._steps,
            self._zeros,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return torch.addcmul(self._bias, sums, steps, out=sums).view(*inputs.shape[:-1], -1)
