"""PureT (Wang, Xu and Sun 2022): a shifted-window encoder, and a decoder fused with a global token."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from seensaid.captioner.architectures.base import Architecture, Memory, Shape, State
from seensaid.captioner.architectures.layers import (
    AddAndNorm,
    Attention,
    Dropout,
    FeedForward,
    causal_bias,
    sinusoids,
)
from seensaid.training import Visual


@dataclass(frozen=True, kw_only=True)
class Size:
    width: int
    heads: int
    feed_forward: int
    encoder_blocks: int
    decoder_blocks: int
    dropout: float


# A saved model names its size, so a size never changes once it is released.
SIZES = {
    "tiny": Size(width=48, heads=2, feed_forward=96, encoder_blocks=2, decoder_blocks=2, dropout=0.0),
    "small": Size(width=192, heads=4, feed_forward=384, encoder_blocks=2, decoder_blocks=2, dropout=0.1),
    "paper": Size(width=512, heads=8, feed_forward=2048, encoder_blocks=3, decoder_blocks=3, dropout=0.1),
}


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


class DecoderBlock(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        # Pre-fusion's W[x; g] in two halves, since g's half is the same for every word.
        self.fuse_word = nn.Linear(size.width, size.width)
        self.fuse_global = nn.Linear(size.width, size.width, bias=False)
        self.self_attention = Attention(size.width, size.heads)
        self.cross_attention = Attention(size.width, size.heads)
        self.add_fused, self.add_self, self.add_cross = (
            AddAndNorm(size.width, size.dropout) for _ in range(3)
        )
        self.feed_forward = FeedForward(size.width, size.feed_forward, size.dropout)

    def remember(self, image: Tensor) -> Memory:
        return [self.fuse_global(image[:, :1]), self.cross_attention.keys_and_values(image)]

    def forward(self, x: Tensor, fused_global: Tensor, image: Tensor) -> Tensor:
        x = self._pre_fuse(x, fused_global)
        attended = self.self_attention(x, self.self_attention.keys_and_values(x), causal_bias(x))
        return self._look(self.add_self(x, attended), image)

    def step(
        self, x: Tensor, fused_global: Tensor, image: Tensor, past: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """`x` is [rows, branches, width]: branches attend to their own pasts, and together to the image."""
        x = self._pre_fuse(x, fused_global)
        latest = self.self_attention.keys_and_values(x[:, :, None])
        past = latest if past is None else torch.cat([past, latest], dim=-2)
        attended = self.self_attention(x.flatten(0, 1)[:, None], past.flatten(0, 1)).view_as(x)
        return self._look(self.add_self(x, attended), image), past

    def _pre_fuse(self, x: Tensor, fused_global: Tensor) -> Tensor:
        return self.add_fused(x, torch.relu(self.fuse_word(x) + fused_global))

    def _look(self, x: Tensor, image: Tensor) -> Tensor:
        return self.feed_forward(self.add_cross(x, self.cross_attention(x, image)))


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
        self.embedding = nn.Embedding(shape.words, size.width)
        nn.init.normal_(self.embedding.weight, std=size.width**-0.5)
        self.decoder = nn.ModuleList(DecoderBlock(size) for _ in range(size.decoder_blocks))
        self.output = nn.Linear(size.width, shape.words)

    def encode(self, visual: Visual) -> Memory:
        pooled, grid = self.standardiser(visual)
        image = self.activate(torch.cat([self.read_pooled(pooled)[:, None], self.read_grid(grid)], dim=1))
        image = self.encoder(image)
        return [tensor for block in self._blocks() for tensor in block.remember(image)]

    def forward(self, memory: Memory, tokens: Tensor) -> Tensor:
        x = self._embed(tokens, 1 + torch.arange(tokens.shape[1], device=tokens.device))
        for block, fused_global, image in zip(self._blocks(), memory[::2], memory[1::2], strict=True):
            x = block(x, fused_global, image)
        return x

    def step(self, memory: Memory, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        x = self._embed(tokens, tokens.new_tensor([1 + (state[0].shape[-2] if state else 0)]))
        pasts = []
        for n, block in enumerate(self._blocks()):
            x, past = block.step(x, memory[2 * n], memory[2 * n + 1], state[n] if state else None)
            pasts.append(past)
        return x, pasts

    def _blocks(self) -> list[DecoderBlock]:
        return [block for block in self.decoder if isinstance(block, DecoderBlock)]

    def _embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        width = self.embedding.embedding_dim
        return self.embedding(tokens) * math.sqrt(width) + sinusoids(positions, width)
