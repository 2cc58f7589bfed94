"""The one place that chooses between mismatched, a wrong word, and vague."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.auditing.checks.mismatch import MatchState, by_language, pairing_of
from seensaid.auditing.matching.mixture import Rescaling
from seensaid.auditing.matching.rescaling import fit_rescaling
from seensaid.auditing.verdict import CAUSES, CauseFeatures, Causes, fit_shares, verdict_columns


@dataclass(frozen=True, kw_only=True)
class VerdictState:
    stretches: dict[str, Rescaling] = field(default_factory=dict)
    """By language, for those whose cosines are not on the calibration's scale. Stored under this name."""
    shares: list[float] = field(default_factory=lambda: [1 / len(CAUSES)] * len(CAUSES))


class Verdict(Check[VerdictState]):
    name = "verdict"
    after = ("mismatch", "wrong_word")

    def fit(self, sample: Batch) -> VerdictState:
        if "fit" not in sample.columns:
            return VerdictState()
        rescalings = self.rescalings(sample)
        logits = sample.memo["cause logits"] = self._logits(rescalings, sample)
        shares = fit_shares(logits, np.nan_to_num(1 - sample.columns["fit"]))
        return VerdictState(stretches=rescalings, shares=shares)

    def score(self, state: VerdictState, batch: Batch) -> Columns:
        if "fit" not in batch.columns:
            return verdict_columns(None, batch.columns.get("refuted"))
        poor_fit = 1 - batch.columns["fit"]
        if state.stretches or batch.states["mismatch"].is_calibrated:
            if (logits := batch.memo.pop("cause logits", None)) is None:
                logits = self._logits(state.stretches, batch)
            causes = Causes.of(logits, poor_fit, state.shares)
        else:  # A migrated state does not know this backbone's scale, so it cannot tell the causes apart.
            causes = Causes(
                poor_fit, np.outer([cause == "mismatched" for cause in CAUSES], np.ones(len(batch)))
            )
        return verdict_columns(causes, batch.columns.get("refuted"))

    @staticmethod
    def rescalings(sample: Batch) -> dict[str, Rescaling]:
        matching: MatchState = sample.states["mismatch"]
        languages = {
            code: pairs
            for code, pairs in by_language(sample, matching.commonest_language).items()
            if code in matching.matchers and not (code == "en" and matching.is_calibrated)
        }
        if not languages:
            return {}
        pairing, fit = pairing_of(sample, matching.space), sample.columns.get("fit", np.ones(len(sample)))
        return {
            code: fit_rescaling(sample, pairing.take(pairs), fit[pairs]) for code, pairs in languages.items()
        }

    @staticmethod
    def cosines(rescalings: dict[str, Rescaling], batch: Batch) -> np.ndarray:
        cosines = np.array(batch.columns["similarity"], float)
        for code, pairs in by_language(batch, batch.states["mismatch"].commonest_language).items():
            cosines[pairs] = rescalings.get(code, Rescaling())(cosines[pairs])
        return cosines

    def _logits(self, rescalings: dict[str, Rescaling], batch: Batch) -> np.ndarray:
        claims = batch.columns.get("claim_logits", [None] * len(batch))
        features = CauseFeatures.of(batch.columns["fit"], self.cosines(rescalings, batch), claims)
        return features.logits(batch.context.combiner)
