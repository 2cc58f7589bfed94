"""What an audit leaves for people: its findings, summary and report, and a reviewer's decisions."""

from seensaid.review.audit import Audit
from seensaid.review.findings import MISMATCH_BELOW, WRONG_WORD_BELOW, Finding, Unsaid, WordFinding
from seensaid.review.summary import AuditFacts
from seensaid.review.writing import write_audit

__all__ = [
    "MISMATCH_BELOW",
    "WRONG_WORD_BELOW",
    "Audit",
    "AuditFacts",
    "Finding",
    "Unsaid",
    "WordFinding",
    "write_audit",
]
