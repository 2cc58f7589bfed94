"""The sizes and the decoder block that PureT, RSTNet and DLCT share."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from seensaid.captioner.architectures.layers import AddAndNorm, Attention, FeedForward, causal_bias, sinusoids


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


class Words(nn.Embedding):
    """Word vectors with sinusoidal positions, counted from 1."""

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=self.embedding_dim**-0.5)

    def in_order(self, tokens: Tensor) -> Tensor:
        return self._at(tokens, 1 + torch.arange(tokens.shape[1], device=tokens.device))

    def after(self, past: Tensor | None, tokens: Tensor) -> Tensor:
        """`tokens` [rows, branches] all stand at the position that follows a block's `past`."""
        x = self._at(tokens, tokens.new_tensor([1 + (0 if past is None else past.shape[-2])]))
        # No gradient passes through a step, so its sums need no more digits than its products have.
        return x.bfloat16() if torch.is_autocast_enabled(x.device.type) else x

    def _at(self, tokens: Tensor, positions: Tensor) -> Tensor:
        return self(tokens) * math.sqrt(self.embedding_dim) + sinusoids(positions, self.embedding_dim)


class CausalBlock(nn.Module):
    """Self-attention over the words so far, and a feed-forward layer that the subclass or caller applies."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.self_attention = Attention(size.width, size.heads)
        self.add_self = AddAndNorm(size.width, size.dropout)
        self.feed_forward = FeedForward(size.width, size.feed_forward, size.dropout)

    def read(self, x: Tensor) -> Tensor:
        attended = self.self_attention(x, self.self_attention.keys_and_values(x), causal_bias(x))
        return self.add_self(x, attended)

    def read_next(self, x: Tensor, past: Tensor | None) -> tuple[Tensor, Tensor]:
        """`x` is [rows, branches, width], and each branch attends to its own past."""
        latest = self.self_attention.keys_and_values(x[:, :, None])
        past = latest if past is None else torch.cat([past, latest], dim=-2)
        attended = self.self_attention(x.flatten(0, 1)[:, None], past.flatten(0, 1)).view_as(x)
        return self.add_self(x, attended), past


class DecoderBlock(CausalBlock):
    def __init__(self, size: Size, attention: type[Attention] = Attention) -> None:
        super().__init__(size)
        self.cross_attention = attention(size.width, size.heads)
        self.add_cross = AddAndNorm(size.width, size.dropout)

    def look(self, x: Tensor, *image: Tensor) -> Tensor:
        """A row's positions, or its branches, attend together to `image`."""
        return self.feed_forward(self.add_cross(x, self.cross_attention(x, *image)))
