"""From clues to a word's reliability.

A small network, fitted once on captions with planted words, gives each word a likelihood ratio. How often
words are wrong is not taken from that fit: it is estimated again on every dataset.
"""

from __future__ import annotations

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor, nn

from seensaid.auditing.clues import GROUPS, Clues

_HIDDEN = 32
_CLIP = 6.0
_ROUNDS = 40
_ROWS_AT_A_TIME = 65_536
# Until the data says otherwise, few words are wrong, and each word as often as any other.
_PRIOR_RATE, _PRIOR_WORDS = 0.003, 300
_PRIOR_USES = 30
# The lowest keeps a glaring word from being excused because the rest of its dataset is clean.
_LOWEST_RATE, _HIGHEST_RATE = 0.004, 0.5
# A word that the backbone sees poorly looks a little wrong in every use. Unbounded, its rate feeds on itself.
_MOST_TIMES_OVERALL = 5


class Judge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        figures = sum(GROUPS.values())
        self.centre = nn.Buffer(torch.zeros(figures))
        self.spread = nn.Buffer(torch.ones(figures))
        self.planted_rate = nn.Buffer(torch.tensor(0.5))
        self.layers = nn.Sequential(
            nn.Linear(figures + len(GROUPS), _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, 1)
        )

    def forward(self, figures: Tensor) -> Tensor:
        """The logit that each word was planted, from the rows of `as_table`."""
        groups = (
            ((figures - self.centre) / self.spread).clamp(-_CLIP, _CLIP).split(list(GROUPS.values()), dim=1)
        )
        present = [~group.isnan().any(1, keepdim=True) for group in groups]
        inputs = [torch.where(there, group, 0) for group, there in zip(groups, present, strict=True)]
        return self.layers(torch.cat([*inputs, *present], dim=1))[:, 0]

    @torch.no_grad()
    def log_ratios(self, clues: Clues) -> np.ndarray:
        """log P(clues | wrong) / P(clues | right) for each occurrence."""
        parts = (
            {group: rows[start : start + _ROWS_AT_A_TIME] for group, rows in clues.items()}
            for start in range(0, max(1, len(clues["data"])), _ROWS_AT_A_TIME)
        )
        logits = torch.cat([self(as_table(part)) for part in parts])
        return (logits - self.planted_rate.logit()).numpy()


def as_table(clues: Clues) -> Tensor:
    count = len(clues["data"])
    groups = [
        clues.get(group, np.full((count, width), np.nan, np.float32)) for group, width in GROUPS.items()
    ]
    return torch.from_numpy(np.hstack(groups))


def wrong_probabilities(
    log_ratios: np.ndarray, columns: np.ndarray, weights: np.ndarray, is_visible: np.ndarray | bool = True
) -> np.ndarray:
    """Fit by EM how often words are wrong, overall and word by word. `weights` is each one's P(match).

    A word that is not known to be visible keeps the lowest rate. No image shows "comfort" or "finance",
    and a crawl's many such words would otherwise pass for a dataset full of errors.
    """
    rates = np.full(len(columns), _PRIOR_RATE)
    uses = np.bincount(columns, weights)[columns]
    for _ in range(_ROUNDS):
        wrong = weights * expit(log_ratios + logit(rates))
        overall = (wrong.sum() + _PRIOR_WORDS * _PRIOR_RATE) / (weights.sum() + _PRIOR_WORDS)
        # Each use is left out of its own word's rate, or a word used once would accuse itself.
        others = np.bincount(columns, wrong)[columns] - wrong
        rates = (others + _PRIOR_USES * overall) / (uses - weights + _PRIOR_USES)
        rates = rates.clip(max=_MOST_TIMES_OVERALL * overall).clip(_LOWEST_RATE, _HIGHEST_RATE)
        rates = np.where(is_visible, rates, _LOWEST_RATE)
    return expit(log_ratios + logit(rates))
