"""How long a sweep will train, from a few timed steps of each kind of run on random features."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import product

import numpy as np
import torch

from seensaid.base.devices import choose_device
from seensaid.captioner.architectures import Shape
from seensaid.captioner.model import Captioner
from seensaid.captioner.pairs import TrainingPairs
from seensaid.captioner.self_critical import SelfCriticalTask
from seensaid.captioner.task import CaptionerTask
from seensaid.captioner.vocabulary import Vocabulary, caption_tokens
from seensaid.experiments.nic_study import NicStudy, Run
from seensaid.training import VisualSource, seeded

_PAIRS_TRIED, _STEPS_TIMED = 5000, 2
_USUAL_WIDTH, _USUAL_REGIONS = 768, (50, 260)


def estimate(study: NicStudy, runs: Iterable[Run]) -> tuple[int, float]:
    """The number of models still to train, and their seconds. Encoding, auditing and scoring come on top."""
    models = product(dict.fromkeys(map(study.actual, runs)), study.seeds)
    pending = [run for run, seed in models if not study.is_trained(run, seed)]
    step_seconds: dict[Run, float] = {}
    seconds = 0.0
    for run in pending:
        kind = replace(run, ratio=0, method="nic" if run.method == "nic" else "plain")
        if kind not in step_seconds:
            step_seconds[kind] = _seconds_a_step(study, kind)
        schedule = study.schedule(run, 0)
        steps = max(len(study.splits(run)[0]) / schedule.batch_size, schedule.least_steps)
        seconds += step_seconds[kind] * steps * schedule.epochs
    return len(pending), seconds


def _seconds_a_step(study: NicStudy, run: Run) -> float:
    train, side = study.splits(run)[0], study.study.setup.grid
    tokens = [caption_tokens(caption) for caption in train.captions[:_PAIRS_TRIED].to_pylist()]
    vocabulary = Vocabulary.build(tokens)
    images = train.image_index[:_PAIRS_TRIED]
    pairs = TrainingPairs(images, [vocabulary.encode(each) for each in tokens])
    with seeded(0) as rng:
        pooled, grid, regions = (
            np.broadcast_to(rng.random(shape, np.float32), (images.max() + 1, *shape))
            for shape in ((_USUAL_WIDTH,), (side**2, _USUAL_WIDTH), _USUAL_REGIONS)
        )
        source = VisualSource(pooled, grid, choose_device(study.study.device), regions)
        # An untrained model never ends a caption, so its beams are cut at a usual length.
        usual = int(np.percentile([len(each) + 1 for each in tokens], 75))
        captioner = Captioner(study.settings(run), Shape.of(source, side, len(vocabulary)), vocabulary, usual)
        task = (SelfCriticalTask if run.self_critical else CaptionerTask)(captioner, source, pairs, None)
        optimizer = torch.optim.AdamW(task.parameters(), 0, fused=True)
        times = []
        for batch in task.batches(study.schedule(run, 0).batch_size, rng)[: 1 + _STEPS_TIMED]:
            started = time.monotonic()
            loss = task.loss(batch, 0.5)
            loss.backward()
            optimizer.step()
            loss.item()  # waits for a GPU
            times.append(time.monotonic() - started)
    return float(np.mean(times[-_STEPS_TIMED:]))
