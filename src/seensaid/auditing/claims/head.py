"""The mention head: from an image and any word's vector to the logit that a caption of the image says it.

It adds a low-rank correction to the word's vector, one for the grid's cells and one for the whole image, and
pools the cells by log-sum-exp. It has no weights for any one word, so it also scores words that it never saw.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from seensaid.base.devices import mixed_precision


class Queries(NamedTuple):
    """Words as the head looks for them."""

    cells: Tensor
    whole: Tensor
    bias: Tensor


class MentionHead(nn.Module):
    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        self.word_centre = nn.Buffer(torch.zeros(width))
        self.cell_centre = nn.Buffer(torch.zeros(width))
        self.image_centre = nn.Buffer(torch.zeros(width))
        self.down = nn.Parameter(torch.zeros(width, rank))
        self.up = nn.Parameter(torch.zeros(rank, 2 * width))
        self.frequency = nn.Parameter(torch.zeros(width))
        self.offset = nn.Parameter(torch.tensor(-7.0))
        self.log_gains = nn.Parameter(torch.tensor([3.5, 3.0, 0.0]))

    @classmethod
    def of(cls, weights: Mapping[str, np.ndarray]) -> MentionHead:
        head = cls(*weights["down"].shape).requires_grad_(False)
        head.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})
        return head

    def queries(self, words: Tensor) -> Queries:
        words, (cell_gain, whole_gain, _) = normalize(words - self.word_centre, dim=1), self.log_gains.exp()
        for_cells, for_whole = (words @ self.down @ self.up).chunk(2, dim=1)
        cells, whole = cell_gain * words + for_cells, whole_gain * words + for_whole
        bias = 10 * words @ self.frequency + self.offset
        return Queries(cells, whole, bias)

    def cell_logits(self, cells: Tensor, queries: Queries) -> Tensor:
        """[images, cells, words]"""
        with mixed_precision(cells.device):
            return ((cells - self.cell_centre) @ queries.cells.T).float()

    def forward(self, images: Tensor, cell_logits: Tensor | None, queries: Queries) -> Tensor:
        """[images, words]"""
        whole = (images - self.image_centre) @ queries.whole.T
        local = 0 if cell_logits is None else self.log_gains[2].exp() * cell_logits.logsumexp(1)
        return whole + local + queries.bias
