"""Why a caption fits its image badly: it is true but vague, holds a wrong word, or is another image's.

Only the last is a mismatch. The causes are told apart by the cosine and by what the claims' scorers saw,
and their shares are fitted on each dataset.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from seensaid.auditing.claims.calibration import Combiner
from seensaid.auditing.claims.table import ClaimTable, Evidence
from seensaid.findings.record import MISMATCH_BELOW, WRONG_WORD_BELOW, rounded

CAUSES = ("vague", "wrong word", "mismatched")
# A true claim gives this much evidence against itself at most one time in eight, however dirty its dataset.
_LEAST_LIKELIHOOD_RATIO = 8.0
_ROUNDS = 50
# Pseudo-counts of pairs for each cause, so that a few poor fits are each judged on their own evidence.
_PRIOR_PAIRS = 2.0


class CauseFeatures(NamedTuple):
    """What tells the causes apart, for each pair."""

    features: Evidence
    forms: np.ndarray
    """A caption with "no claims", such as a list of cameras, is not one that was "unread"."""

    @classmethod
    def of(cls, fit: np.ndarray, cosines: np.ndarray, claims: Sequence[np.ndarray | None]) -> CauseFeatures:
        """`claims` are the logits that each pair's checked claims are wrong, before the dataset's shift."""
        ordered = [np.sort([] if each is None else each)[::-1] for each in claims]
        features = {
            "cosine": cosines.clip(min=0),  # Any lower one is just as unrelated.
            "fit": logit(fit.clip(1e-3, 1 - 1e-3)),
            "claims": np.array([np.log(len(each)) if len(each) else np.nan for each in ordered]),
            "worst claim": np.array([each[0] if len(each) else np.nan for each in ordered]),
            "second worst claim": np.array([each[1] if len(each) > 1 else np.nan for each in ordered]),
            "share wrong": np.array([expit(each).mean() if len(each) else np.nan for each in ordered]),
        }
        forms = ["unread" if each is None else "claims" if len(each) else "no claims" for each in claims]
        return cls(features, np.array(forms))

    def logits(self, combiner: Combiner) -> np.ndarray:
        """[pairs, causes], for equal shares."""
        logits = np.zeros((len(self.forms), len(CAUSES)))
        for form, regressions in combiner.causes.items():
            rows = self.forms == form
            logits[rows] = np.column_stack([each.logits(self.features) for each in regressions])[rows]
        return logits


def fit_shares(logits: np.ndarray, poor_fit: np.ndarray) -> list[float]:
    """By EM, each cause's share of the pairs that fit badly."""
    shares = np.ones(len(CAUSES))
    for _ in range(_ROUNDS):
        shares = poor_fit @ softmax(logits + np.log(shares), axis=1) + _PRIOR_PAIRS
    return list(map(float, shares / shares.sum()))


class Causes(NamedTuple):
    poor_fit: np.ndarray
    """The probability that each pair fits badly."""
    chances: np.ndarray
    """[causes, pairs]: of each cause, if it does."""

    @classmethod
    def of(cls, logits: np.ndarray, poor_fit: np.ndarray, shares: Sequence[float]) -> Causes:
        return cls(poor_fit, softmax(logits + np.log(shares), axis=1).T)


def refuted_pairs(table: ClaimTable, logits: np.ndarray, priors: np.ndarray, shift: float) -> np.ndarray:
    """Those with a claim that is probably wrong, and not just because many in the dataset are."""
    is_refuted = (expit(-logits - shift) < WRONG_WORD_BELOW) & (
        logits - priors >= np.log(_LEAST_LIKELIHOOD_RATIO)
    )
    return np.bincount(table.pairs, is_refuted, len(table.captions)) > 0


def verdict_columns(causes: Causes | None, is_refuted: np.ndarray | None) -> dict[str, np.ndarray]:
    """Either is None if its check gave nothing. A pair gets one of the three flags at most."""
    columns = {} if is_refuted is None else {"wrong_word": is_refuted.copy()}
    if causes is not None:
        vague, one_word, mismatched = causes.chances
        mismatch_share = mismatched / (mismatched + np.maximum(vague, one_word))
        # Both rest on the same margin, so their product would count its doubt twice.
        columns["match"] = 1 - np.minimum(causes.poor_fit, mismatch_share)
        columns["mismatched"] = np.array(
            [rounded(each) < MISMATCH_BELOW for each in columns["match"].tolist()]
        )
        if is_refuted is not None:
            columns["wrong_word"] &= ~columns["mismatched"]
        is_flagged = columns["mismatched"] | columns.get("wrong_word", False)
        columns["vague"] = (causes.poor_fit > MISMATCH_BELOW) & (vague > one_word) & ~is_flagged
    return columns
