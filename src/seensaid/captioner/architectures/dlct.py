"""DLCT (Luo et al. 2021): regions and cells, each attending within its kind and then to what it overlaps."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from seensaid.captioner.architectures.base import Architecture, Memory, Shape, State
from seensaid.captioner.architectures.geometry import (
    GeometryBias,
    PlacedAttention,
    cell_boxes,
    cell_positions,
    input_layer,
)
from seensaid.captioner.architectures.transformer import SIZES, DecoderBlock, Size, Words
from seensaid.training import Visual

REGIONS = {"tiny": 4, "small": 12, "paper": 50}


def alignment_graph(boxes: Tensor, side: int) -> Tensor:
    """[images, nodes, nodes], regions first: a region is linked to the cells under it, and each to itself."""
    cells = (cell_boxes(side).to(boxes.device)[:, :2] * side).round()
    first, last = (boxes * side).floor().clamp(max=side - 1)[:, :, None].chunk(2, dim=-1)
    covers = ((first <= cells) & (cells <= last)).all(-1)
    links = nn.functional.pad(covers, (boxes.shape[1], 0, 0, side**2))
    return links | links.mT | torch.eye(links.shape[1], dtype=torch.bool, device=boxes.device)


class EncoderBlock(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.within, self.across = (nn.ModuleList(PlacedAttention(size) for _ in range(2)) for _ in range(2))

    def forward(self, x: Tensor, at: Tensor, regions: int, bias: Tensor, aligned_bias: Tensor) -> Tensor:
        streams = slice(regions), slice(regions, None)
        within = [
            unit(x[:, own], at[:, own], x[:, own], at[:, own], bias[..., own, own])
            for unit, own in zip(self.within, streams, strict=True)
        ]
        x = torch.cat(within, dim=1)
        across = [
            unit(x[:, own], at[:, own], x, at, aligned_bias[..., own, :])
            for unit, own in zip(self.across, streams, strict=True)
        ]
        return torch.cat(across, dim=1)


class Dlct(Architecture):
    label_smoothing = 0.0
    reads_regions = True

    def __init__(self, shape: Shape, size_name: str) -> None:
        super().__init__(shape, size_name)
        size, self._regions, self._side = SIZES[size_name], REGIONS[size_name], shape.grid_side
        self.boxes = nn.Buffer(cell_boxes(shape.grid_side), persistent=False)
        self.positions = nn.Buffer(cell_positions(shape.grid_side, size.width), persistent=False)
        self.read_regions = input_layer(shape.region_width, size)
        self.read_grid = input_layer(shape.grid_width, size)
        self.place_region = nn.Linear(4, size.width)
        self.geometry = GeometryBias(size.heads)
        self.encoder = nn.ModuleList(EncoderBlock(size) for _ in range(size.encoder_blocks))
        self.embedding = Words(shape.words, size.width)
        self.decoder = nn.ModuleList(DecoderBlock(size) for _ in range(size.decoder_blocks))
        self.output = nn.Linear(size.width, shape.words)

    def encode(self, visual: Visual) -> Memory:
        assert visual.regions is not None
        regions, images = visual.regions[:, : self._regions], len(visual.regions)
        boxes, states = regions[..., :4], regions[..., 4:]
        x = torch.cat([self.read_regions(states), self.read_grid(self.standardiser(visual).grid)], dim=1)
        at = torch.cat([self.place_region(boxes), self.positions.expand(images, -1, -1)], dim=1)
        bias = self.geometry(torch.cat([boxes, self.boxes.expand(images, -1, -1)], dim=1))
        aligned_bias = bias.masked_fill(~alignment_graph(boxes, self._side)[:, None], -math.inf)
        for block in self.encoder:
            x = block(x, at, regions.shape[1], bias, aligned_bias)
        return [block.cross_attention.keys_and_values(x, at) for block in self._blocks()]

    def forward(self, memory: Memory, tokens: Tensor) -> Tensor:
        x = self.embedding.in_order(tokens)
        for block, image in zip(self._blocks(), memory, strict=True):
            x = block.look(block.read(x), image)
        return x

    def step(self, memory: Memory, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        x, pasts = self.embedding.after(state[0] if state else None, tokens), []
        for n, block in enumerate(self._blocks()):
            x, past = block.read_next(x, state[n] if state else None)
            x = block.look(x, memory[n])
            pasts.append(past)
        return x, pasts

    def _blocks(self) -> list[DecoderBlock]:
        return [block for block in self.decoder if isinstance(block, DecoderBlock)]
