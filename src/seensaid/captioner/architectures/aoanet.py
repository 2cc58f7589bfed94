"""AoANet (Huang et al. 2019): attention whose result is gated by its query, in a refiner and in an LSTM."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from seensaid.captioner.architectures.base import Architecture, Memory, Shape, State
from seensaid.captioner.architectures.layers import Attention, Dropout
from seensaid.training import Visual


class Size(NamedTuple):
    width: int
    heads: int
    refiners: int
    dropout: float
    """Of inputs and contexts. The refiner's are three fifths and one fifth of it."""


SIZES = {"tiny": Size(48, 2, 1, 0.0), "small": Size(256, 4, 1, 0.15), "paper": Size(1024, 8, 6, 0.5)}


class AttentionOnAttention(nn.Module):
    """(W₁[a; q] + b₁) ⊙ sigmoid(W₂[a; q] + b₂), where a is the joined heads, unprojected."""

    def __init__(self, size: Size, dropout: float) -> None:
        super().__init__()
        self.attention = Attention(size.width, size.heads, projects=False)
        self.gate = nn.Sequential(Dropout(dropout), nn.Linear(2 * size.width, 2 * size.width), nn.GLU())

    def forward(self, asking: Tensor, query: Tensor, keys_and_values: Tensor) -> Tensor:
        return self.gate(torch.cat([self.attention(asking, keys_and_values), query], dim=-1))


class Refiner(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size.width)
        self.aoa = AttentionOnAttention(size, 0.6 * size.dropout)
        self.dropout = Dropout(0.2 * size.dropout)

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(x)
        return x + self.dropout(self.aoa(y, y, self.aoa.attention.keys_and_values(y)))


class AoaNet(Architecture):
    label_smoothing = 0.2

    def __init__(self, shape: Shape, size_name: str) -> None:
        super().__init__(shape, size_name)
        size = SIZES[size_name]
        self.dropout = Dropout(size.dropout)
        self.read_pooled = nn.Linear(shape.pooled_width, size.width)
        self.read_grid = nn.Linear(shape.grid_width, size.width)
        self.refiner = nn.Sequential(*(Refiner(size) for _ in range(size.refiners)), nn.LayerNorm(size.width))
        self.embedding = nn.Embedding(shape.words, size.width)
        # The LSTM's gates in two halves, since the words' half needs no loop.
        self.word_gates = nn.Linear(size.width, 4 * size.width)
        self.recurrent_gates = nn.Linear(2 * size.width, 4 * size.width, bias=False)
        self.norm = nn.LayerNorm(size.width)
        self.aoa = AttentionOnAttention(size, 0.0)
        self.output = nn.Linear(size.width, shape.words)

    def encode(self, visual: Visual) -> Memory:
        """m, which is the mean refined cell plus the pooled vector, and the cells' keys and values."""
        pooled, grid, _ = self.standardiser(visual)
        refined = self.refiner(self.dropout(self.read_grid(grid).relu()))
        mean = refined.mean(1) + self.read_pooled(self.dropout(pooled))
        return [mean[:, None], self.aoa.attention.keys_and_values(refined)]

    def forward(self, memory: Memory, tokens: Tensor) -> Tensor:
        state: State = []
        contexts = []
        for gates in self._word_gates(tokens).split(1, dim=1):
            state = self._advance(memory, state, gates)
            contexts.append(state[-1])
        return self.dropout(torch.cat(contexts, dim=1))

    def step(self, memory: Memory, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        state = self._advance(memory, state, self._word_gates(tokens))
        return self.dropout(state[-1]), state

    def _word_gates(self, tokens: Tensor) -> Tensor:
        return self.word_gates(self.dropout(self.embedding(tokens).relu()))

    def _advance(self, memory: Memory, state: State, word_gates: Tensor) -> State:
        """The LSTM's output and memory, and the context c."""
        mean, image = memory
        hidden, cell, context = (
            tensor.expand(*word_gates.shape[:2], -1) for tensor in state or [torch.zeros_like(mean)] * 3
        )
        gates = word_gates + self.recurrent_gates(torch.cat([mean + self.dropout(context), hidden], dim=-1))
        enter, keep, candidate, leave = gates.chunk(4, dim=-1)
        cell = keep.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
        hidden = leave.sigmoid() * cell.tanh()
        return [hidden, cell, self.aoa(self.norm(hidden), hidden, image)]
