"""One pass over the images, which keeps only what the word checks need."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

from seensaid.auditing.words.evidence import CellLogits, Evidence, EvidenceSources, WordSpace
from seensaid.auditing.words.relations import Related
from seensaid.auditing.words.table import ClaimTable
from seensaid.auditing.words.vocabulary import Vocabulary
from seensaid.base.progress import progress
from seensaid.features.search import top

_IMAGES_PER_STEP, _CLAIMS_PER_STEP = 32, 256
_CANDIDATES = 32
# From this logit of the object head, a class is among the candidates.
_LIKELY_FROM = -2.0
_PULL_OF_SIMILAR_WORDS = 6.0
# Pseudo-counts of images that pull a rare word's lift towards none.
_SHRINKAGE = 3.0
_SUMMED = ("context", "whole", "share")


class Spread(NamedTuple):
    """Of one source, for each term, over the sample's images."""

    mean: np.ndarray
    deviation: np.ndarray
    lift: np.ndarray
    """The mean over the images that the term is said of, in deviations above `mean`."""


@dataclass(frozen=True, kw_only=True)
class WordStatistics:
    context: Spread
    whole: Spread
    share: Spread
    images_said: np.ndarray
    images: int


class Contrast(NamedTuple):
    """For each claim, the log odds of its term against all of its alternatives."""

    whole: np.ndarray
    mention: np.ndarray
    bound: np.ndarray
    """In the cells that show the claim's noun. For a noun, 0."""
    bound_mention: np.ndarray


@dataclass(frozen=True, kw_only=True)
class BatchEvidence:
    own: Evidence
    """Of each claim's term in its image."""
    contrast: Contrast
    replacements: np.ndarray
    """For each claim, the alternative that would best take its place. Its own column if there is none."""
    of_replacement: Evidence
    similarity: np.ndarray
    """Between each claim's term and its replacement."""
    candidates: np.ndarray
    """[images, some]: the best seen objects that none of the image's captions names, or -1."""
    of_candidates: Evidence
    likeness: np.ndarray
    """Each candidate's highest similarity to a term that is said. A look-alike of that is no other thing."""
    statistics: WordStatistics
    """Of this batch alone. Only the sample's are used."""


