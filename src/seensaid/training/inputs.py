"""Cached features as a model's input."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

_IMAGES_FOR_STATISTICS = 1000


class Table(Protocol):
    """An array, or rows of the feature cache."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: np.ndarray, /) -> np.ndarray: ...


class Visual(NamedTuple):
    pooled: Tensor
    """[images, width]"""
    grid: Tensor
    """[images, cells, width]"""
    regions: Tensor | None = None
    """[images, regions, 4 + width]: each box's corners, then its features."""

    def take(self, images: Tensor | slice) -> Visual:
        regions = None if self.regions is None else self.regions[images]
        return Visual(self.pooled[images], self.grid[images], regions)


@dataclass(frozen=True)
class VisualSource:
    pooled: Table
    grid: Table
    device: torch.device
    regions: Table | None = None

    def __len__(self) -> int:
        return len(self.pooled)

    def __getitem__(self, images: np.ndarray) -> Visual:
        def read(table: Table) -> Tensor:
            return torch.from_numpy(table[images]).to(self.device).float()

        return Visual(
            read(self.pooled), read(self.grid), None if self.regions is None else read(self.regions)
        )

    @property
    def widths(self) -> tuple[int, int]:
        pooled, grid, _ = self[np.zeros(1, int)]
        return pooled.shape[-1], grid.shape[-1]

    def in_batches(self, size: int) -> Iterator[Visual]:
        for start in range(0, len(self), size):
            yield self[np.arange(start, min(start + size, len(self)))]

    def sample(self) -> Visual:
        return self[np.unique(np.linspace(0, len(self) - 1, _IMAGES_FOR_STATISTICS).astype(int))]


class Standardiser(nn.Module):
    """Centres and scales each feature. A few of a transformer's features are far larger than the rest."""

    def __init__(self, pooled_width: int, grid_width: int) -> None:
        super().__init__()
        self.pooled = nn.Buffer(torch.stack([torch.zeros(pooled_width), torch.ones(pooled_width)]))
        self.grid = nn.Buffer(torch.stack([torch.zeros(grid_width), torch.ones(grid_width)]))

    def fit(self, sample: Visual) -> None:
        for moments, features in zip((self.pooled, self.grid), (sample.pooled, sample.grid), strict=True):
            deviation, mean = torch.std_mean(features.flatten(end_dim=-2), dim=0, correction=0)
            # A feature that hardly varies in a small set must not explode on a new image.
            floor = 0.05 * features.square().mean().sqrt()
            moments.copy_(torch.stack([mean, deviation.clamp(min=floor)]))

    def forward(self, visual: Visual) -> Visual:
        return visual._replace(
            pooled=(visual.pooled - self.pooled[0]) / self.pooled[1],
            grid=(visual.grid - self.grid[0]) / self.grid[1],
        )
