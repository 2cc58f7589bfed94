"""Greedy and beam decoding on the key-value cache."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from seensaid.captioner.architectures import Architecture, Memory, State
from seensaid.captioner.vocabulary import END, PAD, START, UNKNOWN


@torch.no_grad()
def decode(model: Architecture, memory: Memory, *, beams: int, max_words: int) -> list[list[int]]:
    """The likeliest caption found for each image, without its end token. One beam is greedy decoding.

    A finished beam stays in the running with its score unchanged. Where none finishes, the best
    unfinished one is returned.
    """
    images, device = len(memory[0]), memory[0].device
    active = torch.arange(images, device=device)
    words = torch.full((images, 1, 1), START, device=device)
    scores = torch.zeros(images, 1, device=device)
    state: State = []
    captions: list[list[int]] = [[] for _ in range(images)]
    for length in range(1, max_words + 1):
        hidden, state = model.step(memory, state, words[..., -1])
        next_scores = _next_word_scores(model.output(hidden), words[..., -1])
        candidates = (scores[..., None] + next_scores).flatten(1)
        scores, chosen = candidates.topk(min(beams, candidates.shape[1]))
        parents, latest = chosen // next_scores.shape[-1], chosen % next_scores.shape[-1]
        rows = torch.arange(len(active), device=device)[:, None]
        words = torch.cat([words[rows, parents], latest[..., None]], dim=-1)
        # Scores only fall, so an image is done once its best beam has ended.
        done = (latest[:, 0] == END) | (length == max_words)
        for image, best in zip(active[done].tolist(), words[done, 0, 1:].tolist(), strict=True):
            captions[image] = [word for word in best if word != END]
        if done.all():
            break
        going = ~done
        state = [tensor[rows[going], parents[going]] for tensor in state]
        active, words, scores = active[going], words[going], scores[going]
        if done.any():
            memory = [tensor[going] for tensor in memory]
    return captions


def _next_word_scores(logits: Tensor, previous: Tensor) -> Tensor:
    scores = logits.float().log_softmax(-1)
    scores[..., [PAD, START, UNKNOWN]] = -math.inf
    scores[..., END].masked_fill_(previous == START, -math.inf)
    ended = previous == END
    scores[ended] = -math.inf
    scores[..., END].masked_fill_(ended, 0)
    return scores
