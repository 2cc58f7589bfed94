"""From evidence to probabilities: one fitted combiner, which `scripts/calibrate_claims.py` rebuilds."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from scipy.special import expit

from seensaid.auditing.claims.claim import ClaimKind
from seensaid.auditing.claims.features import evidence_features, wording_features
from seensaid.auditing.claims.table import ClaimTable, Evidence
from seensaid.auditing.regression import Regression

PATH = Path(__file__).with_name("combiner.json")
SOURCES = ("similarity", "head", "vqa")
"""Each is a feature that is NaN just where the source gave nothing."""
# A chat model's odds are not calibrated, and no answer counts for more than this.
_SUREST_CHAT_ANSWER = 8.0


@dataclass(frozen=True, kw_only=True)
class Combiner:
    """Each dict has a regression for each set of sources, named as in "similarity+vqa"."""

    prior: Regression
    """The logit that a claim is wrong, from its wording alone."""
    claims: dict[str, Regression]
    kinds: dict[str, list[ClaimKind]]
    """Those that the sources can judge. Others stay unchecked."""
    independence: float
    """From 0 to 1: how much the claims beyond the worst count against their sentence."""
    unsaid: dict[str, Regression]
    """The logit that a thing which no caption names is there."""
    seen: dict[str, Regression]
    """The logit that a thing is there, with no caption to go by."""
    listed_from: float
    """The probability from which a thing is listed as unsaid."""
    causes: dict[str, list[Regression]]
    """The logit of each of `verdict.CAUSES`, by whether a pair has checked claims."""

    def wrong_logits(self, table: ClaimTable, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        """Each claim's logit of being wrong, NaN if unchecked, and its prior, before the dataset's shift."""
        features = wording_features(table) | evidence_features(table, evidence)
        priors, logits = self.prior.logits(features), np.full(len(table), np.nan)
        sources = np.where(_is_scored(table, evidence), sources_of(evidence, len(table)), "")
        for name, regression in self.claims.items():
            if (rows := (sources == name) & table.is_of(*self.kinds[name])).any():
                logits[rows] = regression.logits(features)[rows]
        if "chat answer" in evidence:
            answers = evidence["chat answer"].clip(-_SUREST_CHAT_ANSWER, _SUREST_CHAT_ANSWER)
            logits = np.where(evidence["asked"], priors - answers, logits)
        return logits, priors


def _is_scored(table: ClaimTable, evidence: Evidence) -> np.ndarray:
    """Whether a source scored the claim itself. A sentence's cosine alone judges only its statement."""
    of_word, of_question = (~np.isnan(evidence.get(name, np.nan)) for name in ("whole", "vqa"))
    return of_word | of_question | table.is_of("statement")


def probabilities(regressions: dict[str, Regression], evidence: Evidence) -> np.ndarray:
    """Each row's by the regression for its sources, and 0 where there is none."""
    found = np.zeros(len(evidence["similarity"]))
    sources = sources_of(evidence, len(found))
    for name, regression in regressions.items():
        found = np.where(sources == name, expit(regression.logits(evidence)), found)
    return found


def sources_of(evidence: Evidence, rows: int) -> np.ndarray:
    present = sum(~np.isnan(evidence.get(name, np.full(rows, np.nan))) << n for n, name in enumerate(SOURCES))
    names = [
        "+".join(name for n, name in enumerate(SOURCES) if code >> n & 1) for code in range(2 ** len(SOURCES))
    ]
    return np.array(names, object)[present]


@cache
def shipped_combiner() -> Combiner:
    return msgspec.json.decode(PATH.read_bytes(), type=Combiner)
