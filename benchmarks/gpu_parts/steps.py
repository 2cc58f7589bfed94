"""Every step, in the order in which they run."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from gpu_parts import models, paths
from gpu_parts.bench import Bench
from gpu_parts.comparison import Check
from gpu_parts.pictures import write_pairs
from gpu_parts.timing import time_audit
from seensaid.base.devices import choose_device
from seensaid.captioner.architectures import ARCHITECTURES
from seensaid.captioner.methods import METHODS as CAPTIONER_METHODS
from seensaid.tagger.model import METHODS as TAGGER_METHODS

Step = Callable[[Bench], list[Check]]


def _describe_machine(bench: Bench) -> list[Check]:
    device = choose_device("auto")
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    versions = f"torch {torch.__version__}, transformers {models.transformers.__version__}"
    is_meaningful = device.type != "cpu" or not bench.size.is_real
    return [Check(is_meaningful, f"{name}, {os.cpu_count()} cores, {versions}")]


def _write_pictures(bench: Bench) -> None:
    write_pairs(bench.pairs, bench.size.pairs, bench.size.picture)
    write_pairs(bench.few_pairs, bench.size.few_pairs, bench.size.picture)


def _unchecked(prepare: Callable[[Bench], None], bench: Bench) -> list[Check]:
    prepare(bench)
    return []


def _compared(path: Callable[..., paths.Outputs], **settings: Any) -> Step:
    return partial(paths.on_both_sides, path, **settings)


PREPARATION: dict[str, Step] = {
    "machine": _describe_machine,
    "pictures": partial(_unchecked, _write_pictures),
    "seeded backbone": partial(_unchecked, models.save_backbone),
    "seeded verifier": partial(_unchecked, models.save_verifier),
    "seeded chat model": partial(_unchecked, models.save_chat_model),
    "seeded detector": partial(_unchecked, models.save_detector),
}
STEPS: dict[str, Step] = {
    "features": _compared(paths.features),
    "verifier": _compared(paths.verifier),
    "chat-model": _compared(paths.chat_model),
    "audit/quick": _compared(paths.audit, quick=True),
    "audit/default": _compared(paths.audit, quick=False),
    **{f"tagger/{each}": _compared(paths.tagger, method=each) for each in TAGGER_METHODS},
    "tagger/size": _compared(paths.tagger, method="latent", relevance="size"),
    "tagger/trunk": _compared(paths.tagger, tune_trunk=True, epochs=1, batch_size=1),
    **{f"captioner/{each}": _compared(paths.captioner, method=each) for each in CAPTIONER_METHODS},
    "captioner/rollouts": _compared(paths.captioner, method="nic", nic_options="rollouts"),
    **{
        f"captioner/{each}": _compared(paths.captioner, arch=each, method="plain")
        for each in ARCHITECTURES
        if each != "puret"  # The default, which the steps above train.
    },
    "second-stage": _compared(paths.second_stage),
    "fine-tuning": _compared(paths.fine_tuning),
    "time/pairs-only": partial(time_audit, flags=("--pairs-only",)),
    "time/quick": partial(time_audit, flags=("--quick",)),
    "time/default": partial(time_audit, flags=()),
}
