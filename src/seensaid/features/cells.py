"""Grid cells as vectors in the text tower's space, so that a word can be looked for in each.

SigLIP pools its patches by attention. Given one cell, attention has nothing to choose, and the pooling
head becomes a small network that says what that cell alone shows. It finds far more small objects than
the pooled vector does, for about 1% of the backbone's cost.
"""

from __future__ import annotations

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from seensaid.base.devices import mixed_precision
from seensaid.features.backbone import Backbone

_HEAD = "vision_model.head."


class CellReader:
    def __init__(self, backbone: Backbone, device: torch.device) -> None:
        self._device = device
        self._weights: dict[str, Tensor] = {}
        for path in backbone.folder.glob("*.safetensors"):
            with safe_open(path, "pt") as file:
                names = [name for name in file.keys() if name.startswith(_HEAD)]  # noqa: SIM118 (not a dict)
                self._weights |= {n.removeprefix(_HEAD): file.get_tensor(n).float().to(device) for n in names}

    @staticmethod
    def supports(backbone: Backbone) -> bool:
        return backbone.config.get("model_type") == "siglip"

    @torch.no_grad()
    def vectors(self, grid: np.ndarray) -> Tensor:
        """Cached cells [images, cells, width] to unit vectors."""
        w = self._weights
        with mixed_precision(self._device):
            x = torch.from_numpy(grid).to(self._device).float()
            x = functional.linear(
                x, w["attention.in_proj_weight"].chunk(3)[2], w["attention.in_proj_bias"].chunk(3)[2]
            )
            x = self._linear("attention.out_proj", x).float()
            hidden = functional.layer_norm(
                x, x.shape[-1:], w["layernorm.weight"], w["layernorm.bias"], eps=1e-6
            )
            hidden = functional.gelu(self._linear("mlp.fc1", hidden), approximate="tanh")
            return functional.normalize(x + self._linear("mlp.fc2", hidden), dim=-1)

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])
