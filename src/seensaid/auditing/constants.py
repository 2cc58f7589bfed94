"""The constants that ship with the package, which `scripts/fit_constants.py` fits."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch

from seensaid.auditing.judge import Judge
from seensaid.auditing.mixture import Bell, CosineScale
from seensaid.base.files import write_text

PATH = Path(__file__).with_name("constants.json")


@dataclass(frozen=True)
class Constants:
    revision: str
    """Of the backbone whose cosines `scale` describes."""
    scale: CosineScale
    judge: Judge

    def save(self, path: Path) -> None:
        weights = {name: t.double().round(decimals=4).tolist() for name, t in self.judge.state_dict().items()}
        write_text(
            path, json.dumps({"revision": self.revision, "scale": self.scale, "judge": weights}) + "\n"
        )


@cache
def shipped_constants() -> Constants:
    stored = json.loads(PATH.read_bytes())
    with torch.random.fork_rng(devices=[]):
        judge = Judge()
    judge.load_state_dict({name: torch.tensor(values) for name, values in stored["judge"].items()})
    return Constants(stored["revision"], CosineScale(*(Bell(*bell) for bell in stored["scale"])), judge)
