"""RSTNet (Zhang et al. 2021): a grid's geometry in the encoder, and a language model to attend to instead."""

from __future__ import annotations

from dataclasses import replace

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
from seensaid.captioner.architectures.layers import Attention
from seensaid.captioner.architectures.transformer import SIZES, CausalBlock, DecoderBlock, Size, Words
from seensaid.training import Visual


class LanguageModel(nn.Module):
    """One causal block. The original's BERT has no causal mask, and so sees the words that it predicts."""

    def __init__(self, words: int, size: Size) -> None:
        super().__init__()
        self.embedding = Words(words, size.width)
        self.block = CausalBlock(replace(size, dropout=0.0))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.block.feed_forward(self.block.read(self.embedding.in_order(tokens)))

    def step(self, past: Tensor | None, tokens: Tensor) -> tuple[Tensor, Tensor]:
        x, past = self.block.read_next(self.embedding.after(past, tokens), past)
        return self.block.feed_forward(x), past

    def output(self, hidden: Tensor) -> Tensor:
        return hidden @ self.embedding.weight.T


class AdaptiveAttention(Attention):
    """Each query has one more slot to attend to: its own language feature, as both key and value."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__(width, heads)
        self.slot = nn.Linear(width, width)

    def forward(self, x: Tensor, keys_and_values: Tensor, language: Tensor) -> Tensor:  # type: ignore[override]
        queries, slots = self.by_head(self.query(x)), self.by_head(self.slot(language))
        keys, values = keys_and_values.unbind(2)
        logits = torch.cat([queries @ keys.mT, (queries * slots).sum(-1, keepdim=True)], dim=-1)
        weights = (logits * queries.shape[-1] ** -0.5).softmax(-1)
        attended = weights[..., :-1] @ values + weights[..., -1:] * slots
        return self.output(attended.transpose(1, 2).flatten(2))


class RstNet(Architecture):
    label_smoothing = 0.0

    def __init__(self, shape: Shape, size_name: str) -> None:
        super().__init__(shape, size_name)
        size = SIZES[size_name]
        self.boxes = nn.Buffer(cell_boxes(shape.grid_side), persistent=False)
        self.positions = nn.Buffer(cell_positions(shape.grid_side, size.width), persistent=False)
        self.read_grid = input_layer(shape.grid_width, size)
        self.geometry = GeometryBias(size.heads)
        self.encoder = nn.ModuleList(PlacedAttention(size) for _ in range(size.encoder_blocks))
        self.embedding = Words(shape.words, size.width)
        self.decoder = nn.ModuleList(DecoderBlock(size) for _ in range(size.decoder_blocks))
        self.adaptive = DecoderBlock(size, AdaptiveAttention)
        self.language = LanguageModel(shape.words, size).requires_grad_(False)
        self.output = nn.Linear(size.width, shape.words)

    def encode(self, visual: Visual) -> Memory:
        x, bias = self.read_grid(self.standardiser(visual).grid), self.geometry(self.boxes)
        for block in self.encoder:
            x = block(x, self.positions, x, self.positions, bias)
        return [block.cross_attention.keys_and_values(x, self.positions) for block in self._blocks()]

    def forward(self, memory: Memory, tokens: Tensor) -> Tensor:
        x = self.embedding.in_order(tokens)
        for block, image in zip(self._blocks()[:-1], memory, strict=False):
            x = block.look(block.read(x), image)
        return self.adaptive.look(self.adaptive.read(x), memory[-1], self.language(tokens))

    def step(self, memory: Memory, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        language, past = self.language.step(state[0] if state else None, tokens)
        x, pasts = self.embedding.after(state[0] if state else None, tokens), [past]
        for n, block in enumerate(self._blocks()):
            x, past = block.read_next(x, state[n + 1] if state else None)
            x = block.look(x, memory[n], language) if block is self.adaptive else block.look(x, memory[n])
            pasts.append(past)
        return x, pasts

    def _blocks(self) -> list[DecoderBlock]:
        return [block for block in (*self.decoder, self.adaptive) if isinstance(block, DecoderBlock)]
