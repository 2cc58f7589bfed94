"""What is seen in an image and named by none of its captions."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, logit

from seensaid.trust.survey import Survey
from seensaid.trust.synonyms import Relatedness

SEEN_ABOVE = 0.5
_MOST_PER_IMAGE = 5


def seen_probabilities(survey: Survey) -> np.ndarray:
    """[images, candidates]: the probability that each candidate is in its image."""
    columns, sight = survey.candidates, survey.of_candidates
    # A thing that dominates the images it is said of (a giraffe) is seldom there unsaid; a chair often is.
    salience = survey.when_said.whole[columns]
    context = survey.standardised(sight, columns).context
    # Where the whole image resembles the word and no caption says it, the cell is mostly a look-alike.
    by_cells = 4.6 + 0.9 * sight.share - salience + 0.45 * context - 0.2 * sight.whole
    by_captions = logit(sight.context.clip(1e-3, 1 - 1e-3))
    with_tagger = np.where(np.isnan(sight.tagger), by_cells, by_cells + 0.0 * (sight.tagger + 3))
    without_cells = np.where(np.isnan(sight.tagger), by_captions, sight.tagger)
    return np.where(columns < 0, 0, expit(np.where(np.isnan(by_cells), without_cells, with_tagger)))


def distinct_claims(columns: np.ndarray, seen: np.ndarray, related: Relatedness) -> list[tuple[int, float]]:
    """One image's probable candidates, surest first, and one word for each thing."""
    claims: list[tuple[int, float]] = []
    for candidate in np.argsort(-seen)[: int((seen > SEEN_ABOVE).sum())]:
        if not any(related.synonyms[earlier, columns[candidate]] for earlier, _ in claims):
            claims.append((int(columns[candidate]), float(seen[candidate])))
    return claims[:_MOST_PER_IMAGE]
