"""The figures that a word is judged by, in groups that are each either there or missing."""

from __future__ import annotations

import numpy as np

from seensaid.auditing.margins import Pairing
from seensaid.auditing.occurrences import Occurrences
from seensaid.auditing.sight import TaggerView
from seensaid.auditing.survey import Survey

GROUPS = {"data": 8, "whole": 7, "cells": 7, "tagger": 5, "rewrites": 3}
"""How many figures each group has. `data` comes from the dataset alone, and is always there."""

Clues = dict[str, np.ndarray]
"""[occurrences, figures] for each group that was computed. A row with a NaN counts as missing."""


def gather_clues(
    found: Occurrences, survey: Survey, pairing: Pairing, cosines: np.ndarray, tagger: TaggerView | None
) -> Clues:
    """`cosines` are per pair, in logits."""
    columns, image = found.columns, pairing.images[found.pairs]
    own, rival, best = survey.own, survey.of_rival, survey.best
    above_mean, when_said = survey.standardised(own, columns), survey.when_said
    other_captions, echoes = _second_opinions(found, pairing)
    clues = {
        "data": [
            above_mean.context,
            survey.standardised(rival, survey.rivals).context,
            when_said.context[columns],
            own.context,
            np.log1p(survey.images_said[columns]),
            found.terms.is_noun[columns],
            found.before_noun,
            np.where(echoes > 0, 1, -other_captions / (other_captions + 2)),
        ],
        "whole": [
            own.whole,
            own.whole - best.whole[image],
            own.whole - rival.whole,
            above_mean.whole,
            survey.deviation.whole[columns],
            when_said.whole[columns],
            cosines[found.pairs],
        ],
        "cells": [
            own.cell,
            own.share,
            rival.share,
            above_mean.share,
            survey.mean.share[columns],
            survey.deviation.share[columns],
            when_said.share[columns],
        ],
    }
    if tagger:
        (unsaid, spread_unsaid), (said, spread_said) = tagger.usual[:, :, columns]
        clues["tagger"] = [
            own.tagger,
            (own.tagger - said) / (spread_said + 1),
            (own.tagger - unsaid) / (spread_unsaid + 0.1),
            said - unsaid,
            np.nan_to_num(rival.tagger, nan=-5),
        ]
    return {group: np.stack(figures, axis=1, dtype=np.float32) for group, figures in clues.items()}


def _second_opinions(found: Occurrences, pairing: Pairing) -> tuple[np.ndarray, np.ndarray]:
    """For each occurrence, how many other captions its image has, and how many of those use its word."""
    if len(found) == 0:  # scipy answers an empty lookup with a matrix
        return np.zeros(0), np.zeros(0)
    # A repeated row must not vouch for itself.
    is_first = np.zeros(len(pairing))
    is_first[np.unique(pairing.images * len(pairing.text_vectors) + pairing.texts, return_index=True)[1]] = 1
    image = pairing.images[found.pairs]
    uses = found.said.by_image(pairing.images, len(pairing.image_vectors), is_first)
    return np.bincount(pairing.images, is_first)[image] - 1, uses[image, found.columns] - 1
