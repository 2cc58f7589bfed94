"""The equations of Misra et al. 2016, on logits: products of many probabilities underflow."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, softplus


def noisy_or(cell_logits: Tensor) -> Tensor:
    """The logit of v = 1 − Π(1 − p) over the cells of [images, cells, words]."""
    absent = softplus(cell_logits.float()).sum(1).clamp(min=1e-12)  # −log(1 − v)
    return absent + torch.log(-torch.expm1(-absent))


def cell_logit_for(frequency: Tensor, cells: int) -> Tensor:
    """The logit that, in every cell, makes `noisy_or` give `frequency`."""
    return torch.log(torch.expm1(-torch.log1p(-frequency) / cells))


def relevance(scores: Tensor) -> Tensor:
    """log r[i, j] = log P(said = i | seen = j), from the scores s[..., i, j] of Eq. 3.

    Eq. 4's normaliser cancels in Eq. 5, which leaves a softmax over i.
    """
    return scores.float().log_softmax(-2)


def marginalise(seen_logit: Tensor, log_relevance: Tensor) -> Tensor:
    """The logit of h = r11·v + r10·(1 − v) (Eq. 1)."""
    log_presence = torch.stack([logsigmoid(-seen_logit), logsigmoid(seen_logit)], dim=-1)
    log_mention = (log_relevance + log_presence[..., None, :]).logsumexp(-1)
    return log_mention[..., 1] - log_mention[..., 0]


def mean_probability(logits: Tensor) -> Tensor:
    """The logit of the mean probability over the copies of [images, copies, words]."""
    return logsigmoid(logits).logsumexp(1) - logsigmoid(-logits).logsumexp(1)
