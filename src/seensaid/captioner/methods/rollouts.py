"""NIC's score for each word as printed (Fu et al., Eq. 3-5): how well the model continues from it."""

from __future__ import annotations

import torch
from torch import Tensor

from seensaid.captioner.architectures import Architecture, State
from seensaid.captioner.pairs import Batch
from seensaid.captioner.vocabulary import END

# A caption's rollouts cache its length squared in tokens. Long captions take turns within this many.
_TOKENS_CACHED = 100_000


def rollout_scores(model: Architecture, batch: Batch, epsilon1: bool = True, epsilon2: bool = True) -> Tensor:
    """The mean of ε1 (Eq. 3) and ε2 (Eq. 5) for each label, or one of them alone.

    The last two labels have no ε2. They take ε1, or are trusted without it.
    """
    real = batch.real
    if not epsilon2:
        return 1 - min_max(_entropies(model, batch), real)
    turns = torch.arange(len(real), device=real.device).split(max(1, _TOKENS_CACHED // real.shape[1] ** 2))
    rollouts = [roll_out(model, batch.take(rows)) for rows in turns]
    entropies, tail_losses = map(torch.cat, zip(*rollouts, strict=True))
    has_tail = torch.arange(real.shape[1], device=real.device) < real.sum(1, keepdim=True) - 2
    first, second = 1 - min_max(entropies, real), 1 - min_max(tail_losses, has_tail)
    return (
        torch.where(has_tail, (first + second) / 2, first) if epsilon1 else torch.where(has_tail, second, 1)
    )


@torch.no_grad()
def _entropies(model: Architecture, batch: Batch) -> Tensor:
    """What `roll_out` gives first, for the cost of one pass."""
    before = torch.zeros(batch.labels.shape, device=batch.labels.device)
    before[batch.real] = entropy(batch.logits(model))
    return torch.where(batch.labels == END, before, before.roll(-1, dims=1))


@torch.no_grad()
def roll_out(model: Architecture, batch: Batch) -> tuple[Tensor, Tensor]:
    """For each label l: the entropy after reading it (Eq. 3), and the loss of its rollout (Eq. 4-5).

    All rollouts advance together, a position at a time. Branch 0 reads the true words. Branch l + 1
    forks from it after label l, and from then on reads its own likeliest word.
    """
    labels, inputs, lengths = batch.labels, batch.inputs, batch.real.sum(1)
    memory = batch.memory(model)
    state: State = []
    entropies, tail_losses = torch.zeros(2, *labels.shape, device=labels.device)
    guesses = inputs[:, :0]
    for position, rows in enumerate(batch.real.sum(0)[: lengths[0]].tolist()):
        tokens = torch.cat([inputs[:rows, position, None], guesses[:rows]], dim=1)
        # Branch 0 is copied as the newest branch. Captions are longest first, so ended ones fall off the end.
        parents = torch.arange(tokens.shape[1], device=labels.device) % max(1, tokens.shape[1] - 1)
        state = [tensor[:rows].index_select(1, parents) for tensor in state]
        hidden, state = model.step([tensor[:rows] for tensor in memory], state, tokens)
        logits = model.output(hidden)
        if position == 0:
            continue
        entropies[:rows, position - 1] = entropy(logits[:, 0])
        truth = labels[:rows, position, None, None].expand(-1, position, 1)
        tail_losses[:rows, : position - 1] -= logits.log_softmax(-1).gather(2, truth)[:, 1:, 0]
        guesses = logits.max(-1).indices.roll(-1, dims=1)
    # Nothing is predicted after the end token, so it takes the entropy of its own prediction.
    captions = torch.arange(len(labels), device=labels.device)
    entropies[captions, lengths - 1] = entropies[captions, lengths - 2]
    tail_lengths = lengths[:, None] - 2 - torch.arange(labels.shape[1], device=labels.device)
    return entropies, tail_losses / tail_lengths.clamp(min=1)


def entropy(logits: Tensor) -> Tensor:
    log_probabilities = logits.log_softmax(-1, dtype=torch.float32)
    return -log_probabilities.exp().mul_(log_probabilities).sum(-1)


def min_max(values: Tensor, among: Tensor) -> Tensor:
    """The paper's Norm, read as scaling the batch's real tokens to [0, 1]."""
    if not among.any():
        return torch.zeros_like(values)
    lowest, highest = values[among].aminmax()
    return (values - lowest) / (highest - lowest).clamp(min=1e-8)
