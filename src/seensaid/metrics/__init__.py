"""Scores for captions and for tags: text or arrays in, numbers out."""

from seensaid.metrics.captions import caption_scores
from seensaid.metrics.ranking import HumanAgreement, average_precision, human_agreement
from seensaid.metrics.tokenizer import tokenize

__all__ = ["HumanAgreement", "average_precision", "caption_scores", "human_agreement", "tokenize"]
