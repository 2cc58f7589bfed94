"""Does the caption fit its image better than chance and look-alikes would? `verdict` says why not."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.auditing.context import Context
from seensaid.auditing.matching.calibration import MatchCalibration
from seensaid.auditing.matching.learned import LearnedSpace, TfIdf
from seensaid.auditing.matching.margins import Bank, Embedded, Pairing, Scores
from seensaid.auditing.matching.matcher import Matcher, match_by_shipped_scale
from seensaid.features.encoder import text_keys
from seensaid.language import ENGLISH, language_of, split_words
from seensaid.language.detection import unspaced_language
from seensaid.language.names import listed_names

_ROUNDS_OF_LEARNING = 3
_SMALL_SET = 200
# With fewer images than this, a language other than the commonest gets no calibration of its own.
_LEAST_IMAGES_OF_A_LANGUAGE = 50
# Those in which the default backbone was measured to match captions: see docs/languages.md.
_MEASURED_LANGUAGES = frozenset("en de es fr it ja ko pl ru tr zh".split())


@dataclass(frozen=True, kw_only=True)
class MatchState:
    space: LearnedSpace | None
    """None where the backbone's own space is used."""
    matchers: dict[str, Matcher]
    """By language code, the commonest first. It also takes the captions that have no language.
    Without any, pairs are judged on the shipped scale."""
    is_calibrated: bool
    """Whether seensaid ships a scale for the backbone."""
    noisy_share: float = 0.0
    unjudged: tuple[str, ...] = ()
    """The sample's languages whose pairs get no score."""

    @property
    def commonest_language(self) -> str:
        return next(iter(self.matchers), "en")

    @property
    def main(self) -> Matcher:
        return self.matchers.get("en") or next(iter(self.matchers.values()))

    @property
    def bank(self) -> Bank:
        return self.main.bank

    @property
    def calibration(self) -> MatchCalibration:
        return self.main.calibration


class Mismatch(Check[MatchState]):
    name = "mismatch"
    after = ("language",)

    def fit(self, sample: Batch) -> MatchState:
        rng = np.random.default_rng(sample.context.options.seed)
        if sample.context.has_text:
            return _fit_in(None, sample, rng)[0]
        words = _content_words(sample, np.arange(len(sample)))
        firsts = np.unique(text_keys(sample.plain_captions), return_index=True)[1]
        tf_idf = TfIdf.fit([words[pair] for pair in firsts])
        images, captions = Embedded(sample.image_vectors, sample.keys), tf_idf(words)
        match = np.ones(len(sample))
        # Each round learns from the pairs that the round before accepted.
        for _ in range(_ROUNDS_OF_LEARNING):
            state, match = _fit_in(
                LearnedSpace.fit(tf_idf, images, sample.images, captions, match), sample, rng
            )
        return state

    def score(self, state: MatchState, batch: Batch) -> Columns:
        pairing = pairing_of(batch, state.space)
        columns = {"similarity": pairing.own_cosines()}
        is_informative = [matcher.calibration.is_informative for matcher in state.matchers.values()]
        if is_informative and not any(is_informative):
            return columns
        return {**columns, "fit": _match(state, batch, pairing)}

    def notes(self, state: MatchState) -> list[str]:
        notes, matchers = [], list(state.matchers.values())
        if state.space is not None:
            notes.append("This backbone has no text side, so matching was learned from the dataset alone.")
        elif not state.is_calibrated:
            notes.append("This backbone is not calibrated, so trust the ranking more than the probabilities.")
        elif len(matchers[0].bank.links.images) < _SMALL_SET and len(matchers) == 1:
            notes.append("Few pairs calibrated the scores, so they lean on constants fitted on COCO photos.")
        if not any(each.calibration.is_informative for each in matchers):
            advice = "" if state.is_calibrated else " Try the default backbone."
            return [
                *notes,
                "The captions fit other images as well as their own. The set is too small or uniform for "
                "this backbone, nearly all mismatched, or in a language that it cannot read." + advice,
            ]
        if all(each.calibration.by_margin is None for each in matchers):
            notes.append(
                "The captions fit other images about as well as their own, so only unrelated ones are found."
            )
        if state.unjudged:
            notes.append(
                f"Pairs in {listed_names(state.unjudged)} have no match score: there are too few to "
                "calibrate on, or the backbone cannot tell them apart."
            )
        return notes


