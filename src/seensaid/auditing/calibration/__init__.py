"""The fitted numbers that ship with the package: one JSON file for each calibrated backbone."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import msgspec

from seensaid.auditing.matching.mixture import CosineScale
from seensaid.base import defaults
from seensaid.features.backbone import Backbone

FOLDER = Path(__file__).parent


@dataclass(frozen=True, kw_only=True)
class BackboneCalibration:
    backbone: str
    revision: str
    scale: CosineScale
    word_classifier: dict[str, list | float]
    is_own: bool = True
    """False for a backbone with no file, which borrows the default backbone's."""


def calibration_for(backbone: Backbone) -> BackboneCalibration:
    # By name as well, since any commit to the model's page changes its revision.
    for each in _shipped():
        if backbone.name == each.backbone or backbone.revision == each.revision:
            return each
    return replace(next(each for each in _shipped() if each.backbone == defaults.BACKBONE), is_own=False)


@cache
def _shipped() -> list[BackboneCalibration]:
    paths = sorted(FOLDER.glob("*.json"))
    return [msgspec.convert(json.loads(path.read_bytes()), BackboneCalibration) for path in paths]
