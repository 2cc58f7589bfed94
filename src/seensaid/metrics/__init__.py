"""Scores for captions and for tags: text or arrays in, numbers out."""

from seensaid.metrics.candidates import read_candidates
from seensaid.metrics.captions import JAVA_SCORES, caption_scores, caption_statistics
from seensaid.metrics.corpus import Corpus
from seensaid.metrics.java import NotComputedError
from seensaid.metrics.ranking import HumanAgreement, average_precision, human_agreement
from seensaid.metrics.significance import compare, interval
from seensaid.metrics.statistics import Statistics
from seensaid.metrics.tokenizer import tokenize

__all__ = [
    "JAVA_SCORES",
    "Corpus",
    "HumanAgreement",
    "NotComputedError",
    "Statistics",
    "average_precision",
    "caption_scores",
    "caption_statistics",
    "compare",
    "human_agreement",
    "interval",
    "read_candidates",
    "tokenize",
]
