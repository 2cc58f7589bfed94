"""One batch's claims, scored as far as that needs no error rates."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.special import expit, logit

from seensaid.auditing.batch import Batch
from seensaid.auditing.ridge import LeaveOneOutRidge
from seensaid.auditing.words.claims import ParsedCaption, parse_caption
from seensaid.auditing.words.classifier import Features
from seensaid.auditing.words.evidence import Evidence, EvidenceSources, WordSpace
from seensaid.auditing.words.features import claim_features, presence_features, shortfalls
from seensaid.auditing.words.gathering import Gatherer, WordStatistics
from seensaid.auditing.words.rates import Covariates, strata_of
from seensaid.auditing.words.reference import TEMPERATURE
from seensaid.auditing.words.rewrites import rewritten, sentence_of
from seensaid.auditing.words.table import ASIDE, LONG, SHORT, TAGS, ClaimTable
from seensaid.auditing.words.translation import translated_captions
from seensaid.auditing.words.visibility import is_refutable_as_a_detail, reportable_terms, visible_terms
from seensaid.auditing.words.vocabulary import Vocabulary
from seensaid.features.encoder import text_keys

_RIDGE_PENALTY = 10.0
_LEAST_IMAGES = 10
# A sentence is an aside if its cosine is this many deviations under a matching caption's.
_ASIDE_FROM = 2.5
# Every likelihood ratio is halved. Real true claims are harder than the classifier's examples, and EM would
# take the difference for errors.
_CAUTION = np.log(2)


class Scores(NamedTuple):
    """For each claim."""

    log_ratios: np.ndarray
    """log P(evidence | wrong) / P(evidence | right)"""
    replacement_is_right: np.ndarray
    """The probability of that, if the claim is wrong."""


def parsed_captions(batch: Batch) -> list[ParsedCaption]:
    if "parsed" not in batch.memo:
        languages, translated = batch.columns.get("language", [None] * len(batch)), translated_captions(batch)
        batch.memo["parsed"] = [
            translated.get(pair) or parse_caption(caption, batch.is_tag_list, languages[pair])
            for pair, caption in enumerate(batch.captions)
        ]
    return batch.memo["parsed"]


def fit_space(sample: Batch, match: np.ndarray) -> WordSpace:
    context, captions = sample.context, parsed_captions(sample)
    embed = sample.embed if context.has_text else None
    vocabulary = Vocabulary.fit(captions, context.calibration.reference, context.options.keep, embed)
    trusted = np.bincount(sample.images, match) + 1e-3
    shares = diags_array(1 / trusted) @ _by_image(sample, vocabulary.mentions(captions), match)
    targets = shares.sqrt().astype(np.float32)
    ridge = LeaveOneOutRidge.fit(
        sample.image_vectors, sample.keys, targets, trusted.clip(max=1), _RIDGE_PENALTY
    )
    is_reportable = reportable_terms(vocabulary, context.calibration.reference, ridge.mean_target)
    return WordSpace(vocabulary=vocabulary, ridge=ridge, is_reportable=is_reportable)


class ClaimScorer:
    def __init__(self, batch: Batch, space: WordSpace, statistics: WordStatistics | None) -> None:
        """Without `statistics`, the batch is the sample and gives its own."""
        context, self.batch, self.space = batch.context, batch, space
        self.captions = parsed_captions(batch)
        self.vocabulary = space.vocabulary.extended(self.captions, batch.embed if context.has_text else None)
        table = ClaimTable.of(self.captions, self.vocabulary)
        rows = np.flatnonzero((table.settings == LONG) & table.is_noun & context.has_text)
        self._sentence_fits = np.zeros(len(table))
        self._sentence_fits[rows] = self._sentence_logits(table, rows)
        self.table = self._with_asides(table, rows)
        self._sources, by_pair = (
            EvidenceSources(batch, space, self.vocabulary),
            self.vocabulary.mentions(self.captions),
        )
        self.linked = self._sources.linked
        self._is_english = np.array([caption.is_english for caption in self.captions], bool)[table.pairs]
        # A repeated row must not vouch for itself.
        is_first = np.zeros(len(batch))
        links = np.column_stack([batch.images, np.unique(text_keys(batch.captions), return_inverse=True)[1]])
        is_first[np.unique(links, axis=0, return_index=True)[1]] = 1
        said, self.captions_per_image = (
            _by_image(batch, by_pair, is_first),
            np.bincount(batch.images, is_first),
        )
        self.evidence = Gatherer(self._sources, space, self.vocabulary).gather(
            self.table, batch.images, by_pair, said
        )
        self.statistics = statistics or self.evidence.statistics
        self.is_visible = visible_terms(self.vocabulary, context.calibration.reference, self.statistics)
        self.features = self._trusted(claim_features(self.table, self.evidence, self._second_opinions(said)))
        self.features |= self.presence(self.evidence.own, self.table.columns)
        is_concrete = np.array([not claim.needs_proof for claim in self.table.claims], bool)
        is_visible = self.is_visible[self.table.columns]
        self.is_checked = is_concrete | is_visible
        self._is_detail = self.table.is_noun & np.isin(self.table.settings, (LONG, ASIDE))
        # A short caption names prominent things, which the open-vocabulary evidence sees well enough.
        may_be_small = self.table.settings == TAGS
        for row in np.flatnonzero(self._is_detail):
            claim = self.table.claims[row]
            is_refutable = is_refutable_as_a_detail(
                claim, self.table.columns[row] < self.vocabulary.references
            )
            is_visible[row] &= is_refutable
            may_be_small[row] = is_refutable and not claim.follows_noun
        self.is_labelled = may_be_small & self._is_english & ~np.isnan(self.evidence.own.objects)
        # Whoever writes a tag means that the thing is in the picture.
        is_tag = is_concrete & (self.table.settings == TAGS)
        self.covariates = Covariates.of(self.table, is_visible | is_tag | self.is_labelled, self.is_labelled)
        self.rewritten, self.rewrite_vectors = np.zeros(0, int), np.zeros((0, 0), np.float32)

    def presence(self, evidence: Evidence, columns: np.ndarray) -> Features:
        calibration = self.batch.context.calibration
        usage = calibration.reference.usage if calibration.is_own and self.vocabulary.references else None
        return self._trusted(presence_features(evidence, columns, self.statistics, usage, self._sources))

    def _trusted(self, features: Features) -> Features:
        """Without the groups that compare images, where there are too few to compare."""
        if self.statistics.images >= _LEAST_IMAGES or not self.batch.context.has_text:
            return features
        return {name: each * np.nan if "dataset" in name else each for name, each in features.items()}

    def scores(self) -> Scores:
        scores, head = self.open_vocabulary_scores(), self.batch.context.calibration.object_head
        if head is None:
            return scores
        rows, log_ratios = np.flatnonzero(self.is_labelled & self.is_checked), scores.log_ratios.copy()
        inputs, fitted = self.refinement_inputs(log_ratios)[rows], head.calibration
        is_tag, breadth = self.table.settings[rows] == TAGS, self.linked.breadth[self.table.columns[rows]]
        log_ratios[rows] = np.where(is_tag, fitted.tags.apply(inputs), fitted.details.apply(inputs)).clip(
            np.where(breadth < 0, log_ratios[rows], -np.inf), np.where(breadth > 0, log_ratios[rows], np.inf)
        )
        return scores._replace(log_ratios=log_ratios)

    def refinement_inputs(self, log_ratios: np.ndarray) -> np.ndarray:
        return np.column_stack([log_ratios, self.evidence.own.objects, self._sentence_fits])

    def open_vocabulary_scores(self) -> Scores:
        calibration = self.batch.context.calibration
        wrong, right = calibration.claim_classifier.logits(self.features).T
        log_ratios = wrong - logit(np.array(calibration.planted_rates))[strata_of(self.table)]
        # The classifier allows for true details that are too small to see. A model's paragraph has few,
        # so there its ratio is averaged with that of the shortfall, which was fitted on prominent things.
        by_shortfall = shortfalls(self.features) @ calibration.shortfall_weights
        is_averaged = self._is_detail & self.covariates.is_visible & ~np.isnan(by_shortfall)
        log_ratios = np.where(is_averaged, (log_ratios + by_shortfall) / 2, log_ratios - _CAUTION)
        return Scores(np.where(self.is_checked, log_ratios, -np.inf), expit(right))

    @property
    def can_be_rewritten(self) -> np.ndarray:
        """In a long caption a prominent thing fits better than a true small one, which proves nothing."""
        table = self.table
        is_telling = (table.settings == SHORT) | (~table.is_noun & (table.settings == LONG))
        return (
            self._is_english
            & is_telling
            & (self.evidence.replacements != table.columns)
            & self.batch.context.has_text
        )

    def rewrite(self, chosen: np.ndarray) -> None:
        """Add the features that cost a pass of the text tower for each of the `chosen` claims."""
        table, terms = self.table, self.vocabulary.terms
        self.rewritten, self.rewrite_vectors = (
            chosen,
            self.batch.embed(
                [
                    rewritten(
                        self.captions[table.pairs[row]],
                        table.claims[row],
                        terms[self.evidence.replacements[row]],
                    )
                    for row in chosen
                ]
            ),
        )
        before, after = (
            self._sentence_logits(table, chosen),
            self._logits(table.pairs[chosen], self.rewrite_vectors),
        )
        self.features["rewrite"] = np.full((len(table), 3), np.nan, np.float32)
        self.features["rewrite"][chosen] = np.column_stack([after - before, before, after])

    def _with_asides(self, table: ClaimTable, rows: np.ndarray) -> ClaimTable:
        matching, settings = self.batch.context.calibration.scale.matching, table.settings.copy()
        fits = self._sentence_fits[rows] * TEMPERATURE > matching.mean - _ASIDE_FROM * matching.deviation
        settings[rows[~fits]] = ASIDE
        return replace(table, settings=settings)

    def _sentence_logits(self, table: ClaimTable, rows: np.ndarray) -> np.ndarray:
        sentences = [sentence_of(self.captions[table.pairs[row]], table.claims[row]) for row in rows]
        return self._logits(table.pairs[rows], self.batch.embed(sentences))

    def _logits(self, pairs: np.ndarray, texts: np.ndarray) -> np.ndarray:
        return self.space.logits(
            np.einsum("nd,nd->n", self.batch.image_vectors[self.batch.images[pairs]], texts)
        )

    def _second_opinions(self, said: csr_array) -> np.ndarray:
        """1 if another caption of the image uses the claim's term, and towards -1 the more of them do not."""
        if len(self.table) == 0:  # scipy answers an empty lookup with a matrix
            return np.zeros(0)
        images = self.batch.images[self.table.pairs]
        others = self.captions_per_image[images] - 1
        return np.where(said[images, self.table.columns] > 1, 1, -others / (others + 2))


def _by_image(batch: Batch, by_pair: csr_array, weights: np.ndarray) -> csr_array:
    shape = len(batch.keys), len(batch)
    return (
        csr_array((weights.astype(np.float32), (batch.images, np.arange(len(batch)))), shape=shape) @ by_pair
    )
