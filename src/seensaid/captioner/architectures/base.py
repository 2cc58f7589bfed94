"""What every captioner offers to the training methods and the decoders."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from seensaid.training import Standardiser, Visual, VisualSource

Memory = list[Tensor]
"""What a decoder reads from an image. Each tensor is [rows, ...]."""

State = list[Tensor]
"""What a decoder remembers of its words so far, empty at first. Each tensor is [rows, branches, ...].

A row's branches are continuations that share one image's memory: beams, or NIC's rollouts.
"""


@dataclass(frozen=True, kw_only=True)
class Shape:
    """The sizes that the data decides."""

    pooled_width: int
    grid_width: int
    grid_side: int
    words: int
    region_width: int = 0

    @classmethod
    def of(cls, source: VisualSource, grid_side: int, words: int) -> Shape:
        pooled, grid, regions = source[np.zeros(1, int)]
        return cls(
            pooled_width=pooled.shape[-1],
            grid_width=grid.shape[-1],
            grid_side=grid_side,
            words=words,
            region_width=0 if regions is None else regions.shape[-1] - 4,
        )


class Decoder(nn.Module, ABC):
    """What a training method needs of a network."""

    label_smoothing: float
    has_dropout = True
    output: nn.Module
    """From a hidden state to the next word's logits. It is apart so that padding can skip it."""

    @abstractmethod
    def encode(self, visual: Visual) -> Memory: ...

    @abstractmethod
    def forward(self, memory: Memory, tokens: Tensor) -> Tensor:
        """The hidden state after each of `tokens` [rows, length], which never depends on later ones."""


class Architecture(Decoder):
    """A network that is trained from scratch."""

    reads_tags = False
    """Whether its pooled vector is a tagger's word probabilities, and not the backbone's."""
    reads_regions = False
    """Whether it needs a detector's regions as well."""
    output: nn.Linear

    def __init__(self, shape: Shape, size: str) -> None:
        super().__init__()
        self.standardiser = Standardiser(shape.pooled_width, shape.grid_width)

    @abstractmethod
    def step(self, memory: Memory, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        """Read one more token [rows, branches]. Gives what `forward` would give at that position."""
