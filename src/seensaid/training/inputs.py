"""Cached features as a model's input."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from seensaid.base.devices import free_gpu_bytes

_IMAGES_FOR_STATISTICS = 1000
_ROWS_PER_COPY = 1024


class Table(Protocol):
    """An array, a tensor, or rows of the feature cache."""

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
            return torch.as_tensor(table[images]).to(self.device).float()

        return Visual(
            read(self.pooled), read(self.grid), None if self.regions is None else read(self.regions)
        )

    def kept_on_device(self) -> VisualSource:
        """For training. If they fit in half of a GPU's free memory, no step waits for a disk or a copy."""
        tables = {name: table for name in Visual._fields if (table := getattr(self, name)) is not None}
        needed = len(self) * sum(table[np.zeros(1, int)].nbytes for table in tables.values())
        if needed > free_gpu_bytes(self.device) / 2:
            return self
        return replace(self, **{name: _copied(table, self.device) for name, table in tables.items()})

    @property
    def widths(self) -> tuple[int, int]:
        pooled, grid, _ = self[np.zeros(1, int)]
        return pooled.shape[-1], grid.shape[-1]

    def in_batches(self, size: int) -> Iterator[Visual]:
        for start in range(0, len(self), size):
            yield self[np.arange(start, min(start + size, len(self)))]

    def sample(self) -> Visual:
        return self[np.unique(np.linspace(0, len(self) - 1, _IMAGES_FOR_STATISTICS).astype(int))]


def _copied(table: Table, device: torch.device) -> Any:
    """A part at a time, since the host may have less memory than the device."""
    first = torch.as_tensor(table[np.zeros(1, int)])
    copy = first.new_empty((len(table), *first.shape[1:]), device=device)
    for start in range(0, len(table), _ROWS_PER_COPY):
        end = min(start + _ROWS_PER_COPY, len(table))
        copy[start:end] = torch.as_tensor(table[np.arange(start, end)])
    return copy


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
