"""Does the caption belong to another image?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.auditing.matching.calibration import MatchCalibration
from seensaid.auditing.matching.learned import LearnedSpace, TfIdf
from seensaid.auditing.matching.margins import Bank, Embedded, Margins, Pairing
from seensaid.features.encoder import text_keys
from seensaid.findings.record import MISMATCH_BELOW, rounded
from seensaid.language import ENGLISH, split_words

_ROUNDS_OF_LEARNING = 3
_SMALL_SET = 200


@dataclass(frozen=True)
class MatchState:
    space: LearnedSpace | None
    """None where the backbone's own space is used."""
    bank: Bank
    calibration: MatchCalibration

    def margins(self, batch: Batch) -> Margins:
        if "margins" not in batch.memo:
            batch.memo["margins"] = Margins(self.bank, pairing_of(batch, self.space))
        return batch.memo["margins"]


class Mismatch(Check[MatchState]):
    name = "mismatch"

    def fit(self, sample: Batch) -> MatchState:
        rng = np.random.default_rng(sample.context.options.seed)
        if sample.context.has_text:
            return _fit_in(None, sample, rng)
        words = _content_words(sample, np.arange(len(sample)))
        tf_idf = TfIdf.fit(
            [words[pair] for pair in np.unique(text_keys(sample.captions), return_index=True)[1]]
        )
        images, captions, match = (
            Embedded(sample.image_vectors, sample.keys),
            tf_idf(words),
            np.ones(len(sample)),
        )
        # Each round learns from the pairs that the round before accepted.
        for _ in range(_ROUNDS_OF_LEARNING):
            state = _fit_in(LearnedSpace.fit(tf_idf, images, sample.images, captions, match), sample, rng)
            match = state.calibration.match(state.margins(sample).scores())
        return state

    def score(self, state: MatchState, batch: Batch) -> Columns:
        scores = state.margins(batch).scores()
        if not state.calibration.is_informative:
            return {"similarity": scores.cosine}
        return {"similarity": scores.cosine, **match_columns(state.calibration.match(scores))}

    def notes(self, state: MatchState) -> list[str]:
        notes = []
        if state.space is not None:
            notes.append("This backbone has no text side, so matching was learned from the dataset alone.")
        elif state.calibration.by_cosine is None:
            notes.append("This backbone is not calibrated: trust the ranking more than the probabilities.")
        elif len(state.bank.links.images) < _SMALL_SET:
            notes.append("The set is small, so the scores lean on constants fitted on COCO photographs.")
        if not state.calibration.is_informative:
            notes.append(
                "The captions fit other images as well as their own. The set is too small or uniform for "
                "this backbone, or nearly all mismatched. Try the default backbone."
            )
        elif state.calibration.by_margin is None:
            notes.append(
                "The captions fit other images about as well as their own, so only unrelated ones are found."
            )
        return notes


def match_columns(match: np.ndarray) -> Columns:
    return {
        "match": match,
        "mismatched": np.array([rounded(each) < MISMATCH_BELOW for each in match.tolist()]),
    }


def pairing_of(batch: Batch, space: LearnedSpace | None) -> Pairing:
    keys, firsts, text_rows = np.unique(text_keys(batch.captions), return_index=True, return_inverse=True)
    images = Embedded(batch.image_vectors, batch.keys)
    if space is None:
        return Pairing(images, Embedded(batch.text_vectors[firsts], keys), batch.images, text_rows)
    texts = Embedded(space.texts(_content_words(batch, firsts)), keys)
    return Pairing(Embedded(space.images(images), batch.keys), texts, batch.images, text_rows)


def _fit_in(space: LearnedSpace | None, sample: Batch, rng: np.random.Generator) -> MatchState:
    pairing, shipped = pairing_of(sample, space), sample.context.calibration
    margins = sample.memo["margins"] = Margins(Bank.fit(pairing, rng), pairing)
    scale = shipped.scale if shipped.is_own and space is None else None
    # A learned space gives similar images one vector, so vague true captions would pass for look-alikes'.
    return MatchState(
        space, margins.bank, MatchCalibration.fit(margins, scale, rng, lookalikes=space is None)
    )


def _content_words(batch: Batch, pairs: np.ndarray) -> list[list[str]]:
    words = (split_words(batch.captions[pair], batch.is_tag_list) for pair in pairs.tolist())
    return [
        [ENGLISH.noun_key(word.term) for word in each if not ENGLISH.is_function_word(word.term)]
        for each in words
    ]
