"""How often a dataset's claims are wrong: the prior that turns a likelihood ratio into a probability.

The rates are fitted by EM on each dataset (a two-groups model with covariates), so the same evidence
blames a word sooner where many are wrong.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from seensaid.auditing.words.claims import KINDS
from seensaid.auditing.words.features import padded
from seensaid.auditing.words.table import SETTINGS, TAGS, ClaimTable

STRATA = len(SETTINGS) * len(KINDS)
_ROUNDS = 40
# Until the data says otherwise few claims are wrong, and as many of one stratum or term as of another.
_PRIOR_RATE, _PRIOR_CLAIMS, _PRIOR_CLAIMS_OF_A_STRATUM, _PRIOR_ERRORS_OF_A_TERM = 0.003, 300, 20, 3.0
# The lowest keeps a glaring word from being excused because the rest of its dataset is clean.
LOWEST_RATE = 0.008
# [settings, kinds]. They bound the false alarms of a dataset that is full of errors, and were chosen on
# validation images with an error planted in every second caption.
_HIGHEST_RATES = np.array([[0.2, 0.35, 0.35, 0.35, 0.35], [0.25] * 5, [0.6] * 5, [0.15] * 5]).ravel()
# The claims that the object head judges have two more strata: in long captions, and in tag lists.
_HIGHEST_RATES = np.append(_HIGHEST_RATES, [0.15, 0.06])
# A word that the backbone sees poorly looks a little wrong in every use. Unbounded, its rate feeds on itself.
_MOST_TIMES_ITS_STRATUM = 3.0
# A caption with more claims than this is as likely to hold an error, so each of its claims is less so.
_CLAIMS_OF_A_SHORT_CAPTION = 4


class Covariates(NamedTuple):
    """What the prior of each claim depends on."""

    strata: np.ndarray
    """Its setting and kind."""
    columns: np.ndarray
    exposure: np.ndarray
    """1 in a short caption, and less among many claims."""
    weights: np.ndarray
    """A claim that a caption repeats counts once."""
    is_visible: np.ndarray
    """Any other keeps the lowest rate, or a crawl's many words that no image shows would pass for errors."""

    @classmethod
    def of(cls, table: ClaimTable, is_visible: np.ndarray, is_labelled: np.ndarray) -> Covariates:
        places = table.distinct()[1]
        weights = 1 / np.bincount(places)[places] if len(table) else np.zeros(0)
        parts = table.pairs * len(SETTINGS) + table.settings
        exposure = 1 / (np.bincount(parts, weights * is_visible)[parts] / _CLAIMS_OF_A_SHORT_CAPTION).clip(
            min=1
        )
        strata = np.where(is_labelled, STRATA + (table.settings == TAGS), strata_of(table))
        return cls(strata, table.columns, exposure, weights, is_visible)


def strata_of(table: ClaimTable) -> np.ndarray:
    return table.settings * len(KINDS) + table.kinds


@dataclass(frozen=True, kw_only=True)
class ErrorRates:
    by_stratum: np.ndarray
    by_term: np.ndarray
    """Factors on the stratum's rate."""

    @classmethod
    def fit(cls, log_ratios: np.ndarray, claims: Covariates, match: np.ndarray, terms: int) -> ErrorRates:
        """`match` is the P(match) of each claim's pair: the words of another image's caption do not count."""
        rates = cls(by_stratum=np.full(len(_HIGHEST_RATES), _PRIOR_RATE), by_term=np.ones(terms))
        weights = claims.weights * match * claims.is_visible
        exposure = weights * claims.exposure
        for _ in range(_ROUNDS):
            wrong = weights * rates.wrong_probabilities(log_ratios, claims)
            overall = (wrong.sum() + _PRIOR_CLAIMS * _PRIOR_RATE) / (exposure.sum() + _PRIOR_CLAIMS)
            errors, chances = (
                np.bincount(claims.strata, each, len(_HIGHEST_RATES)) for each in (wrong, exposure)
            )
            by_stratum = (errors + _PRIOR_CLAIMS_OF_A_STRATUM * overall) / (
                chances + _PRIOR_CLAIMS_OF_A_STRATUM
            )
            expected = exposure * by_stratum[claims.strata]
            errors, chances = (np.bincount(claims.columns, each, terms) for each in (wrong, expected))
            by_term = (errors + _PRIOR_ERRORS_OF_A_TERM) / (chances + _PRIOR_ERRORS_OF_A_TERM)
            rates = cls(by_stratum=by_stratum, by_term=by_term.clip(max=_MOST_TIMES_ITS_STRATUM))
        return rates

    def wrong_probabilities(self, log_ratios: np.ndarray, claims: Covariates) -> np.ndarray:
        rates = self.by_stratum[claims.strata] * padded(self.by_term, claims.columns, missing=1)
        highest = _HIGHEST_RATES[claims.strata]
        rates = np.where(claims.is_visible, rates.clip(LOWEST_RATE, highest), LOWEST_RATE)
        return expit(log_ratios + logit(rates * claims.exposure))
