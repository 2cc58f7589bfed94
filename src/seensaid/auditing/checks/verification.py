"""With `--thorough`: does a second model agree that a doubted claim is wrong?"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.auditing.context import Context
from seensaid.auditing.verifiers.questions import answers_for, question_about
from seensaid.auditing.verifiers.weights import VerifierWeights, is_calibrated, weights_for
from seensaid.auditing.words.findings import JudgedClaim, revise
from seensaid.findings.record import WRONG_WORD_BELOW, rounded


class Verification(Check[VerifierWeights | None]):
    name = "verification"
    after = ("wrong_word",)

    def applies(self, context: Context) -> bool:
        return context.options.thorough

    def fit(self, sample: Batch) -> VerifierWeights | None:
        verifier = sample.context.options.verifier
        return None if verifier is None else weights_for(verifier)

    def score(self, state: VerifierWeights | None, batch: Batch) -> Columns:
        verifier, columns = batch.context.verifier, batch.columns
        if state is None or verifier is None or "claims" not in columns:
            return {}
        claims = [
            [_revised(claim, answers, state) for claim in each]
            for each, answers in zip(
                columns["claims"], answers_for(verifier, batch, state.doubted_from), strict=True
            )
        ]
        revised = list(map(revise, columns["words"], columns["sentences"], claims))
        is_doubted = [any(rounded(1 - claim.wrong) < WRONG_WORD_BELOW for claim in each) for each in claims]
        return {
            "claims": claims,
            "words": [words for words, _ in revised],
            "sentences": [sentences for _, sentences in revised],
            "wrong_word": np.array(is_doubted) & ~np.asarray(columns["mismatched"]),
        }

    def notes(self, state: VerifierWeights | None) -> list[str]:
        if state is None:
            return [
                "No second model ran: the default verifier could not be downloaded, or the backbone is a "
                "folder. Name one with --verifier."
            ]
        caveat = "" if is_calibrated(state.verifier) else " Its answers are not calibrated."
        return [f"Doubted claims were put to a second model, {state.verifier}.{caveat}"]


def _revised(claim: JudgedClaim, answers: Mapping[str, float], weights: VerifierWeights) -> JudgedClaim:
    answer = answers.get(question_about(claim)) if answers else None
    return claim if answer is None else claim._replace(wrong=weights.revised(claim.kind, claim.wrong, answer))
