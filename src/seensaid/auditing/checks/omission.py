"""What is plainly in the picture, and named by none of its captions?"""

from __future__ import annotations

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.auditing.context import Context
from seensaid.auditing.words.unsaid import distinct_claims, seen_probabilities
from seensaid.findings.record import rounded


class Omission(Check[None]):
    name = "omission"
    after = ("wrong_word",)

    def applies(self, context: Context) -> bool:
        return not context.options.pairs_only

    def score(self, state: None, batch: Batch) -> Columns:
        if (words := batch.states["wrong_word"]) is None:
            return {}
        evidence, terms = batch.memo["words"].evidence, words.space.terms
        seen = seen_probabilities(evidence, words.statistics, terms)
        claims = [
            distinct_claims(*each, words.space.related)
            for each in zip(evidence.candidates, seen, strict=True)
        ]
        return {
            "unsaid": [
                [{"word": terms.forms[column][0], "seen": rounded(seen)} for column, seen in claims[image]]
                for image in batch.images
            ]
        }
