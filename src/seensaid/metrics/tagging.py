"""A tagger's figures: against the words of the captions, and against the objects that are really there."""

from __future__ import annotations

from typing import cast

import numpy as np

from seensaid.metrics.ranking import average_precision, human_agreement
from seensaid.metrics.results import PresenceFigures, WordFigures

# With fewer images than this, an average precision is too noisy to count.
_LEAST_UNSAID = 3


def word_figures(
    logits: dict[str, np.ndarray], counts: np.ndarray, captions: np.ndarray, groups: dict[str, np.ndarray]
) -> dict[str, WordFigures]:
    """For each group of words, the mAP and the precision at human recall of each kind of `logits`.

    `counts` [images, words] is how many of an image's `captions` [images] use a word. Human recall needs the
    same number of captions for every image, so it uses the images that have the commonest number.
    """
    usual = int(np.bincount(captions).argmax())
    alike = captions == usual
    per_word = {}
    for kind, scores in logits.items():
        per_word[f"{kind}_map"] = average_precision(scores, counts > 0)
        per_word[f"{kind}_phr"] = np.full(counts.shape[1], np.nan)
        if usual > 1:
            agreement = human_agreement(scores[alike], counts[alike], usual)
            per_word[f"{kind}_phr"] = agreement.precision_at_human_recall
    return {
        group: cast(
            WordFigures,
            {"words": int(used.sum())} | {name: _mean(each[used]) for name, each in per_word.items()},
        )
        for group, words in groups.items()
        if (used := words & counts.any(0)).any()
    }


def presence_figures(seen: np.ndarray, present: np.ndarray, named: np.ndarray) -> PresenceFigures:
    """All are [images, classes]: logits, the truth, and whether a caption names the class."""
    claimed = seen > 0
    unsaid = [
        average_precision(scores[quiet, None], truth[quiet, None])[0]
        for scores, truth, quiet in zip(seen.T, present.T, ~named.T, strict=True)
        if truth[quiet].sum() >= _LEAST_UNSAID
    ]
    return {
        "presence_map": _mean(average_precision(seen, present)),
        "unsaid_map": _mean(np.array(unsaid)),
        "presence_recall": _mean((claimed & present).sum(0) / present.sum(0)),
        "presence_precision": _mean(present[claimed]),
    }


def _mean(values: np.ndarray) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None
