"""Choosing the fastest engine that agrees with float32 on this processor.

Low-precision kernels differ from one processor and library version to the next, and some give nonsense for
some towers without an error. So each tower is compared with float32 once, and the verdict is kept.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from seensaid.base.errors import InputError
from seensaid.base.files import read_json, write_json
from seensaid.base.progress import log
from seensaid.features.runners import Runner

FORMAT_VERSION = 1
LEAST_COSINE = 0.98
FLOAT32 = "torch-float32"


def agreeing_runner(
    engines: Mapping[str, Callable[[], Runner]],
    float32: Callable[[], Runner],
    probes: np.ndarray,
    *,
    platform: str,
    verdicts: Path,
    least_cosine: float = LEAST_COSINE,
) -> Runner:
    """The first of `engines` whose outputs for `probes` are close to those of `float32`, else that itself.

    `platform` describes the processor and the libraries. The folder `verdicts` keeps one file for each.
    """
    candidates = {**engines, FLOAT32: float32}
    digest = hashlib.sha256(json.dumps([platform, list(engines)]).encode()).hexdigest()[:12]
    path = verdicts / f"{digest}.json"
    verdicts.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if (known := _read_verdict(path)) not in candidates:
            expected, cosines = float32()(probes), {}
            for name, build in candidates.items():
                runner = build()
                cosines[name] = lowest_cosine(runner(probes), expected)
                if cosines[name] >= least_cosine:
                    break
                log.warning("Not using %s: its cosine to float32 is %.3f on this CPU", name, cosines[name])
            verdict = {"version": FORMAT_VERSION, "platform": platform, "engine": name, "cosines": cosines}
            write_json(path, verdict)
            return runner
    return candidates[known]()


def lowest_cosine(found: list[np.ndarray], expected: list[np.ndarray]) -> float:
    """Over the items of each output. An item of several vectors gets their mean cosine. NaN counts as -1."""
    lowest = 1.0
    with np.errstate(all="ignore"):
        for ours, theirs in zip(found, expected, strict=True):
            cosines = np.vecdot(ours, theirs) / np.sqrt(np.vecdot(ours, ours) * np.vecdot(theirs, theirs))
            by_item = np.nan_to_num(cosines, nan=-1).reshape(len(ours), -1).mean(1)
            lowest = min(lowest, float(by_item.min()))
    return lowest


def _read_verdict(path: Path) -> str:
    with suppress(InputError, KeyError, TypeError):
        return str(read_json(path)["engine"])
    return ""
