"""The caption scores by name."""

from __future__ import annotations

from collections.abc import Sequence

from seensaid.metrics.bleu import bleu
from seensaid.metrics.cider import cider
from seensaid.metrics.corpus import Corpus
from seensaid.metrics.meteor import meteor
from seensaid.metrics.rouge import rouge_l
from seensaid.metrics.spice import spice
from seensaid.metrics.statistics import Statistics

JAVA_SCORES = {"meteor": meteor, "spice": spice}


def caption_statistics(corpus: Corpus) -> dict[str, Statistics]:
    """The six scores that need no Java."""
    return {**bleu(corpus), "rouge_l": rouge_l(corpus), "cider": cider(corpus)}


def caption_scores(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, float]:
    """Score raw text, one candidate and a list of references for each image. High is good.

    `bleu1` to `bleu4` and `rouge_l` run from 0 to 1, and `cider` from 0 to 10. An empty candidate scores
    zero and counts. An image whose references hold no word is left out.
    """
    statistics = caption_statistics(Corpus.from_text(candidates, references))
    return {name: each.overall() for name, each in statistics.items()}
