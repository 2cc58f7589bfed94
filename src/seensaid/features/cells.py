"""Grid cells as vectors in the text tower's space, so that a word can be looked for in each.

SigLIP pools its patches by attention. Given one cell, attention has nothing to choose, and the pooling
head becomes a small network that says what that cell alone shows. It finds far more small objects than
the pooled vector does, for about 1% of the backbone's cost.
"""

from __future__ import annotations

from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from seensaid.base.devices import mixed_precision
from seensaid.features.backbone import Backbone

_HEAD = "vision_model.head."


class CellReader(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.value = nn.Linear(width, width)
        self.layernorm = nn.LayerNorm(width, eps=1e-6)
        self.fc1, self.fc2 = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.requires_grad_(False)

    @staticmethod
    def supports(backbone: Backbone) -> bool:
        return backbone.config.get("model_type") == "siglip" and backbone.has_text

    @classmethod
    def of(cls, backbone: Backbone) -> CellReader:
        head: dict[str, Tensor] = {}
        for path in backbone.folder.glob("*.safetensors"):
            with safe_open(path, "pt") as file:
                names = [name for name in file.keys() if name.startswith(_HEAD)]  # noqa: SIM118 (not a dict)
                head |= {
                    n.removeprefix(_HEAD).removeprefix("mlp."): file.get_tensor(n).float() for n in names
                }
        # Attention's value and output layers follow each other, and make one.
        output = head["attention.out_proj.weight"]
        head["value.weight"] = output @ head["attention.in_proj_weight"].chunk(3)[2]
        head["value.bias"] = (
            output @ head["attention.in_proj_bias"].chunk(3)[2] + head["attention.out_proj.bias"]
        )
        reader = cls(*head["fc2.weight"].shape)
        reader.load_state_dict({name: head[name] for name in reader.state_dict()})
        return reader

    def forward(self, grid: Tensor) -> Tensor:
        """Cells [images, cells, width] to unit vectors."""
        with mixed_precision(grid.device):
            x = self.value(grid.float()).float()
            hidden = functional.gelu(self.fc1(self.layernorm(x)), approximate="tanh")
            return functional.normalize(x + self.fc2(hidden), dim=-1)
