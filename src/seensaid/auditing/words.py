"""A reliability for every checked word of a dataset."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.sparse import diags_array

from seensaid.auditing.clues import GROUPS, gather_clues
from seensaid.auditing.judge import Judge, wrong_probabilities
from seensaid.auditing.occurrences import Occurrences
from seensaid.auditing.pairs import PairTrust
from seensaid.auditing.rewrites import Rewrites, rewrite
from seensaid.auditing.ridge import LeaveOneOutRidge
from seensaid.auditing.sight import TEMPERATURE, Eyes, TaggerView, TextView
from seensaid.auditing.survey import survey
from seensaid.auditing.synonyms import Relatedness
from seensaid.features.search import Vectors

_RIDGE_PENALTY = 10.0
# A word proves visible if it scores this many deviations higher in the images that it is said of.
_LEAST_LIFT, _LEAST_IMAGES = 0.5, 5


class WordTrust:
    def __init__(
        self,
        found: Occurrences,
        pairs: PairTrust,
        pooled: Vectors,
        text: TextView | None,
        tagger: TaggerView | None,
    ) -> None:
        self.found, self._pairs, self._text = found, pairs, text
        images, terms = pairs.pairing.images, found.terms
        trusted = np.bincount(images, pairs.match) + 1e-3
        shares = diags_array(1 / trusted) @ found.said.by_image(images, len(pooled), pairs.match)
        ridge = LeaveOneOutRidge(
            pooled, shares.sqrt().astype(np.float32), trusted.clip(max=1), _RIDGE_PENALTY
        )
        is_reportable = terms.captions > 0
        if tagger:
            is_reportable |= ~np.isnan(tagger.usual[1, 0])
        self.related = Relatedness(terms, text.words if text else ridge.coefficients.T, is_reportable)
        said = found.said.by_image(images, len(pooled))
        self.survey = survey(Eyes(terms, pooled, ridge, text, tagger), found, images, said, self.related)
        self.clues = gather_clues(
            found, self.survey, pairs.pairing, self._logits(pairs.scores.cosine), tagger
        )

    def wrong(self, judge: Judge, match: np.ndarray) -> np.ndarray:
        """P(wrong) of each occurrence, by the clues so far."""
        found, lifts = self.found, self.survey.when_said
        is_shown = np.fmax.reduce([lifts.context, lifts.whole, lifts.share]) > _LEAST_LIFT
        is_visible = found.terms.is_everyday | (is_shown & (self.survey.images_said >= _LEAST_IMAGES))
        return wrong_probabilities(
            judge.log_ratios(self.clues), found.columns, match[found.pairs], is_visible[found.columns]
        )

    def look_again(self, chosen: np.ndarray, caption_of: Callable[[int], str]) -> Rewrites:
        """Add the clues that cost two passes of the text tower for each of the `chosen` occurrences."""
        assert self._text is not None
        rewrites = rewrite(
            chosen, self.found, self.survey.rivals, caption_of, self._text.embed, self._pairs.margins
        )
        before = self._logits(self._pairs.scores.cosine[self.found.pairs[chosen]])
        without, replaced = self._logits(rewrites.without), self._logits(rewrites.replaced.cosine)
        self.clues["rewrites"] = np.full((len(self.found), GROUPS["rewrites"]), np.nan, np.float32)
        self.clues["rewrites"][chosen] = np.column_stack([without - before, replaced - before, replaced])
        return rewrites

    def _logits(self, cosines: np.ndarray) -> np.ndarray:
        return self._text.standard(cosines) / TEMPERATURE if self._text else cosines
