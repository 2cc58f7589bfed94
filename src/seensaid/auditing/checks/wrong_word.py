"""Does the picture speak against a claim of the caption, and what does the caption leave out?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import expit

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.auditing.checks.mismatch import pairing_of
from seensaid.auditing.claims.claim import ParsedCaption, Term
from seensaid.auditing.claims.exemptions import exempt_words
from seensaid.auditing.claims.findings import finding_columns
from seensaid.auditing.claims.scorers.chat import ChatScorer
from seensaid.auditing.claims.scoring import ScoredClaims, logits_by_pair, parsed_captions
from seensaid.auditing.claims.shift import fit_shift, highest_shift
from seensaid.auditing.claims.vocabulary import common_terms
from seensaid.auditing.context import Context
from seensaid.auditing.matching.mixture import Rescaling
from seensaid.auditing.matching.rescaling import fit_rescaling
from seensaid.auditing.verdict import refuted_pairs
from seensaid.findings.record import WRONG_WORD_BELOW

# Of a large dataset's images, the verifier is shown these shares: the most doubted, and some at random.
# That costs about half of what the backbone does.
_DOUBTED_SHARE, _RANDOM_SHARE = 0.07, 0.01


@dataclass(frozen=True, kw_only=True)
class WordState:
    exempt: list[str] = field(default_factory=list)
    common: list[Term] = field(default_factory=list)
    stretch: Rescaling = field(default_factory=Rescaling)
    """Stored under this name."""
    verified_from: float = 0.0
    """In a large dataset, the doubt above which an image is shown to the verifier."""
    shift: float = 0.0
    """How much likelier this dataset's claims are to be wrong than the calibration's, in logits."""
    notes: list[str] = field(default_factory=list)


class WrongWord(Check[WordState]):
    name = "wrong_word"
    version = 2
    after = ("mismatch",)

    def applies(self, context: Context) -> bool:
        return not context.options.pairs_only

    def fit(self, sample: Batch) -> WordState:
        context, captions = sample.context, parsed_captions(sample)
        state = first_state(sample, captions)
        scored = sample.memo["claims"] = ScoredClaims(
            sample, captions, state.exempt, state.common, state.stretch
        )
        state = replace(state, verified_from=float(np.quantile(scored.expected_errors(), 1 - _DOUBTED_SHARE)))
        _verify(scored, state, sample)
        highest = highest_shift(
            is_verified=context.verifier is not None and not context.verifies_by_doubt,
            is_calibrated=context.calibration.is_own,
        )
        # The words of another image's caption say nothing of how often this dataset's own are wrong.
        shift = fit_shift(*scored.logits(), weights=scored.fits(), highest=highest)
        return replace(state, shift=shift, notes=_notes(scored, context))

    def score(self, state: WordState, batch: Batch) -> Columns:
        scored: ScoredClaims | None = batch.memo.pop("claims", None)
        if scored is None:
            scored = ScoredClaims(batch, parsed_captions(batch), state.exempt, state.common, state.stretch)
            _verify(scored, state, batch)
        table, (logits, priors) = scored.table, scored.logits()
        wrong = expit(logits + state.shift)
        instead = scored.suggestions(1 - wrong < WRONG_WORD_BELOW)
        return {
            **finding_columns(table, wrong, instead, batch.context.combiner.independence),
            "unsaid": scored.unsaid(),
            "refuted": refuted_pairs(table, logits, priors, state.shift),
            "claim_logits": logits_by_pair(table, logits, scored.is_read()),
        }

    def migrate(self, state: Any, version: int) -> Any:
        """Version 1 held the statistics of another method. Its exempt words and its scale still serve."""
        if state is None:
            return {}
        space = state["space"]
        return {
            "exempt": space["vocabulary"]["exempt"],
            "stretch": [space["slope"], space["offset"]],
            "verified_from": 1.0,
        }

    def notes(self, state: WordState) -> list[str]:
        return state.notes


def first_state(sample: Batch, captions: Sequence[ParsedCaption]) -> WordState:
    """What can be fitted before any claim is scored."""
    context = sample.context
    state = WordState(exempt=exempt_words(captions, context.options.keep), common=common_terms(captions))
    if not context.has_text or context.calibration.is_own:
        return state
    pairing = pairing_of(sample, None)
    cosines = pairing.own_cosines()
    # Where no pair could be judged, most may be wrong, so the best ones set the scale.
    fit = sample.columns.get("fit", (cosines >= np.quantile(cosines, 0.9)).astype(float))
    words = context.vocabulary((), sample.embed).vectors
    unrelated = float(sample.image_vectors.mean(0) @ words.mean(0))
    return replace(state, stretch=fit_rescaling(sample, pairing, fit, unrelated))


def _verify(scored: ScoredClaims, state: WordState, batch: Batch) -> None:
    context = batch.context
    if context.verifier is None:
        return
    is_shown = np.ones(len(batch.keys), bool)
    if context.verifies_by_doubt:
        # By content, so that an image is chosen alike in any batch.
        is_drawn = np.ascontiguousarray(batch.keys).view("<u8")[::2] < _RANDOM_SHARE * 2**64
        is_shown = (scored.expected_errors() > state.verified_from) | is_drawn
    scored.verify(is_shown)


def _notes(scored: ScoredClaims, context: Context) -> list[str]:
    notes, is_chat = [], isinstance(scored.verifier, ChatScorer)
    if is_chat:
        notes.append(f"Claims were judged by {context.options.verifier}, whose answers are not calibrated.")
    elif context.has_text and not context.calibration.is_own:
        notes.append(
            "The word checks are not calibrated for this backbone, and borrow the default one's weights."
        )
    if not scored.evidence:
        notes.append("No word was checked: that needs a backbone with a text side, or a verifier.")
    if scored.is_written.any() and not is_chat:
        notes.append(
            "Claims about charts, tables and pages of text were not checked. "
            "For those, name a chat model that can read them with --verifier."
        )
    return notes
