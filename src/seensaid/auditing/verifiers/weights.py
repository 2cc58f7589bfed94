"""How far a verifier's answer moves a claim's score. `scripts/calibrate_verifier.py` fits the numbers."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import expit, logit

# In log odds. Models are often surer than they are right, and the other one must still count.
_SUREST_FIRST, _SUREST_ANSWER = 5.0, 6.0


class Line(NamedTuple):
    """The log likelihood ratio that a claim is wrong, as a linear function of the log odds of no."""

    slope: float
    intercept: float


@dataclass(frozen=True, kw_only=True)
class VerifierWeights:
    verifier: str
    doubted_from: float = float(expit(-_SUREST_ANSWER))
    """The probability of being wrong from which a claim is asked about. Below it no answer could blame."""
    shared: Line
    by_kind: dict[str, Line]
    """For each kind of claim that has a line of its own."""

    def revised(self, kind: str, wrong: float, yes_log_odds: float) -> float:
        """Bayes' rule, with `wrong` as the prior. So the dataset's own rate of errors counts in full."""
        prior, no = bounded(np.array(wrong), np.array(yes_log_odds))
        slope, intercept = self.by_kind.get(kind, self.shared)
        return float(expit(prior + slope * no + intercept))

    def save(self) -> None:
        path_of(self.verifier).write_bytes(msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n")


def bounded(wrong: np.ndarray, yes_log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first check's log odds that a claim is wrong, and the verifier's."""
    return np.minimum(logit(wrong), _SUREST_FIRST), np.clip(-yes_log_odds, -_SUREST_ANSWER, _SUREST_ANSWER)


def path_of(verifier: str) -> Path:
    return Path(__file__).with_name(f"{Path(verifier).name}.json")


def is_calibrated(verifier: str) -> bool:
    return path_of(verifier).is_file()


def weights_for(verifier: str) -> VerifierWeights:
    """The odds of a model with no file are taken as they are."""
    if is_calibrated(verifier):
        return msgspec.json.decode(path_of(verifier).read_bytes(), type=VerifierWeights)
    return VerifierWeights(verifier=verifier, shared=Line(1.0, 0.0), by_kind={})
