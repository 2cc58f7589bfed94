"""From features to a word's reliability.

A small network, fitted once on captions with planted words, gives each word a likelihood ratio. How often
words are wrong is not taken from that fit: it is estimated again on every dataset.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor, nn

from seensaid.auditing.words.features import GROUPS, Features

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


class WordClassifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        figures = sum(GROUPS.values())
        self.centre = nn.Buffer(torch.zeros(figures))
        self.spread = nn.Buffer(torch.ones(figures))
        self.planted_rate = nn.Buffer(torch.tensor(0.5))
        self.layers = nn.Sequential(
            nn.Linear(figures + len(GROUPS), _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, 1)
        )

    @classmethod
    def of(cls, weights: Mapping[str, Any]) -> WordClassifier:
        with torch.random.fork_rng(devices=[]):
            classifier = cls()
        classifier.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
        return classifier

    def forward(self, figures: Tensor) -> Tensor:
        """The logit that each word was planted, from the rows of `as_table`."""
        groups = (
            ((figures - self.centre) / self.spread).clamp(-_CLIP, _CLIP).split(list(GROUPS.values()), dim=1)
        )
        present = [~group.isnan().any(1, keepdim=True) for group in groups]
        inputs = [torch.where(there, group, 0) for group, there in zip(groups, present, strict=True)]
        return self.layers(torch.cat([*inputs, *present], dim=1))[:, 0]

    @torch.no_grad()
    def log_ratios(self, features: Features) -> np.ndarray:
        """log P(features | wrong) / P(features | right) for each occurrence."""
        parts = (
            {group: rows[start : start + _ROWS_AT_A_TIME] for group, rows in features.items()}
            for start in range(0, max(1, len(features["data"])), _ROWS_AT_A_TIME)
        )
        logits = torch.cat([self(as_table(part)) for part in parts])
        return (logits - self.planted_rate.logit()).numpy()


def as_table(features: Features) -> Tensor:
    count = len(features["data"])
    groups = [
        features.get(group, np.full((count, width), np.nan, np.float32)) for group, width in GROUPS.items()
    ]
    return torch.from_numpy(np.hstack(groups))


@dataclass(frozen=True)
class ErrorRates:
    """How often words are wrong in the sample, overall and word by word."""

    overall: float
    uses: np.ndarray
    wrong: np.ndarray
    is_visible: np.ndarray
    """A word that is not known to be visible keeps the lowest rate. No image shows "comfort" or "finance",
    and a crawl's many such words would otherwise pass for a dataset full of errors."""

    @classmethod
    def fit(
        cls, log_ratios: np.ndarray, columns: np.ndarray, weights: np.ndarray, is_visible: np.ndarray
    ) -> ErrorRates:
        """By EM. `weights` is each occurrence's P(match), and `is_visible` has a value for each word."""
        uses, probabilities = (
            np.bincount(columns, weights, len(is_visible)),
            expit(log_ratios + logit(_PRIOR_RATE)),
        )
        for _ in range(_ROUNDS):
            wrong = weights * probabilities
            overall = (wrong.sum() + _PRIOR_WORDS * _PRIOR_RATE) / (weights.sum() + _PRIOR_WORDS)
            rates = cls(float(overall), uses, np.bincount(columns, wrong, len(is_visible)), is_visible)
            probabilities = rates._posterior(log_ratios, columns, weights, wrong)
        return rates

    def wrong_probabilities(
        self, log_ratios: np.ndarray, columns: np.ndarray, counted: np.ndarray
    ) -> np.ndarray:
        """`counted` is the weight that each occurrence had in the fit: 0 unless it was in the sample."""
        probabilities = np.zeros(len(columns))
        for _ in range(_ROUNDS // 4):
            probabilities = self._posterior(log_ratios, columns, counted, counted * probabilities)
        return probabilities

    def _posterior(
        self, log_ratios: np.ndarray, columns: np.ndarray, own_use: np.ndarray, own_wrong: np.ndarray
    ) -> np.ndarray:
        # Each use is left out of its own word's rate, or a word used once would raise its own rate.
        wrong, uses = (
            (self.wrong[columns] - own_wrong).clip(min=0),
            (self.uses[columns] - own_use).clip(min=0),
        )
        rates = (wrong + _PRIOR_USES * self.overall) / (uses + _PRIOR_USES)
        rates = rates.clip(max=_MOST_TIMES_OVERALL * self.overall).clip(_LOWEST_RATE, _HIGHEST_RATE)
        return expit(log_ratios + logit(np.where(self.is_visible[columns], rates, _LOWEST_RATE)))
