"""A linear classifier that tells, from a text's vector, whether the text describes no picture.

`scripts/fit_descriptiveness.py` fits it, into one file for each backbone.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from seensaid.features.backbone import Backbone

FOLDER = Path(__file__).parent


@dataclass(frozen=True, kw_only=True)
class Classifier:
    backbone: str
    revision: str
    weights: list[float]
    cut: float

    def describes_nothing(self, text_vectors: np.ndarray) -> np.ndarray:
        return text_vectors @ np.array(self.weights, np.float32) > self.cut


def classifier_for(backbone: Backbone) -> Classifier | None:
    shipped = (msgspec.json.decode(path.read_bytes(), type=Classifier) for path in FOLDER.glob("*.json"))
    return next(
        (each for each in shipped if backbone.name == each.backbone or backbone.revision == each.revision),
        None,
    )