class Gatherer:
    def __init__(self, sources: EvidenceSources, space: WordSpace, vocabulary: Vocabulary) -> None:
        self._sources, self._space, self._vocabulary = sources, space, vocabulary
        self._is_reportable, self._meanings = space.is_reportable, space.meanings(vocabulary)

    def gather(
        self, table: ClaimTable, images: np.ndarray, by_pair: csr_array, said: csr_array
    ) -> BatchEvidence:
        """`images` is each pair's. Mentions are [pairs, terms] in `by_pair`, [images, terms] in `said`."""
        (image_count, terms), fields = said.shape, len(Evidence._fields)
        order = np.argsort(images[table.pairs], kind="stable")
        sorted_images = images[table.pairs][order]
        own, of_replacement = np.zeros((2, fields, len(table)), np.float32)
        contrast, similarity = np.zeros((len(Contrast._fields), len(table)), np.float32), np.zeros(len(table))
        replacements = table.columns.copy()
        candidates = np.full((image_count, min(_CANDIDATES, len(self._is_reportable))), -1)
        of_candidates = np.zeros((fields, *candidates.shape), np.float32)
        likeness = np.zeros(candidates.shape, np.float32)
        sums = np.zeros((3, len(_SUMMED), terms))
        with progress("Checking words", image_count) as advance:
            for start in range(0, image_count, _IMAGES_PER_STEP):
                step = np.arange(start, min(start + _IMAGES_PER_STEP, image_count))
                evidence, cells = self._sources.of(step)
                stacked, appeal = np.stack(evidence), _appeal(evidence)[:, : self._vocabulary.alternatives]
                summed = np.stack([getattr(evidence, name) for name in _SUMMED])
                sums += [
                    summed.sum(1),
                    np.square(summed).sum(1),
                    (summed * (said[step].toarray() > 0)).sum(1),
                ]

                here = order[slice(*np.searchsorted(sorted_images, [start, step[-1] + 1]))]
                # In chunks, since a crawl's placeholder image can have any number of captions.
                for first in range(0, len(here), _CLAIMS_PER_STEP):
                    some = here[first : first + _CLAIMS_PER_STEP]
                    rows = images[table.pairs[some]] - start
                    contrast[:, some], replacements[some], similarity[some] = self._contrast(
                        table, some, rows, evidence, cells, appeal[rows], by_pair
                    )
                    own[:, some] = stacked[:, rows, table.columns[some]]
                    of_replacement[:, some] = stacked[:, rows, replacements[some]]

                if candidates.size:
                    is_likely = (evidence.objects > _LIKELY_FROM) & self._sources.linked.is_name
                    is_likely = is_likely[:, : appeal.shape[1]]
                    is_open = (self._is_reportable | is_likely) & ~self._named(said[step])
                    appeal = np.where(is_likely, appeal.max() + 1, appeal)
                    best, columns = top(np.where(is_open, appeal, -np.inf), candidates.shape[1])
                    candidates[step] = np.where(np.isinf(best), -1, columns)
                    of_candidates[:, step] = np.take_along_axis(stacked, columns[None], axis=2)
                    likeness[step] = self._likeness(said[step], columns)
                advance(len(step))
        return BatchEvidence(
            own=Evidence(*own),
            contrast=Contrast(*contrast),
            replacements=replacements,
            of_replacement=Evidence(*of_replacement),
            similarity=similarity,
            candidates=candidates,
            of_candidates=Evidence(*of_candidates),
            likeness=likeness,
            statistics=_statistics(sums, (said > 0).sum(0), image_count),
        )

    def _contrast(
        self,
        table: ClaimTable,
        some: np.ndarray,
        rows: np.ndarray,
        evidence: Evidence,
        cells: CellLogits,
        appeal: np.ndarray,
        by_pair: csr_array,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each claim's `Contrast`, its replacement, and their similarity."""
        columns, each, is_noun = table.columns[some], np.arange(len(some)), table.is_noun[some]
        if appeal.size == 0:
            return np.zeros((len(Contrast._fields), len(some))), columns, np.zeros(len(some))
        related, beside = self._related(columns), by_pair[table.pairs[some]].toarray()
        beside[each, columns] = 0
        # What the caption says as well is true beside the claim, and is no alternative to it.
        allowed = related.excluded & ~self._named(csr_array(beside))
        bound, bound_mention = (
            _bound(cells.plain, logits, rows, table.nouns[some], is_noun, beside.shape) for logits in cells
        )
        contrast = []
        for values in (evidence.whole[rows], evidence.mention[rows], bound, bound_mention):
            own = values[each, columns]
            odds = (np.exp((values[:, : allowed.shape[1]] - own[:, None]).clip(max=30)) * allowed).sum(1)
            contrast.append(-np.log(odds + 1e-4))
        for values in contrast[2:]:
            values[is_noun] = 0
        fit = (
            appeal
            + _PULL_OF_SIMILAR_WORDS * related.similarity * is_noun[:, None]
            + bound[:, : allowed.shape[1]] / 2
        )
        best = np.where(allowed, fit, -np.inf).argmax(1)
        return (
            np.array(contrast),
            np.where(allowed[each, best], best, columns),
            related.similarity[each, best],
        )

    def _related(self, columns: np.ndarray) -> Related:
        distinct, places = np.unique(columns, return_inverse=True)
        terms = [self._vocabulary.terms[column] for column in distinct]
        return Related(*(each[places] for each in self._space.relations.of(terms, self._meanings[distinct])))

    def _likeness(self, said: csr_array, candidates: np.ndarray) -> np.ndarray:
        by_image = np.split(self._related(said.indices).similarity, said.indptr[1:-1])
        return np.array(
            [rows[:, columns].max(0, initial=0) for rows, columns in zip(by_image, candidates, strict=True)]
        )

    def _named(self, said: csr_array) -> np.ndarray:
        """[rows, alternatives]: whether the term or a word for the same thing is said."""
        columns = np.unique(said.indices)
        return said[:, columns] @ self._related(columns).named.astype(np.float32) > 0


def _bound(
    plain: torch.Tensor | None,
    logits: torch.Tensor | None,
    rows: np.ndarray,
    nouns: np.ndarray,
    is_noun: np.ndarray,
    shape: tuple[int, int],
) -> np.ndarray:
    """[claims, terms]: `logits` averaged over the cells that show each claim's noun, or else over all."""
    bound = np.zeros(shape, np.float32)
    if plain is not None and logits is not None:
        for row in np.unique(rows[~is_noun]):
            claims = np.flatnonzero((rows == row) & ~is_noun)
            attention = plain[row].T[nouns[claims]] * torch.from_numpy(nouns[claims, None] >= 0).to(
                plain.device
            )
            bound[claims] = (attention.softmax(1) @ logits[row]).cpu().numpy()
    return bound


def _appeal(evidence: Evidence) -> np.ndarray:
    """A rough logit of each term's presence, from whichever sources there are."""
    context, share, whole = map(np.nan_to_num, (evidence.context, evidence.share, evidence.whole))
    plain = 8 * context + share + whole / 3
    return np.where(np.isnan(evidence.mention), plain, evidence.mention + plain / 3)


def _statistics(sums: np.ndarray, images_said: np.ndarray, images: int) -> WordStatistics:
    totals, squares, totals_said = sums
    mean = totals / images
    deviation = np.sqrt((squares / images - mean**2).clip(min=1e-12))
    lift = (totals_said - images_said * mean) / deviation / (images_said + _SHRINKAGE)
    context, whole, share = (
        Spread(*each) for each in np.stack([mean, deviation, lift], axis=1).astype(np.float32)
    )
    return WordStatistics(context=context, whole=whole, share=share, images_said=images_said, images=images)
