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
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from filelock import FileLock

from seensaid.base.errors import InputError
from seensaid.base.files import read_json, write_json
from seensaid.base.progress import log

FORMAT_VERSION = 1
# Sound 8-bit engines fall to 0.98 on the flat probes, and a faulty kernel to below 0.5.
LEAST_COSINE = 0.95
FALLBACK = "fallback"

Runner = TypeVar("Runner")


class Reference(NamedTuple, Generic[Runner]):
    probe: Callable[[Runner], list[np.ndarray]]
    """Runs fixed inputs."""
    outputs: Callable[[], list[np.ndarray]]
    """The first outputs of the float32 model for those inputs."""
    fallback: Callable[[], Runner]
    """A slower runner, for where no engine agrees."""


def agreeing_runner(
    engines: Mapping[str, Callable[[], Runner]], reference: Reference[Runner], *, platform: str, tower: Path
) -> Runner:
    """The first of `engines` that agrees with `reference`.

    `platform` describes the processor and the libraries. Its verdict is kept beside the folder `tower`.
    """
    digest = hashlib.sha256(json.dumps([platform, list(engines)]).encode()).hexdigest()[:12]
    path = tower.with_name(f"{tower.name}-engines") / f"{digest}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        chosen, runner = _read_verdict(path), None
        if chosen not in (*engines, FALLBACK):
            chosen, runner, cosines = _first_agreeing(engines, reference)
            # An error may be a full disk's, and is no verdict on the processor.
            if None not in cosines.values():
                verdict = {"version": FORMAT_VERSION, "platform": platform, "engine": chosen}
                write_json(path, verdict | {"cosines": cosines})
    return runner or engines.get(chosen, reference.fallback)()


def _first_agreeing(
    engines: Mapping[str, Callable[[], Runner]], reference: Reference[Runner]
) -> tuple[str, Runner | None, dict[str, float | None]]:
    """Its name, its runner, and the cosine of each engine that was tried: None for one that failed."""
    expected = reference.outputs()
    cosines: dict[str, float | None] = {}
    for name, build in engines.items():
        try:
            runner = build()
            cosine = cosines[name] = lowest_cosine(reference.probe(runner)[: len(expected)], expected)
        except (RuntimeError, KeyError) as error:  # The latter for a weight that a checkpoint lacks.
            cosines[name] = None
            log.warning("Not using %s, which fails: %s", name, " ".join(str(error).split())[-200:])
            continue
        if cosine >= LEAST_COSINE:
            return name, runner, cosines
        log.warning("Not using %s: its cosine to float32 is %.3f on this CPU", name, cosine)
    return FALLBACK, None, cosines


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
