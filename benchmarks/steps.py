"""Time a training step of each method and stage against a plain one, on the small PureT.

    python benchmarks/steps.py MODEL DATA

MODEL is a trained captioner, so that its captions end where real ones do. The contenders take turns.
"""

from __future__ import annotations

import argparse
import resource
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from seensaid.captioner.loading import load_captioner
from seensaid.captioner.pairs import TrainingPairs
from seensaid.captioner.self_critical import SelfCriticalTask
from seensaid.captioner.task import SCHEDULE, CaptionerTask
from seensaid.captioner.vocabulary import caption_tokens
from seensaid.data import read_dataset
from seensaid.training.encoded import EncodedPairs


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Time NIC's and the second stage's steps against a plain one."
    )
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--steps", type=int, default=25)
    arguments = parser.parse_args()
    loaded = load_captioner(arguments.model, device="auto", cache=None)
    captioner, encoded = (
        loaded.captioner,
        EncodedPairs.encode(loaded.inputs.encoder, read_dataset(arguments.data), grid=True),
    )
    labels = [
        captioner.vocabulary.encode(caption_tokens(each)) for each in encoded.dataset.captions.to_pylist()
    ]
    source, pairs = (
        loaded.inputs.of_pairs(encoded).kept_on_device(),
        TrainingPairs(encoded.dataset.image_index, labels),
    )
    seconds: dict[str, list[float]] = defaultdict(list)

    def timed(name: str, work: Callable[..., Any], *inputs: Any) -> Any:
        started = time.perf_counter()
        result = work(*inputs)
        seconds[name].append(time.perf_counter() - started)
        return result

    def task_of(kind: type[CaptionerTask], method: str) -> Any:
        captioner.settings = replace(captioner.settings, method=method)
        return kind(captioner, source, pairs, None)

    tasks = {name: task_of(CaptionerTask, name) for name in ("plain", "nic")}
    tasks["second stage"] = second = task_of(SelfCriticalTask, "plain")
    second._rewards = partial(timed, "its reward", second._rewards)
    optimizer = torch.optim.AdamW(captioner.network.parameters(), lr=1e-9, fused=True)

    def step(task: CaptionerTask, batch: np.ndarray) -> float:
        optimizer.zero_grad()
        loss = task.train().loss(batch, 0.5)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(task.parameters(), 1.0)
        optimizer.step()
        return loss.item()  # Waits for a GPU.

    for batch in pairs.shuffled(SCHEDULE.batch_size, np.random.default_rng(0))[: arguments.steps + 1]:
        for name, task in tasks.items():
            timed(name, step, task, batch)
    means = {name: np.mean(each[1:]) for name, each in seconds.items()}
    for name in tasks:
        print(f"{name:13} {1000 * means[name]:5.0f} ms {means[name] / means['plain']:5.2f} plain steps")
    print(f"The reward is {means['its reward'] / means['second stage']:.1%} of the second stage's step.")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
