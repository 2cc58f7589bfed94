"""What is plainly in the picture, and named by none of its captions?"""

from __future__ import annotations

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.auditing.context import Context
from seensaid.auditing.words.unsaid import unsaid_things


class Omission(Check[None]):
    name = "omission"
    after = ("wrong_word",)

    def applies(self, context: Context) -> bool:
        return not context.options.pairs_only

    def score(self, state: None, batch: Batch) -> Columns:
        if batch.states["wrong_word"] is None:
            return {}
        scorer = batch.memo["claims"]
        things, pairs = unsaid_things(scorer), zip(batch.images, scorer.captions, strict=True)
        # An English word is of no use to a caption in another language, which may well name the thing.
        return {"unsaid": [things[image] if caption.is_english else None for image, caption in pairs]}
