"""Greedy and beam decoding on the key-value cache."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from seensaid.captioner.architectures import Architecture, Memory, State
from seensaid.captioner.vocabulary import END, PAD, START, UNKNOWN


def decode(
    model: Architecture, memory: Memory, *, beams: int, max_words: int, per_word: bool = False
) -> list[list[int]]:
    """The likeliest caption found for each image, without its end token. One beam is greedy decoding.

    `per_word` chooses among the beams by their mean log probability, which does not favour the short.
    """
    captions, scores = search(model, memory, beams=beams, max_words=max_words, finish_all=per_word)
    best = (scores / (captions != PAD).sum(-1) if per_word else scores).argmax(1)
    chosen = captions[torch.arange(len(best), device=best.device), best].tolist()
    return [[word for word in caption if word not in (END, PAD)] for caption in chosen]


@torch.no_grad()
def search(
    model: Architecture, memory: Memory, *, beams: int, max_words: int, finish_all: bool
) -> tuple[Tensor, Tensor]:
    """Padded captions [images, beams, length], likeliest first, and their log probabilities.

    A finished beam stays in the running with its score unchanged. One that reaches `max_words` has no end
    token. Where there are fewer captions than beams, the best is repeated.
    """
    images, device = len(memory[0]), memory[0].device
    active = torch.arange(images, device=device)
    words = torch.full((images, 1, 1), START, device=device)
    scores = torch.zeros(images, 1, device=device)
    state: State = []
    captions = torch.full((images, beams, max_words), PAD, device=device)
    totals = torch.full((images, beams), -math.inf, device=device)
    for length in range(1, max_words + 1):
        hidden, state = model.step(memory, state, words[..., -1])
        next_scores = _next_word_scores(model.output(hidden), words[..., -1])
        candidates = (scores[..., None] + next_scores).flatten(1)
        scores, chosen = candidates.topk(min(beams, candidates.shape[1]))
        parents, latest = chosen // next_scores.shape[-1], chosen % next_scores.shape[-1]
        rows = torch.arange(len(active), device=device)[:, None]
        words = torch.cat([words[rows, parents], latest[..., None]], dim=-1)
        # Scores only fall, so the best beam is known once it has ended.
        ended = (latest == END) | scores.isinf()
        done = (ended.all(1) if finish_all else ended[:, 0]) | (length == max_words)
        captions[active[done], : scores.shape[1], :length] = words[done, :, 1:]
        totals[active[done], : scores.shape[1]] = scores[done]
        if done.all():
            break
        going = ~done
        state = [tensor[rows[going], parents[going]] for tensor in state]
        active, words, scores = active[going], words[going], scores[going]
        if done.any():
            memory = [tensor[going] for tensor in memory]
    captions = captions.masked_fill((captions == END).cumsum(-1) > 1, PAD)[..., :length]
    found = totals.isfinite()
    return captions.where(found[..., None], captions[:, :1]), totals.where(found, totals[:, :1])


def _next_word_scores(logits: Tensor, previous: Tensor) -> Tensor:
    scores = logits.float().log_softmax(-1)
    scores[..., [PAD, START, UNKNOWN]] = -math.inf
    scores[..., END].masked_fill_(previous == START, -math.inf)
    ended = previous == END
    scores[ended] = -math.inf
    scores[..., END].masked_fill_(ended, 0)
    return scores
