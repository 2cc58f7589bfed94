"""What is seen in an image and named by none of its captions."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, logit

from seensaid.auditing.words.gathering import SHRINKAGE, BatchEvidence, WordStatistics
from seensaid.auditing.words.occurrences import Terms
from seensaid.auditing.words.synonyms import Relatedness

SEEN_ABOVE = 0.4
"""Things are listed from here, where a little over half of all that are listed prove to be there."""
_MOST_PER_IMAGE = 8

# A noun that is not an everyday thing must prove to be one: cells show it where captions say it.
_LEAST_LIFT, _LEAST_IMAGES = 2.3, 5
_USUAL_SALIENCE = 2.0


def seen_probabilities(batch: BatchEvidence, statistics: WordStatistics, terms: Terms) -> np.ndarray:
    """[images, candidates]: the probability that each candidate is in its image."""
    columns, evidence, said = batch.candidates, batch.of_candidates, statistics.images_said
    if np.isnan(evidence.share).all():
        by_captions = logit((said[columns] / statistics.images + evidence.context).clip(1e-3, 1 - 1e-3))
        by_tagger = np.where(np.isnan(evidence.seen), evidence.tagger, evidence.seen)
        return np.where(columns < 0, 0, expit(np.where(np.isnan(by_tagger), by_captions, by_tagger)))
    # A thing that dominates the images it is said of (a giraffe) is seldom there unsaid; a chair often is.
    salience = statistics.when_said.whole + _USUAL_SALIENCE * SHRINKAGE / (said + SHRINKAGE)
    context = statistics.standardised(evidence, columns).context
    salient = salience[columns]
    # Where the whole image resembles the word and no caption says it, the cell mostly shows a look-alike.
    alone = (
        3.47
        + 0.95 * evidence.claim
        + 0.23 * evidence.cell
        - 0.33 * evidence.whole
        + 0.51 * context
        - 1.16 * salient
    )
    advised = (
        3.91
        + 0.47 * evidence.claim
        + 0.57 * evidence.seen
        - 0.41 * evidence.whole
        + 0.38 * context
        - 0.96 * salient
    )
    logits = np.where(np.isnan(evidence.seen), alone, advised)
    is_thing = terms.is_everyday | ((statistics.when_said.share > _LEAST_LIFT) & (said >= _LEAST_IMAGES))
    return np.where((columns >= 0) & is_thing[columns], expit(logits), 0)


def distinct_claims(columns: np.ndarray, seen: np.ndarray, related: Relatedness) -> list[tuple[int, float]]:
    """One image's probable candidates, surest first, and one word for each thing."""
    claims: list[tuple[int, float]] = []
    covered: set[int] = set()
    for column, probability in sorted(
        zip(columns.tolist(), seen.tolist(), strict=True), key=lambda each: -each[1]
    ):
        if probability <= SEEN_ABOVE or len(claims) == _MOST_PER_IMAGE:
            break
        if column not in covered:
            claims.append((column, probability))
            covered.update(related.synonyms_of(column))
    return claims
