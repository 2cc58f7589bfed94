"""The figures that a word is judged by, in groups that are each either there or missing."""

from __future__ import annotations

import numpy as np

from seensaid.auditing.matching.margins import Pairing
from seensaid.auditing.words.gathering import BatchEvidence, WordStatistics
from seensaid.auditing.words.occurrences import Occurrences

GROUPS = {"data": 8, "whole": 7, "cells": 7, "tagger": 5, "rewrites": 3}
"""How many figures each group has. `data` comes from the dataset alone, and is always there."""

Features = dict[str, np.ndarray]
"""[occurrences, figures] for each group that was computed. A row with a NaN counts as missing."""


def word_features(
    found: Occurrences,
    evidence: BatchEvidence,
    statistics: WordStatistics,
    pairing: Pairing,
    cosines: np.ndarray,
    tagger_usual: np.ndarray | None,
) -> Features:
    """`cosines` are per pair, in logits."""
    columns, image = found.columns, pairing.image_rows[found.pairs]
    own, replacement, best = evidence.own, evidence.of_replacement, evidence.best
    above_mean, when_said = statistics.standardised(own, columns), statistics.when_said
    other_captions, echoes = _second_opinions(found, pairing)
    features = {
        "data": [
            above_mean.context,
            statistics.standardised(replacement, evidence.replacements).context,
            when_said.context[columns],
            own.context,
            np.log1p(statistics.images_said[columns]),
            found.terms.is_noun[columns],
            found.before_noun,
            np.where(echoes > 0, 1, -other_captions / (other_captions + 2)),
        ],
        "whole": [
            own.whole,
            own.whole - best.whole[image],
            own.whole - replacement.whole,
            above_mean.whole,
            statistics.deviation.whole[columns],
            when_said.whole[columns],
            cosines[found.pairs],
        ],
        "cells": [
            own.cell,
            own.share,
            replacement.share,
            above_mean.share,
            statistics.mean.share[columns],
            statistics.deviation.share[columns],
            when_said.share[columns],
        ],
    }
    if tagger_usual is not None:
        (unsaid, spread_unsaid), (said, spread_said) = tagger_usual[:, :, columns]
        features["tagger"] = [
            own.tagger,
            (own.tagger - said) / (spread_said + 1),
            (own.tagger - unsaid) / (spread_unsaid + 0.1),
            said - unsaid,
            np.nan_to_num(replacement.tagger, nan=-5),
        ]
    return {group: np.stack(figures, axis=1, dtype=np.float32) for group, figures in features.items()}


def _second_opinions(found: Occurrences, pairing: Pairing) -> tuple[np.ndarray, np.ndarray]:
    """For each occurrence, how many other captions its image has, and how many of those use its word."""
    if len(found) == 0:  # scipy answers an empty lookup with a matrix
        return np.zeros(0), np.zeros(0)
    # A repeated row must not vouch for itself.
    is_first = np.zeros(len(pairing))
    is_first[
        np.unique(pairing.image_rows * len(pairing.texts.keys) + pairing.text_rows, return_index=True)[1]
    ] = 1
    image = pairing.image_rows[found.pairs]
    uses = found.said.by_image(pairing.image_rows, len(pairing.images.keys), is_first)
    return np.bincount(pairing.image_rows, is_first)[image] - 1, uses[image, found.columns] - 1
