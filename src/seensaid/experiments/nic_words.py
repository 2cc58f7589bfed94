"""What NIC makes of words that are known to be clean or noisy, recorded while it trains."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from seensaid.base.files import read_json, write_json
from seensaid.captioner.methods.nic import Nic
from seensaid.captioner.pairs import TrainingPairs
from seensaid.captioner.task import SCHEDULE, CaptionerTask
from seensaid.captioner.vocabulary import caption_tokens
from seensaid.data import Dataset
from seensaid.language import ENGLISH

KINDS = {"clean": 1, "noisy": 2}
_NEITHER = 0
_MOST_IMAGES, _SHARE_OF_IMAGES = 20_000, 0.2


def record_word_scores(clean: Dataset, noisy: Dataset, path: Path, task: CaptionerTask, done: float) -> None:
    """Keep ε after the first epoch as `early`, and after the last as `late`."""
    record = read_json(path) if path.exists() else {}
    if "early" in record and done < 1:
        return
    assert isinstance(task.method, Nic)
    pairs = _marked_pairs(clean, noisy, task)
    found: dict[str, list[float]] = {kind: [] for kind in KINDS}
    for members in pairs.shuffled(SCHEDULE.batch_size, np.random.default_rng(0)):
        batch = pairs.batch(members, task.source)
        with torch.no_grad():
            epsilon = task.method.reliabilities(task.captioner.network, batch, done)
        for kind, mark in KINDS.items():
            found[kind] += epsilon[batch.weights == mark].cpu().double().round(decimals=5).tolist()
    write_json(path, {"early": record.get("early", found), "late": found})


def word_kinds(tokens: list[str], is_swapped: bool, own_words: set[str]) -> list[int]:
    """A content word is clean in an image's own caption, and noisy if none of its own captions has it."""
    return [
        _NEITHER
        if ENGLISH.is_function_word(token) or (is_swapped and token in own_words)
        else KINDS["noisy" if is_swapped else "clean"]
        for token in tokens
    ]


def _marked_pairs(clean: Dataset, noisy: Dataset, task: CaptionerTask) -> TrainingPairs:
    """Some images' pairs. Each label's weight is its kind, so that it follows the label into a batch."""
    count = min(_MOST_IMAGES, max(100, int(_SHARE_OF_IMAGES * clean.image_count)))
    chosen = np.flatnonzero(
        np.isin(clean.image_index, np.random.default_rng(0).permutation(clean.image_count)[:count])
    )
    images = clean.image_index[chosen]
    before, after = (
        [caption_tokens(each) for each in data.captions.take(chosen).to_pylist()] for data in (clean, noisy)
    )
    own_words: dict[int, set[str]] = defaultdict(set)
    for image, tokens in zip(images, before, strict=True):
        own_words[image].update(tokens)
    kinds = [
        kind
        for image, old, new in zip(images, before, after, strict=True)
        for kind in (*word_kinds(new, new != old, own_words[image]), _NEITHER)
    ]
    return TrainingPairs(images, [task.captioner.vocabulary.encode(each) for each in after], np.array(kinds))
