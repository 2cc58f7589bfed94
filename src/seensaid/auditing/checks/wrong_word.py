"""Does the picture speak against a claim of the caption?"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.auditing.checks.mismatch import MatchState, match_columns
from seensaid.auditing.context import Context
from seensaid.auditing.words.attribution import fit_prior, one_word_to_blame, outcomes
from seensaid.auditing.words.evidence import WordSpace
from seensaid.auditing.words.findings import judged_claims, revise, unjudged
from seensaid.auditing.words.gathering import WordStatistics
from seensaid.auditing.words.rates import ErrorRates
from seensaid.auditing.words.rewrites import most_doubted
from seensaid.auditing.words.scoring import ClaimScorer, fit_space
from seensaid.findings.record import WRONG_WORD_BELOW, rounded

# The log ratio from which a claim counts as doubted, whatever the dataset's rate.
_DOUBTED_FROM = 2.0
_ROUNDS = 3
# Which claims are rewritten: those with a P(wrong) above the first, and of each pair the second at most.
_QUICK, _THOROUGH = (0.05, 2), (0.002, 6)


@dataclass(frozen=True, kw_only=True)
class WordState:
    space: WordSpace
    statistics: WordStatistics
    first_rates: ErrorRates
    """Before any claim is rewritten. They choose the claims to rewrite."""
    rates: ErrorRates
    one_word_prior: float
    notes: list[str]


class WrongWord(Check[WordState | None]):
    name = "wrong_word"
    after = ("mismatch",)

    def applies(self, context: Context) -> bool:
        return not context.options.pairs_only

    def fit(self, sample: Batch) -> WordState | None:
        if "match" not in sample.columns:
            return None
        match = first_match = sample.columns["match"]
        space = _on_calibrated_scale(fit_space(sample, match), sample)
        scorer = sample.memo["claims"] = ClaimScorer(sample, space, None)
        pairs, terms = scorer.table.pairs, len(space.vocabulary)
        first_rates = ErrorRates.fit(scorer.scores().log_ratios, scorer.covariates, match[pairs], terms)
        _rewrite_doubted(scorer, first_rates)
        log_ratios, mends = scorer.scores().log_ratios, _mends(scorer)
        for _ in range(_ROUNDS):
            rates = ErrorRates.fit(log_ratios, scorer.covariates, match[pairs], terms)
            wrong = rates.wrong_probabilities(log_ratios, scorer.covariates)
            results = outcomes(pairs, wrong, scorer.rewritten, mends, _related(scorer))
            prior = fit_prior(results, 1 - first_match) if sample.context.has_text else 0.0
            match = first_match + (1 - first_match) * one_word_to_blame(results, prior)
        return WordState(
            space=space,
            statistics=scorer.statistics,
            first_rates=first_rates,
            rates=rates,
            one_word_prior=prior,
            notes=_notes(scorer),
        )

    def score(self, state: WordState | None, batch: Batch) -> Columns:
        if state is None:
            return {}
        if "claims" not in batch.memo:
            batch.memo["claims"] = ClaimScorer(batch, state.space, state.statistics)
            _rewrite_doubted(batch.memo["claims"], state.first_rates)
        scorer: ClaimScorer = batch.memo["claims"]
        scores, match = scorer.scores(), batch.columns["match"]
        wrong = state.rates.wrong_probabilities(scores.log_ratios, scorer.covariates)
        # A caption that is right but for one word matches.
        results = outcomes(scorer.table.pairs, wrong, scorer.rewritten, _mends(scorer), _related(scorer))
        columns = match_columns(match + (1 - match) * one_word_to_blame(results, state.one_word_prior))
        claims = judged_claims(scorer, wrong, scores.replacement_is_right)
        revised = [
            revise(*unjudged(caption), each) for caption, each in zip(scorer.captions, claims, strict=True)
        ]
        is_doubted = np.array(
            [any(rounded(1 - claim.wrong) < WRONG_WORD_BELOW for claim in each) for each in claims]
        )
        return {
            **columns,
            "claims": claims,
            "words": [words for words, _ in revised],
            "sentences": [sentences for _, sentences in revised],
            "wrong_word": is_doubted & ~np.asarray(columns["mismatched"]),
        }

    def notes(self, state: WordState | None) -> list[str]:
        return state.notes if state else []


def _on_calibrated_scale(space: WordSpace, sample: Batch) -> WordSpace:
    """Stretch another backbone's cosines until its random and matching pairs lie where the default's do."""
    shipped = sample.context.calibration
    if shipped.is_own or not sample.context.has_text:
        return space
    chance, (matching, unrelated) = sample.states["mismatch"].bank.chance, shipped.scale
    typical = float(np.average(sample.columns["similarity"], weights=sample.columns["match"] + 1e-9))
    slope = (matching.mean - unrelated.mean) / max(typical - chance, 0.02)
    return replace(space, slope=slope, offset=unrelated.mean - slope * chance)


def _rewrite_doubted(scorer: ClaimScorer, rates: ErrorRates) -> None:
    batch, pairs, log_ratios = scorer.batch, scorer.table.pairs, scorer.scores().log_ratios
    above, per_pair = _THOROUGH if batch.context.options.thorough else _QUICK
    # A caption that fits badly and has several doubted claims is another image's: no rewrite mends it.
    doubts = np.bincount(pairs, log_ratios > _DOUBTED_FROM, len(batch))
    may_match = (batch.columns["match"] > 0.5) | (doubts <= _QUICK[1])
    wrong = (
        rates.wrong_probabilities(log_ratios, scorer.covariates) * may_match[pairs] * scorer.can_be_rewritten
    )
    scorer.rewrite(most_doubted(wrong, pairs, above, per_pair))


def _related(scorer: ClaimScorer) -> np.ndarray:
    """The share of unrelated pairs whose cosine is lower than each pair's."""
    unrelated, space = scorer.batch.context.calibration.scale.unrelated, scorer.space
    cosines = space.offset + space.slope * scorer.batch.columns["similarity"]
    return ndtr((cosines - unrelated.mean) / unrelated.deviation)


def _mends(scorer: ClaimScorer) -> np.ndarray:
    """The P(match) of each rewritten sentence."""
    if len(scorer.rewritten) == 0:
        return np.zeros(0)
    batch = scorer.batch
    matching: MatchState = batch.states["mismatch"]
    images = batch.images[scorer.table.pairs[scorer.rewritten]]
    return matching.calibration.match(matching.margins(batch).of_new_texts(images, scorer.rewrite_vectors))


def _notes(scorer: ClaimScorer) -> list[str]:
    notes = []
    if not scorer.is_checked.any():
        return [
            "No word could be checked: that needs a checked language, and words for visible things.",
        ]
    if not scorer.batch.context.calibration.is_own:
        notes.append(
            "The word checks are not calibrated for this backbone, and borrow the default one's weights."
        )
    return notes
