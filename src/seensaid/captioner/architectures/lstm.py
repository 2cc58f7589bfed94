"""The LSTM of Misra et al. 2016, §4.5. It sees an image once, as a tagger's word probabilities."""

from __future__ import annotations

from typing import NamedTuple

from torch import Tensor, nn

from seensaid.captioner.architectures.base import Architecture, Memory, Shape, State
from seensaid.captioner.architectures.layers import Dropout
from seensaid.training import Visual


class Size(NamedTuple):
    embedding: int
    cells: int


SIZES = {"tiny": Size(32, 64), "small": Size(192, 384), "paper": Size(256, 1000)}


class Lstm(Architecture):
    label_smoothing = 0.0
    reads_tags = True

    def __init__(self, shape: Shape, size: str) -> None:
        super().__init__(shape, size)
        embedding, cells = SIZES[size]
        self.image = nn.Linear(shape.pooled_width, 2 * cells)
        self.embedding = nn.Embedding(shape.words, embedding)
        self.lstm = nn.LSTM(embedding, cells, batch_first=True)
        self.dropout = Dropout(0.3)
        self.output = nn.Linear(cells, shape.words)

    def encode(self, visual: Visual) -> Memory:
        """The LSTM's first output and memory."""
        hidden, cell = self.image(self.dropout(self.standardiser(visual).pooled)).float().chunk(2, dim=-1)
        return [hidden.tanh(), cell]

    def forward(self, memory: Memory, tokens: Tensor) -> Tensor:
        return self._read(tokens, memory)[0]

    def step(self, memory: Memory, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        state = state or [tensor[:, None] for tensor in memory]
        before = [tensor.expand(*tokens.shape, -1).flatten(0, 1) for tensor in state]
        hidden, after = self._read(tokens.reshape(-1, 1), before)
        return hidden.view(*tokens.shape, -1), [tensor.view(*tokens.shape, -1) for tensor in after]

    def _read(self, tokens: Tensor, before: list[Tensor]) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        start = tuple(tensor[None].contiguous() for tensor in before)
        hidden, after = self.lstm(self.dropout(self.embedding(tokens)), start)
        return self.dropout(hidden), after
