"""One pass over the images, which keeps only what the word checks need."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from seensaid.auditing.occurrences import Occurrences
from seensaid.auditing.sight import Eyes, Sight
from seensaid.auditing.synonyms import Relatedness
from seensaid.base.progress import progress
from seensaid.features.search import chunks, top

_IMAGES_PER_STEP = 48
_CANDIDATES = 40
# Imagined images that pull a rare word's statistics towards no evidence.
SHRINKAGE = 3.0


@dataclass(frozen=True)
class Survey:
    own: Sight
    """Of each occurrence's word in its image."""
    best: Sight
    """Per image, of whichever rival noun it shows most."""
    rivals: np.ndarray
    """Per occurrence, the word that would best take its place."""
    of_rival: Sight
    candidates: np.ndarray
    """[images, some]: the best seen nouns that none of the image's captions uses."""
    of_candidates: Sight
    mean: Sight
    """Per word, over all images."""
    deviation: Sight
    when_said: Sight
    """Per word, the mean over the images that it is said of, in deviations above `mean`."""
    images_said: np.ndarray

    def standardised(self, sight: Sight, columns: np.ndarray) -> Sight:
        return Sight(
            *((s - m[columns]) / d[columns] for s, m, d in zip(sight, self.mean, self.deviation, strict=True))
        )


def survey(
    eyes: Eyes, found: Occurrences, images: np.ndarray, said: csr_array, related: Relatedness
) -> Survey:
    """`images` is each pair's image, and `said` is [images, words]."""
    terms, image_count, sources = found.terms, said.shape[0], len(Sight._fields)
    by_image = np.argsort(images[found.pairs], kind="stable")
    sorted_images = images[found.pairs][by_image]
    own, of_rival = np.zeros((2, sources, len(found)), np.float32)
    rivals = np.zeros(len(found), np.int64)
    best = np.zeros((sources, image_count), np.float32)
    candidates = np.zeros((image_count, min(_CANDIDATES, len(terms))), np.int32)
    of_candidates = np.zeros((sources, *candidates.shape), np.float16)
    totals, squares, totals_said = np.zeros((3, sources, len(terms)))
    with progress("Checking words", image_count) as advance:
        for start in range(0, image_count, _IMAGES_PER_STEP):
            step = np.arange(start, min(start + _IMAGES_PER_STEP, image_count))
            sight = np.stack(eyes.look(step))
            is_said = said[step].toarray() > 0
            totals += sight.sum(1)
            squares += np.square(sight).sum(1)
            totals_said += (sight * is_said).sum(1)
            best[:, step] = sight[:, :, terms.is_rival & terms.is_noun].max(2)
            appeal = _appeal(Sight(*sight))

            here = by_image[slice(*np.searchsorted(sorted_images, [start, step[-1] + 1]))]
            rows, columns = images[found.pairs[here]] - start, found.columns[here]
            # In chunks, since a crawl's placeholder image can have any number of captions.
            for some in chunks(len(here)):
                beside = found.said.matrix[found.pairs[here[some]]]
                rivals[here[some]] = related.best_replacements(columns[some], appeal[rows[some]], beside)
            own[:, here], of_rival[:, here] = sight[:, rows, columns], sight[:, rows, rivals[here]]

            open_to_claim = np.where(
                related.is_reportable & ~related.named(said[step]), appeal + 2 * terms.is_everyday, -np.inf
            )
            candidates[step] = top(open_to_claim, _CANDIDATES)[1]
            of_candidates[:, step] = np.take_along_axis(sight, candidates[None, step], axis=2)
            closed = np.isinf(np.take_along_axis(open_to_claim, candidates[step], axis=1))
            candidates[step] = np.where(closed, -1, candidates[step])
            advance(len(step))

    mean = totals / image_count
    deviation = np.sqrt((squares / image_count - mean**2).clip(min=1e-12))
    images_said = (said > 0).sum(0)
    lift = (totals_said - images_said * mean) / deviation
    when_said = lift / (images_said + SHRINKAGE)
    return Survey(
        own=Sight(*own),
        best=Sight(*best),
        rivals=rivals,
        of_rival=Sight(*of_rival),
        candidates=candidates,
        of_candidates=Sight(*of_candidates),
        mean=Sight(*mean.astype(np.float32)),
        deviation=Sight(*deviation.astype(np.float32)),
        when_said=Sight(*when_said.astype(np.float32)),
        images_said=images_said,
    )


def _appeal(sight: Sight) -> np.ndarray:
    """A rough logit of each word's presence, from whichever sources there are."""
    return 8 * sight.context + np.nan_to_num(sight.share) + np.nan_to_num(sight.whole) / 3
