"""What an audit leaves for people: its findings, summary and report, and a reviewer's decisions."""

from seensaid.review.audit import AUDIT_FILES, Audit
from seensaid.review.changes import Change, Rules, write_changes
from seensaid.review.decisions import Decision, read_decisions
from seensaid.review.findings import MISMATCH_BELOW, WRONG_WORD_BELOW, Finding, Unsaid, WordFinding
from seensaid.review.summary import AuditFacts
from seensaid.review.writing import write_audit

__all__ = [
    "AUDIT_FILES",
    "MISMATCH_BELOW",
    "WRONG_WORD_BELOW",
    "Audit",
    "AuditFacts",
    "Change",
    "Decision",
    "Finding",
    "Rules",
    "Unsaid",
    "WordFinding",
    "read_decisions",
    "write_audit",
    "write_changes",
]
