"""Transformer parts."""

from __future__ import annotations

import torch
from torch import Tensor, nn


class Attention(nn.Module):
    """Keys and values are projected in a call of their own, so that they can be cached."""

    def __init__(self, width: int, heads: int, projects: bool = True) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, width) if projects else nn.Identity()

    def keys_and_values(self, source: Tensor, positions: Tensor | None = None) -> Tensor:
        """[..., length, width] to [..., heads, 2, length, width of a head], which is read with no copy.

        `positions` are added to what the keys are made from.
        """
        both = self.key_value(source)
        if positions is not None:
            width = source.shape[-1]
            both = both + nn.functional.pad(positions @ self.key_value.weight[:width].T, (0, width))
        return both.unflatten(-1, (2, self.heads, -1)).transpose(-4, -2).contiguous()

    def by_head(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def forward(self, x: Tensor, keys_and_values: Tensor, bias: Tensor | None = None) -> Tensor:
        # Written out: on sequences this short, torch's fused kernel is up to nine times slower on a CPU.
        queries = self.by_head(self.query(x))
        keys, values = keys_and_values.unbind(2)
        logits = _product(queries, keys.mT) * queries.shape[-1] ** -0.5
        weights = (logits if bias is None else logits + bias).softmax(-1)
        return self.output(_product(weights, values).transpose(1, 2).flatten(2))


def _product(left: Tensor, right: Tensor) -> Tensor:
    """A CPU is slow at thousands of one-row matrix products, which is what a decoding step asks for."""
    return (left.mT * right).sum(-2, keepdim=True) if left.shape[-2] == 1 and left.is_cpu else left @ right


def causal_bias(x: Tensor) -> Tensor:
    """Keeps each position of `x` [rows, length, width] from attending to later ones."""
    return x.new_full((x.shape[1], x.shape[1]), -torch.inf).triu(1)


class Dropout(nn.Dropout):
    """On a CPU, torch's draws take a tenth of a training step. One draw here serves eight values."""

    def forward(self, x: Tensor) -> Tensor:
        dropped = round(256 * self.p)
        if not (self.training and x.is_cpu and dropped):
            return super().forward(x)
        draws = torch.empty(x.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        kept = draws.view(torch.uint8)[: x.numel()].view_as(x) >= dropped
        return x * kept.to(x.dtype).mul_(256 / (256 - dropped))


class AddAndNorm(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, update: Tensor) -> Tensor:
        return self.norm(x + self.dropout(update))


class FeedForward(nn.Module):
    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width))
        self.add = AddAndNorm(width, dropout)

    def forward(self, x: Tensor) -> Tensor:
        return self.add(x, self.layers(x))


def sinusoids(positions: Tensor, width: int) -> Tensor:
    angles = positions[:, None] * 10_000 ** -(torch.arange(0, width, 2, device=positions.device) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
