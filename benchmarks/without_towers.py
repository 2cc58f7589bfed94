"""The CPU time that a pair costs when the towers cost nothing, which bounds the speed on any GPU.

    OMP_NUM_THREADS=1 python benchmarks/without_towers.py [PAIRS]

Random vectors stand for the towers' outputs. Start-up and the report, whose size is limited, are left out.
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import torch
from bare_loop import BareLoop
from gpu_parts.pictures import write_pairs

import seensaid
from seensaid.base import defaults
from seensaid.data import read_dataset
from seensaid.features import Encoder
from seensaid.features.backbone import Backbone

WIDTH, WARM_UP_PAIRS = 768, 32
# Random vectors that share this much of one vector have a cosine of about 0.17, as matching pairs do.
SHARED = 0.45
RNG = np.random.default_rng(0)
COMMON, CELLS = RNG.standard_normal(WIDTH, np.float32), RNG.random((64, defaults.GRID**2, WIDTH), np.float32)


def vectors(inputs: np.ndarray) -> np.ndarray:
    return RNG.standard_normal((len(inputs), WIDTH), np.float32) + SHARED * COMMON


def bare_loop() -> Callable[[Path], None]:
    def tower(**inputs: torch.Tensor) -> SimpleNamespace:
        return SimpleNamespace(pooler_output=torch.from_numpy(vectors(*inputs.values())))

    config = SimpleNamespace(text_config=SimpleNamespace(max_position_embeddings=64))
    model = SimpleNamespace(vision_model=tower, text_model=tower, config=config, device="cpu", dtype=None)
    with patch("transformers.AutoModel.from_pretrained", return_value=SimpleNamespace(to=lambda _: model)):
        loop = BareLoop(Backbone.locate(defaults.BACKBONE).folder, torch.device("cpu"))

    def run(pairs: Path) -> None:
        dataset = read_dataset(pairs)
        loop.images([pairs.with_name(name) for name in dataset.image_names.to_pylist()])
        loop.texts(dataset.captions.to_pylist())

    return run


@patch.object(Encoder, "_image_runner", lambda _, pixels: [vectors(pixels), CELLS[: len(pixels)]])
@patch.object(Encoder, "_text_runner", lambda _, tokens: [vectors(tokens)])
@patch("seensaid.auditing.batch.Batch.cells", lambda *_: None)  # A GPU does the work on them too.
@patch("seensaid.reviewing.writing.render_report", lambda *_: b"")
def audit(pairs: Path, **options: bool) -> None:
    with tempfile.TemporaryDirectory() as cache:
        seensaid.audit(pairs, device="cpu", precision="float32", cache=cache, **options)


def main(count: int = 1000) -> None:
    runs = {"loop": bare_loop(), "pairs-only": partial(audit, pairs_only=True)}
    runs["quick"] = partial(audit, quick=True)
    with tempfile.TemporaryDirectory() as folder:
        write_pairs(warm_up := Path(folder, "warm-up.jsonl"), WARM_UP_PAIRS, (640, 480))
        write_pairs(pairs := Path(folder, "pairs.jsonl"), count, (640, 480))
        for name, run in runs.items():
            run(warm_up)
            before = np.array([time.thread_time(), time.process_time()])
            run(pairs)
            own, whole = 1000 * ([time.thread_time(), time.process_time()] - before) / count
            print(f"{name:12} {own:.2f} ms a pair in the main thread, {whole - own:.2f} in others")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
