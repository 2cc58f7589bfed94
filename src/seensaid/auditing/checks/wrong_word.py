"""Does the picture speak against a word of the caption?"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import diags_array

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.auditing.checks.mismatch import MatchState, match_columns
from seensaid.auditing.context import Context
from seensaid.auditing.ridge import LeaveOneOutRidge
from seensaid.auditing.words.attribution import fit_prior, one_word_to_blame, outcomes
from seensaid.auditing.words.classifier import ErrorRates, WordClassifier
from seensaid.auditing.words.evidence import PROMPT, EvidenceSources, TextSide
from seensaid.auditing.words.features import GROUPS, word_features
from seensaid.auditing.words.gathering import WordStatistics, gather_evidence
from seensaid.auditing.words.occurrences import Occurrences, Terms, key_of
from seensaid.auditing.words.rewrites import inflected, most_doubted, rewrite
from seensaid.auditing.words.synonyms import Relatedness
from seensaid.data.words import split_words
from seensaid.features.store import positions_in
from seensaid.findings.record import WRONG_WORD_BELOW, WordFinding, rounded

_RIDGE_PENALTY = 10.0
# A word proves visible if it scores this many deviations higher in the images that it is said of.
_LEAST_LIFT, _LEAST_IMAGES = 0.5, 5
# The log ratio from which a word counts as doubted, whatever the dataset's rate.
_DOUBTED_FROM = 2.0
_ROUNDS = 3
# Which words are rewritten: those with a P(wrong) above the first, and of each pair the second at most.
_QUICK, _THOROUGH = (0.1, 2), (0.002, 3)


@dataclass(frozen=True)
class WordSpace:
    terms: Terms
    ridge: LeaveOneOutRidge
    text: TextSide | None
    is_reportable: np.ndarray

    @cached_property
    def related(self) -> Relatedness:
        return Relatedness(
            self.terms, self.text.words if self.text else self.ridge.coefficients.T, self.is_reportable
        )


@dataclass(frozen=True)
class WordState:
    space: WordSpace
    statistics: WordStatistics
    first_rates: ErrorRates
    """Before any word is rewritten. They choose the words to rewrite."""
    rates: ErrorRates
    one_word_prior: float


class WordScores:
    """One batch's words, scored as far as that needs no error rates."""

    def __init__(self, batch: Batch, space: WordSpace, statistics: WordStatistics | None) -> None:
        self._batch, self._space, self._matching = batch, space, batch.states["mismatch"]
        self._classifier = WordClassifier.of(batch.context.calibration.word_classifier)
        self.found = found = Occurrences.find(space.terms, batch.captions, batch.is_tag_list)
        sources = EvidenceSources(batch, space.terms, space.ridge, space.text)
        said = found.said.by_image(batch.images, len(batch.keys))
        self.evidence = gather_evidence(sources, found, batch.images, said, space.related)
        self._cosines = (
            space.text.logits(batch.columns["similarity"]) if space.text else batch.columns["similarity"]
        )
        self.features = word_features(
            found,
            self.evidence,
            statistics or self.evidence.statistics,
            self._matching.margins(batch).pairing,
            self._cosines,
            sources.tagger_usual,
        )
        self.log_ratios = self._first_ratios = self._classifier.log_ratios(self.features)
        self._rewritten, self._mends = np.zeros(0, int), np.zeros(0)
        self._in_sample = (positions_in(space.ridge.keys, batch.keys) >= 0)[batch.images[found.pairs]]

    def wrong(self, rates: ErrorRates, match: np.ndarray) -> np.ndarray:
        return rates.wrong_probabilities(
            self.log_ratios, self.found.columns, self._in_sample * match[self.found.pairs]
        )

    def rewrite_doubted(self, rates: ErrorRates) -> None:
        """Add the features that cost two passes of the text tower for each doubted word."""
        batch, text, owners, match = (
            self._batch,
            self._space.text,
            self.found.pairs,
            self._batch.columns["match"],
        )
        above, per_pair = _THOROUGH if batch.context.options.thorough else _QUICK
        may_match = (match > 0.5) | (
            np.bincount(owners, self._first_ratios > _DOUBTED_FROM, len(batch)) <= per_pair
        )
        chosen = most_doubted(self.wrong(rates, match) * may_match[owners], owners, above, per_pair)
        if text is None or len(chosen) == 0:
            return
        margins = self._matching.margins(batch)
        rewrites = rewrite(
            chosen, self.found, self.evidence.replacements, batch.captions, batch.embed, margins
        )
        before = self._cosines[owners[chosen]]
        without, replaced = text.logits(rewrites.without), text.logits(rewrites.replaced.cosine)
        self.features["rewrites"] = np.full((len(self.found), GROUPS["rewrites"]), np.nan, np.float32)
        self.features["rewrites"][chosen] = np.column_stack([without - before, replaced - before, replaced])
        self.log_ratios = self._classifier.log_ratios(self.features)
        self._rewritten, self._mends = chosen, self._matching.calibration.match(rewrites.replaced)

    def outcomes(self, wrong: np.ndarray) -> np.ndarray:
        return outcomes(self.found.pairs, wrong, self._rewritten, self._mends, len(self._batch))


