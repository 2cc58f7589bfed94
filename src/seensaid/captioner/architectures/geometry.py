"""Where cells and regions lie, and the attention that RSTNet and DLCT bias with it."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from seensaid.captioner.architectures.layers import AddAndNorm, Attention, Dropout, FeedForward, sinusoids
from seensaid.captioner.architectures.transformer import Size

_FREQUENCIES = 8


def cell_boxes(side: int) -> Tensor:
    """[cells, 4]: left, top, right and bottom in [0, 1], in reading order."""
    top_left = torch.cartesian_prod(torch.arange(side), torch.arange(side)).flip(-1)
    return torch.cat([top_left, top_left + 1], dim=-1) / side


def cell_positions(side: int, width: int) -> Tensor:
    """[cells, width]: sinusoids of the row, then of the column. Each counts from 1, and the last is 2π."""
    places = cell_boxes(side)[:, 2:] * 2 * math.pi
    return torch.cat([sinusoids(places[:, axis], width // 2) for axis in (1, 0)], dim=-1)


def relative_geometry(boxes: Tensor) -> Tensor:
    """[..., boxes, 4] to [..., query, key, 4]. Sides have 1 added, as in the authors' code."""
    centres, sides = (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2] + 1
    offsets = (centres[..., :, None, :] - centres[..., None, :, :]).abs() / sides[..., :, None, :]
    return torch.cat([offsets.clamp(min=1e-3), sides[..., :, None, :] / sides[..., None, :, :]], -1).log()


class GeometryBias(nn.Module):
    """log G: attention logits [..., heads, query, key] from the boxes' relative geometry."""

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.to_heads = nn.Linear(2 * 4 * _FREQUENCIES, heads)
        # Where G starts at 0 its gradient is 0 too, and that pair of places could never attend.
        nn.init.ones_(self.to_heads.bias)

    def forward(self, boxes: Tensor) -> Tensor:
        frequencies = 100 * 1000 ** -(torch.arange(_FREQUENCIES, device=boxes.device) / _FREQUENCIES)
        angles = (relative_geometry(boxes)[..., None] * frequencies).flatten(-2)
        g = self.to_heads(torch.cat([angles.sin(), angles.cos()], dim=-1))
        return g.clamp(min=1e-6).log().movedim(-1, -3)


class PlacedAttention(nn.Module):
    """Attention and a feed-forward layer. Positions enter the queries and keys, and never the values."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.attention = Attention(size.width, size.heads)
        self.add = AddAndNorm(size.width, size.dropout)
        self.feed_forward = FeedForward(size.width, size.feed_forward, size.dropout)

    def forward(self, x: Tensor, at: Tensor, source: Tensor, source_at: Tensor, bias: Tensor) -> Tensor:
        attended = self.attention(x + at, self.attention.keys_and_values(source, source_at), bias)
        return self.feed_forward(self.add(x, attended))


def input_layer(features: int, size: Size) -> nn.Module:
    return nn.Sequential(
        nn.Linear(features, size.width), nn.ReLU(), Dropout(size.dropout), nn.LayerNorm(size.width)
    )
