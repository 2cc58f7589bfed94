"""What `clean` does to one pair. It depends on that pair's finding and on values computed beforehand."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from seensaid.cleaning.changes import Change
from seensaid.cleaning.cuts import has_words, without_false_sentences, without_false_tags
from seensaid.cleaning.edits import holds_tags, with_words_added, with_words_fixed, words_to_add
from seensaid.cleaning.options import MIN_SEEN, CleanOptions
from seensaid.findings.actions import reasons_to_drop
from seensaid.findings.decisions import Decision
from seensaid.findings.issues import DUPLICATE, Issue
from seensaid.findings.record import MISMATCH_BELOW, Finding, flags, wrong_words


class Rank(NamedTuple):
    """Higher is better."""

    match: float
    similarity: float
    tie_break: float
    """A hash of the id, so that the share is exact and favours no part of the dataset."""

    @classmethod
    def of(cls, finding: Finding) -> Rank:
        match, similarity = finding["match"], finding["similarity"]
        return cls(
            MISMATCH_BELOW if match is None else match,
            float("-inf") if similarity is None else similarity,
            zlib.crc32(finding["id"].encode(errors="replace")),
        )


@dataclass(frozen=True, kw_only=True)
class Rules:
    issue_types: Mapping[str, Issue]
    is_tag_list: bool
    options: CleanOptions = field(default_factory=CleanOptions)
    decisions: Mapping[str, Decision] = field(default_factory=dict)
    stand_ins: frozenset[str] = frozenset()
    """Ids of duplicates that stay, because the copy that they name is dropped."""
    lowest_rank: Rank | None = None
    """Of the pairs that `keep_best` keeps."""
    joiner: str = " "
    """What most of the dataset's tags have between their words."""

    def change(self, finding: Finding) -> Change | None:
        """None if the pair stays as it is. A reviewer's decision is the last word on its pair."""
        old, new = finding["caption"], None
        if decision := self.decisions.get(finding["id"]):
            new, reasons = _decided(decision, old)
        elif not (reasons := self._reasons_to_drop(finding)):
            new, reasons = self._repaired(finding)
        if new == old:
            return None
        action: Literal["drop", "edit"] = "drop" if new is None else "edit"
        return Change(finding["id"], finding["image"], action, ",".join(reasons), old, new)

    def _reasons_to_drop(self, finding: Finding) -> list[str]:
        options, raised = self.options, flags(finding)
        if finding["id"] in self.stand_ins:
            raised = [name for name in raised if name != DUPLICATE]
        min_match = 0 if options.min_match is None and options.keep_best else options.min_match
        reasons = reasons_to_drop(raised, finding["match"], self.issue_types, min_match)
        reasons += [name for name in raised if name in options.drop and name not in reasons]
        if not reasons and self.lowest_rank and Rank.of(finding) < self.lowest_rank:
            return ["low_rank"]
        return reasons

    def _repaired(self, finding: Finding) -> tuple[str | None, list[str]]:
        """The new caption, or None if no word of it would be left."""
        options, reasons = self.options, []
        if not options.edits_captions:
            return finding["caption"], []
        is_tags = holds_tags(finding["caption"], self.is_tag_list)
        rest = finding
        if options.drop_sentences and not is_tags:
            cut = without_false_sentences(finding)
            if cut is not finding and has_words(cut["caption"]):
                rest, reasons = cut, ["false_sentence"]
            elif cut is not finding and not (options.fix_words and _can_be_fixed(finding)):
                return None, ["false_sentence"]
        caption = rest["caption"]
        if options.fix_words:
            caption = with_words_fixed(without_false_tags(rest) if is_tags else rest, is_tags)
            if caption != rest["caption"]:
                reasons.append("wrong_word")
                if not has_words(caption):
                    return None, reasons
        min_seen = MIN_SEEN if options.min_seen is None else options.min_seen
        if options.append_unsaid and (words := words_to_add(finding, min_seen, is_tags, self.joiner)):
            return with_words_added(caption, words, is_tags), [*reasons, "unsaid"]
        return caption, reasons


def _decided(decision: Decision, old: str) -> tuple[str | None, list[str]]:
    if not decision.keep:
        return None, ["decision"]
    if decision.caption is None or decision.caption == old:
        return old, []
    return (
        (decision.caption, ["decision"])
        if decision.caption.strip()
        else (None, ["decision", "empty_caption"])
    )


def _can_be_fixed(finding: Finding) -> bool:
    wrong = wrong_words(finding)
    return bool(wrong) and all(word["instead"] for word in wrong)
