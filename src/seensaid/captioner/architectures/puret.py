"""PureT (Wang, Xu and Sun 2022): a shifted-window encoder, and a decoder fused with a global token."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from seensaid.captioner.architectures.base import Architecture, Memory, Shape, State
from seensaid.captioner.architectures.layers import (
    AddAndNorm,
    Attention,
    Dropout,
    FeedForward,
)
from seensaid.captioner.architectures.transformer import SIZES, DecoderBlock, Size, Words
from seensaid.training import Visual


class WindowBias(nn.Module):
    """Attention logits [heads, 1 + cells, 1 + cells] that confine a cell to its window and to g.

    Rolling the grid and masking the pairs that wrap is the same as moving the windows' borders.
    """

    def __init__(self, side: int, heads: int, shifted: bool) -> None:
        super().__init__()
        window = side // 2 if side % 2 == 0 else side
        shift = window // 2 if shifted and window < side else 0
        cells = torch.cartesian_prod(torch.arange(side), torch.arange(side))
        windows = (cells - shift).div(window, rounding_mode="floor")
        offsets = (cells[:, None] - cells + window - 1).clamp(0, 2 * window - 2)
        self.apart = nn.Buffer((windows[:, None] != windows).any(-1), persistent=False)
        self.offset = nn.Buffer(offsets[..., 0] * (2 * window - 1) + offsets[..., 1], persistent=False)
        self.table = nn.Parameter(0.02 * torch.randn(heads, (2 * window - 1) ** 2))

    def forward(self) -> Tensor:
        among_cells = self.table[:, self.offset].masked_fill(self.apart, -math.inf)
        return nn.functional.pad(among_cells, (1, 0, 1, 0))


class EncoderBlock(nn.Module):
    def __init__(self, size: Size, side: int, shifted: bool) -> None:
        super().__init__()
        self.bias = WindowBias(side, size.heads, shifted)
        self.attention = Attention(size.width, size.heads)
        self.add = AddAndNorm(size.width, size.dropout)
        self.feed_forward = FeedForward(size.width, size.feed_forward, size.dropout)

    def forward(self, x: Tensor) -> Tensor:
        """`x` is the global token, then the cells."""
        attended = self.attention(x, self.attention.keys_and_values(x), self.bias())
        return self.feed_forward(self.add(x, attended))


class FusedBlock(DecoderBlock):
    def __init__(self, size: Size) -> None:
        super().__init__(size)
        # Pre-fusion's W[x; g] in two halves, since g's half is the same for every word.
        self.fuse_word = nn.Linear(size.width, size.width)
        self.fuse_global = nn.Linear(size.width, size.width, bias=False)
        self.add_fused = AddAndNorm(size.width, size.dropout)

    def remember(self, image: Tensor) -> Memory:
        return [self.fuse_global(image[:, :1]), self.cross_attention.keys_and_values(image)]

    def pre_fuse(self, x: Tensor, fused_global: Tensor) -> Tensor:
        return self.add_fused(x, torch.relu(self.fuse_word(x) + fused_global))


class PureT(Architecture):
    label_smoothing = 0.1

    def __init__(self, shape: Shape, size_name: str) -> None:
        super().__init__(shape, size_name)
        size = SIZES[size_name]
        self.read_pooled = nn.Linear(shape.pooled_width, size.width)
        self.read_grid = nn.Linear(shape.grid_width, size.width)
        self.activate = nn.Sequential(nn.CELU(1.3), Dropout(size.dropout))
        self.encoder = nn.Sequential(
            *(EncoderBlock(size, shape.grid_side, shifted=n % 2 == 1) for n in range(size.encoder_blocks))
        )
        self.embedding = Words(shape.words, size.width)
        self.decoder = nn.ModuleList(FusedBlock(size) for _ in range(size.decoder_blocks))
        self.output = nn.Linear(size.width, shape.words)

    def encode(self, visual: Visual) -> Memory:
        pooled, grid, _ = self.standardiser(visual)
        image = self.activate(torch.cat([self.read_pooled(pooled)[:, None], self.read_grid(grid)], dim=1))
        image = self.encoder(image)
        return [tensor for block in self._blocks() for tensor in block.remember(image)]

    def forward(self, memory: Memory, tokens: Tensor) -> Tensor:
        x = self.embedding.in_order(tokens)
        for block, fused_global, image in zip(self._blocks(), memory[::2], memory[1::2], strict=True):
            x = block.look(block.read(block.pre_fuse(x, fused_global)), image)
        return x

    def step(self, memory: Memory, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        x, pasts = self.embedding.after(state[0] if state else None, tokens), []
        for n, block in enumerate(self._blocks()):
            x, past = block.read_next(block.pre_fuse(x, memory[2 * n]), state[n] if state else None)
            x = block.look(x, memory[2 * n + 1])
            pasts.append(past)
        return x, pasts

    def _blocks(self) -> list[FusedBlock]:
        return [block for block in self.decoder if isinstance(block, FusedBlock)]
