"""One pass over the images, which keeps only what the word checks need."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from seensaid.auditing.words.evidence import Evidence, EvidenceSources
from seensaid.auditing.words.occurrences import Occurrences
from seensaid.auditing.words.synonyms import Relatedness
from seensaid.base.progress import progress
from seensaid.features.search import chunks, top

_IMAGES_PER_STEP = 48
_CANDIDATES = 40
# Pseudo-counts of images that pull a rare word's statistics towards no evidence.
SHRINKAGE = 3.0


@dataclass(frozen=True)
class WordStatistics:
    """For each word, over the sample's images."""

    mean: Evidence
    deviation: Evidence
    when_said: Evidence
    """The mean over the images that it is said of, in deviations above `mean`."""
    images_said: np.ndarray
    images: int

    def standardised(self, evidence: Evidence, columns: np.ndarray) -> Evidence:
        return Evidence(
            *(
                (s - m[columns]) / d[columns]
                for s, m, d in zip(evidence, self.mean, self.deviation, strict=True)
            )
        )


@dataclass(frozen=True)
class BatchEvidence:
    own: Evidence
    """Of each occurrence's word in its image."""
    best: Evidence
    """Per image, of whichever common noun it shows most."""
    replacements: np.ndarray
    """Per occurrence, the word that would best take its place."""
    of_replacement: Evidence
    candidates: np.ndarray
    """[images, some]: the best seen nouns that none of the image's captions uses."""
    of_candidates: Evidence
    statistics: WordStatistics
    """Of this batch alone. Only the sample's are used."""


def gather_evidence(
    sources: EvidenceSources, found: Occurrences, images: np.ndarray, said: csr_array, related: Relatedness
) -> BatchEvidence:
    """`images` is each pair's image, and `said` is [images, words]."""
    terms, image_count, kinds = found.terms, said.shape[0], len(Evidence._fields)
    by_image = np.argsort(images[found.pairs], kind="stable")
    sorted_images = images[found.pairs][by_image]
    own, of_replacement = np.zeros((2, kinds, len(found)), np.float32)
    replacements = np.zeros(len(found), np.int64)
    best = np.zeros((kinds, image_count), np.float32)
    candidates = np.zeros((image_count, min(_CANDIDATES, len(terms))), np.int32)
    of_candidates = np.zeros((kinds, *candidates.shape), np.float16)
    totals, squares, totals_said = np.zeros((3, kinds, len(terms)))
    with progress("Checking words", image_count) as advance:
        for start in range(0, image_count, _IMAGES_PER_STEP):
            step = np.arange(start, min(start + _IMAGES_PER_STEP, image_count))
            evidence = np.stack(sources.of(step))
            is_said = said[step].toarray() > 0
            totals += evidence.sum(1)
            squares += np.square(evidence).sum(1)
            totals_said += (evidence * is_said).sum(1)
            best[:, step] = evidence[:, :, terms.is_common & terms.is_noun].max(2)
            appeal = _appeal(Evidence(*evidence))

            here = by_image[slice(*np.searchsorted(sorted_images, [start, step[-1] + 1]))]
            rows, columns = images[found.pairs[here]] - start, found.columns[here]
            # In chunks, since a crawl's placeholder image can have any number of captions.
            for some in chunks(len(here)):
                beside = found.said.matrix[found.pairs[here[some]]]
                replacements[here[some]] = related.best_replacements(
                    columns[some], appeal[rows[some]], beside
                )
            own[:, here], of_replacement[:, here] = (
                evidence[:, rows, columns],
                evidence[:, rows, replacements[here]],
            )

            open_to_claim = np.where(
                related.is_reportable & ~related.named(said[step]), appeal + 2 * terms.is_everyday, -np.inf
            )
            candidates[step] = top(open_to_claim, _CANDIDATES)[1]
            of_candidates[:, step] = np.take_along_axis(evidence, candidates[None, step], axis=2)
            closed = np.isinf(np.take_along_axis(open_to_claim, candidates[step], axis=1))
            candidates[step] = np.where(closed, -1, candidates[step])
            advance(len(step))

    mean = totals / image_count
    deviation = np.sqrt((squares / image_count - mean**2).clip(min=1e-12))
    images_said = (said > 0).sum(0)
    lift = (totals_said - images_said * mean) / deviation
    when_said = lift / (images_said + SHRINKAGE)
    return BatchEvidence(
        own=Evidence(*own),
        best=Evidence(*best),
        replacements=replacements,
        of_replacement=Evidence(*of_replacement),
        candidates=candidates,
        of_candidates=Evidence(*of_candidates),
        statistics=WordStatistics(
            Evidence(*mean.astype(np.float32)),
            Evidence(*deviation.astype(np.float32)),
            Evidence(*when_said.astype(np.float32)),
            images_said,
            image_count,
        ),
    )


def _appeal(evidence: Evidence) -> np.ndarray:
    """A rough logit of each word's presence, from whichever sources there are."""
    return 8 * evidence.context + np.nan_to_num(evidence.share) + np.nan_to_num(evidence.whole) / 3
