"""Counts over all findings, and the verdict that they add up to: `summary.json`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypedDict

import numpy as np

from seensaid.data import Dataset
from seensaid.findings.account import AccountTally
from seensaid.findings.issues import ISSUES, Issue
from seensaid.findings.languages import LanguageTally
from seensaid.findings.record import Finding, flags, omissions, wrong_words

VERSION = 1

_BINS = 20
_WORDS_LISTED = 30
_WORDS_COUNTED = 100_000


class DatasetSource(TypedDict):
    """How to read the dataset again, from any folder."""

    path: str | list[str] | None
    """None for data in memory."""
    images: str | None
    split: str | None
    image_column: str | None
    caption_column: str | None
    encoding: str | None
    config: str | None
    working_folder: str
    """Image names may be relative to it."""


@dataclass(frozen=True, kw_only=True)
class DatasetOutline:
    label: str
    format: str
    is_tag_list: bool
    shard_pairs: list[int]
    """How many of the audited pairs each of its files holds."""
    not_audited: int
    """The rows and answers that make no pair."""

    @classmethod
    def of(cls, dataset: Dataset) -> DatasetOutline:
        pairs = np.bincount(dataset.places[:, 0], minlength=len(dataset.layout.sources)).tolist()
        return cls(
            label=dataset.label,
            format=dataset.format,
            is_tag_list=dataset.is_tag_list,
            shard_pairs=pairs,
            not_audited=dataset.not_audited,
        )


@dataclass(frozen=True, kw_only=True)
class AuditFacts:
    """What the findings alone do not tell."""

    noisy_share: float | None
    """The estimated share of pairs whose caption belongs to another image; None if none was scored."""
    noisy_share_interval: tuple[float, float] | None
    """Its 95% interval, when a sample was audited."""
    total_pairs: int
    """Of the whole dataset, even when a sample was audited."""
    fingerprint: str
    """Of the whole dataset."""
    settings: dict[str, Any]
    notes: tuple[str, ...]
    """Plain sentences on how the scores were got."""
    issue_types: Sequence[Issue] = ISSUES
    not_checked: Sequence[str] = ()
    source: DatasetSource | None = None


class Tally:
    """Counts findings as they pass, in bounded memory."""

    def __init__(self) -> None:
        self.pairs = 0
        self.with_issues = 0
        self.with_unsaid = 0
        self.flags: Counter[str] = Counter()
        self.histogram = [0] * _BINS
        self.wrong: Counter[str] = Counter()
        self.unsaid: Counter[str] = Counter()
        self.languages = LanguageTally()
        self.account = AccountTally()

    def add(self, finding: Finding) -> None:
        self.pairs += 1
        self.with_issues += bool(finding["issues"])
        self.flags.update(flags(finding))
        self.languages.add(finding)
        self.account.add(finding)
        if finding["match"] is not None:
            self.histogram[min(int(finding["match"] * _BINS), _BINS - 1)] += 1
        if wrong := wrong_words(finding):
            _count(self.wrong, {word["text"].lower() for word in wrong})
        if unsaid := omissions(finding):
            self.with_unsaid += 1
            _count(self.unsaid, {item["word"].lower() for item in unsaid})

    def merge(self, other: Tally) -> None:
        """Take in the counts of another part of the dataset."""
        self.pairs += other.pairs
        self.with_issues += other.with_issues
        self.with_unsaid += other.with_unsaid
        self.flags.update(other.flags)
        self.histogram = [own + more for own, more in zip(self.histogram, other.histogram, strict=True)]
        _count(self.wrong, other.wrong)
        _count(self.unsaid, other.unsaid)
        self.languages.merge(other.languages)
        self.account.merge(other.account)


def summarise(tally: Tally, dataset: DatasetOutline, facts: AuditFacts) -> dict[str, Any]:
    return {
        "version": VERSION,
        "verdict": f"{_estimate(tally, facts)} {_flagged(tally, facts)}",
        "dataset": {
            "label": dataset.label,
            "format": dataset.format,
            "fingerprint": facts.fingerprint,
            "pairs": facts.total_pairs,
            "source": facts.source,
            "is_tag_list": dataset.is_tag_list,
            "shard_pairs": dataset.shard_pairs,
        },
        "pairs": tally.pairs,
        "account": tally.account.account(facts.issue_types, facts.total_pairs, dataset.not_audited),
        "noisy_share": facts.noisy_share,
        "noisy_share_interval": facts.noisy_share_interval,
        "issues": {each.name: tally.flags[each.name] for each in facts.issue_types if not each.is_warning},
        "warnings": {each.name: tally.flags[each.name] for each in facts.issue_types if each.is_warning},
        "not_checked": facts.not_checked,
        "pairs_with_issues": tally.with_issues,
        "pairs_with_unsaid": tally.with_unsaid,
        "wrong_words": _most_common(tally.wrong),
        "unsaid_words": _most_common(tally.unsaid),
        "match_histogram": tally.histogram,
        "languages": tally.languages.counts(),
        "notes": (*facts.notes, *tally.languages.notes()),
        "settings": facts.settings,
        "issue_types": [asdict(each) for each in facts.issue_types],
    }


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    """The 95% interval of a share that was measured on `count` random pairs."""
    pull = 1.96**2 / count
    reach = (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    return max(0.0, (share + pull / 2 - reach) / (1 + pull)), min(
        1.0, (share + pull / 2 + reach) / (1 + pull)
    )


def percent(share: float) -> str:
    """Never rounds some to none, or nearly all to all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def _count(counts: Counter[str], words: set[str] | Counter[str]) -> None:
    counts.update(words)
    if len(counts) > _WORDS_COUNTED:  # a crawl's vocabulary has no end, and only its head is listed
        for word, _ in counts.most_common()[_WORDS_COUNTED // 2 :]:
            del counts[word]


def _most_common(counts: Counter[str]) -> list[dict[str, Any]]:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return [{"word": word, "pairs": pairs} for word, pairs in ranked[:_WORDS_LISTED]]


def _estimate(tally: Tally, facts: AuditFacts) -> str:
    if not tally.account.captions:
        return "There are no captions, so only the pictures were checked."
    if facts.noisy_share is None or not any(tally.histogram):
        return "No pair could be scored."
    text = f"An estimated {percent(facts.noisy_share)} of the captions do not match their image"
    if facts.noisy_share < 0.001:
        text = "Next to none of the captions seem to belong to another image"
    if facts.noisy_share_interval:
        text += f" (95% interval: {' to '.join(map(percent, facts.noisy_share_interval))})"
    if tally.pairs < facts.total_pairs:
        text += f", judging by a sample of {tally.pairs:,} of the {facts.total_pairs:,} pairs"
    elif (judged := sum(tally.histogram)) < 0.9 * tally.pairs:
        text += f", among the {judged:,} of {tally.pairs:,} pairs that could be judged"
    return text + "."


def _flagged(tally: Tally, facts: AuditFacts) -> str:
    found = [each for each in facts.issue_types if tally.flags[each.name] and not each.is_warning]
    counts = [f"{tally.flags[each.name]:,} {each.text}" for each in found]
    flagged = f"Pairs flagged: {tally.with_issues:,} of {tally.pairs:,}"
    return f"{flagged} ({', '.join(counts)})." if counts else f"{flagged}."