class WrongWord(Check[WordState | None]):
    name = "wrong_word"
    after = ("mismatch",)

    def applies(self, context: Context) -> bool:
        return not context.options.pairs_only

    def fit(self, sample: Batch) -> WordState | None:
        if "match" not in sample.columns:
            return None
        space = _fit_space(sample)
        scores = sample.memo["words"] = WordScores(sample, space, None)
        statistics, found = scores.evidence.statistics, scores.found
        lifts = statistics.when_said
        is_shown = np.fmax.reduce([lifts.context, lifts.whole, lifts.share]) > _LEAST_LIFT
        is_visible = space.terms.is_everyday | (is_shown & (statistics.images_said >= _LEAST_IMAGES))
        match = first_match = sample.columns["match"]
        first_rates = ErrorRates.fit(scores.log_ratios, found.columns, match[found.pairs], is_visible)
        scores.rewrite_doubted(first_rates)
        for _ in range(_ROUNDS):
            rates = ErrorRates.fit(scores.log_ratios, found.columns, match[found.pairs], is_visible)
            results = scores.outcomes(scores.wrong(rates, match))
            prior = fit_prior(results, 1 - first_match) if space.text else 0.0
            match = first_match + (1 - first_match) * one_word_to_blame(results, prior)
        return WordState(space, statistics, first_rates, rates, prior)

    def score(self, state: WordState | None, batch: Batch) -> Columns:
        if state is None:
            return {}
        if "words" not in batch.memo:
            batch.memo["words"] = WordScores(batch, state.space, state.statistics)
            batch.memo["words"].rewrite_doubted(state.first_rates)
        scores: WordScores = batch.memo["words"]
        wrong = scores.wrong(state.rates, match := batch.columns["match"])
        # A caption that is right but for one word matches.
        columns = match_columns(
            match + (1 - match) * one_word_to_blame(scores.outcomes(wrong), state.one_word_prior)
        )
        words = _word_findings(batch, scores, wrong)
        is_doubted = np.array([any(word["instead"] for word in each) for each in words])
        return {**columns, "words": words, "wrong_word": is_doubted & ~np.asarray(columns["mismatched"])}

    def notes(self, state: WordState | None) -> list[str]:
        if state is None or state.rates.uses.any():
            return []
        return ["No word could be checked: the rules for words need English nouns, verbs or adjectives."]


def _fit_space(sample: Batch) -> WordSpace:
    context, match = sample.context, sample.columns["match"]
    offered = context.tagger.vocabulary if context.tagger else []
    terms = Terms.fit(sample.captions, sample.is_tag_list, context.options.keep, offered)
    said = Occurrences.find(terms, sample.captions, sample.is_tag_list).said
    trusted = np.bincount(sample.images, match) + 1e-3
    shares = diags_array(1 / trusted) @ said.by_image(sample.images, len(sample.keys), match)
    ridge = LeaveOneOutRidge.fit(
        sample.image_vectors,
        sample.keys,
        shares.sqrt().astype(np.float32),
        trusted.clip(max=1),
        _RIDGE_PENALTY,
    )
    tagged = set(map(key_of, offered))
    is_reportable = (terms.captions > 0) | [key in tagged for key in terms.column_of]
    return WordSpace(terms, ridge, _fit_text_side(sample, terms) if context.has_text else None, is_reportable)


def _fit_text_side(sample: Batch, terms: Terms) -> TextSide:
    text, shipped = (
        TextSide(sample.embed([PROMPT.format(word) for word in terms.words])),
        sample.context.calibration,
    )
    if shipped.is_own:
        return text
    # Stretch another backbone's cosines until its random and matching pairs lie where the default's do.
    matching: MatchState = sample.states["mismatch"]
    typical = np.average(sample.columns["similarity"], weights=sample.columns["match"] + 1e-9)
    slope = (shipped.scale.matching.mean - shipped.scale.unrelated.mean) / max(
        float(typical) - matching.bank.chance, 0.02
    )
    return replace(text, slope=slope, offset=shipped.scale.unrelated.mean - slope * matching.bank.chance)


def _word_findings(batch: Batch, scores: WordScores, wrong: np.ndarray) -> list[list[WordFinding]]:
    found, terms = scores.found, scores.found.terms
    occurrence_at = {
        place: n for n, place in enumerate(zip(found.pairs.tolist(), found.starts.tolist(), strict=True))
    }
    findings: list[list[WordFinding]] = [[] for _ in batch.captions]
    for pair, caption in enumerate(batch.captions):
        for word in split_words(caption, batch.is_tag_list):
            reliability, instead = None if terms.is_unknown(key_of(word.term)) else 1.0, None
            if (occurrence := occurrence_at.get((pair, word.start))) is not None:
                reliability = rounded(1 - wrong[occurrence])
                if reliability < WRONG_WORD_BELOW:
                    instead = inflected(terms.forms[scores.evidence.replacements[occurrence]], like=word.text)
            findings[pair].append(
                {
                    "text": word.text,
                    "start": word.start,
                    "end": word.end,
                    "reliability": reliability,
                    "instead": instead,
                }
            )
    return findings