def _fit_in(
    space: LearnedSpace | None, sample: Batch, rng: np.random.Generator
) -> tuple[MatchState, np.ndarray]:
    """Also returns the sample's P(match)."""
    pairing, shipped = pairing_of(sample, space), sample.context.calibration
    scale = shipped.scale if shipped.is_own and space is None else None
    groups = by_language(sample, default=next(iter(sample.states["language"].shares), "en"))
    matchers: dict[str, Matcher] = {}
    for code, pairs in sorted(groups.items(), key=lambda group: -len(group[1])):
        own = pairing.take(pairs)
        if matchers and len(own.images.keys) < _LEAST_IMAGES_OF_A_LANGUAGE:
            continue
        # A learned space gives similar images one vector, so vague captions would pass for look-alikes'.
        matcher, sample.memo[f"margins {code}"] = Matcher.fit(
            own, scale, rng, is_foreign=space is None and code != "en", lookalikes=space is None
        )
        # Low cosines say nothing in a language that the backbone may not read.
        if scale and matcher.calibration.by_margin is None and not _is_read(code, sample.context):
            matcher = replace(matcher, calibration=MatchCalibration(None, None))
        matchers[code] = matcher
    state = MatchState(space=space, matchers=matchers, is_calibrated=scale is not None)
    unjudged = tuple(code for code in groups if not _is_judged(code, state, sample.context))
    match = np.nan_to_num(_match(state, sample, pairing), nan=1.0)
    fitted = np.concatenate([groups[code] for code in matchers])
    return replace(state, noisy_share=float(1 - match[fitted].mean()), unjudged=unjudged), match


def _match(state: MatchState, batch: Batch, pairing: Pairing) -> np.ndarray:
    """NaN for a pair that cannot be judged."""
    match = np.full(len(batch), np.nan)
    cosines = pairing.own_cosines()
    for code, pairs in by_language(batch, default=state.commonest_language).items():
        if not _is_judged(code, state, batch.context):
            continue
        if matcher := state.matchers.get(code):
            margins = batch.memo.get(f"margins {code}") or matcher.margins(pairing.take(pairs))
            match[pairs] = matcher.calibration.match(Scores(margins.scores().margin, cosines[pairs]))
        else:
            match[pairs] = match_by_shipped_scale(
                cosines[pairs], batch.context.calibration.scale, state.noisy_share
            )
    # Markup, punctuation or emoji alone say nothing, true or false.
    return np.where([any(map(str.isalnum, text)) for text in batch.plain_captions], match, np.nan)


def _is_judged(code: str, state: MatchState, context: Context) -> bool:
    if code in state.matchers:
        return state.matchers[code].calibration.is_informative
    return state.space is None and _is_read(code, context)


def _is_read(code: str, context: Context) -> bool:
    """Whether the backbone's shipped scale is known to hold for a language."""
    shipped = context.calibration
    return code in _MEASURED_LANGUAGES if shipped.is_multilingual else shipped.is_own and code == "en"


def by_language(batch: Batch, default: str) -> dict[str, np.ndarray]:
    codes = np.array([code or default for code in batch.columns["language"]])
    return {str(code): np.flatnonzero(codes == code) for code in np.unique(codes)}


def pairing_of(batch: Batch, space: LearnedSpace | None) -> Pairing:
    keys, firsts, text_rows = np.unique(
        text_keys(batch.plain_captions), return_index=True, return_inverse=True
    )
    images = Embedded(batch.image_vectors, batch.keys)
    if space is None:
        return Pairing(images, Embedded(batch.text_vectors[firsts], keys), batch.images, text_rows)
    texts = Embedded(space.texts(_content_words(batch, firsts)), keys)
    return Pairing(Embedded(space.images(images), batch.keys), texts, batch.images, text_rows)


def _content_words(batch: Batch, pairs: np.ndarray) -> list[list[str]]:
    words = (split_words(batch.plain_captions[pair], batch.is_tag_list) for pair in pairs.tolist())
    return [[term for word in each for term in _terms(word.term)] for each in words]


@lru_cache(maxsize=200_000)
def _terms(word: str) -> list[str]:
    """What a learned space counts. A run of Chinese or Japanese is many words."""
    if code := unspaced_language(word):
        return [each.text for each in language_of(code).words(word)]
    return [] if ENGLISH.is_function_word(word) else [ENGLISH.noun_key(word)]
