"""Which of any number of pairs are worth a reviewer's time."""

from __future__ import annotations

import heapq
from collections import Counter
from itertools import chain, zip_longest
from typing import NamedTuple

from seensaid.findings.record import FAULTS, MISMATCH_BELOW, Finding, omissions, wrong_words

MAX_PAIRS = 1200
GROUPS = ("mismatched", "wrong_word", "faulty", "borderline", "unsaid", "unflagged")

_BORDER_WIDTH = 0.2


class Place(NamedTuple):
    position: int
    """In the dataset."""
    offset: int
    """Of its line in the findings file. Long captions' findings are too big to hold by the thousand."""


class Shortlist:
    """The most urgent pairs of each group, in bounded memory."""

    def __init__(self) -> None:
        self.totals: Counter[str] = Counter()
        self._heaps: dict[str, list[tuple[tuple[float, ...], Place]]] = {group: [] for group in GROUPS}

    def add(self, finding: Finding, position: int, offset: int) -> None:
        for group, urgency in urgencies(finding).items():
            self.totals[group] += 1
            heap = self._heaps[group]
            push = heapq.heappush if len(heap) < MAX_PAIRS else heapq.heappushpop
            push(heap, ((*urgency, -position), Place(position, offset)))

    def chosen(self) -> list[Place]:
        """The groups take turns, so that the list is fair to each wherever it is cut."""
        ranked = ([place for _, place in sorted(heap, reverse=True)] for heap in self._heaps.values())
        return list(dict.fromkeys(filter(None, chain(*zip_longest(*ranked)))))[:MAX_PAIRS]


def urgencies(finding: Finding) -> dict[str, tuple[float, ...]]:
    """The groups that a pair is in, in the order of `GROUPS`. Within a group, the greatest comes first."""
    issues, match = finding["issues"], finding["match"]
    misfit = (-(match or 0), -(finding["similarity"] or 0))
    groups: dict[str, tuple[float, ...]] = {}
    if "mismatched" in issues:
        groups["mismatched"] = misfit
    if wrong := wrong_words(finding):
        groups["wrong_word"] = (-min(word["reliability"] or 0 for word in wrong),)
    if any(issue in FAULTS for issue in issues):
        groups["faulty"] = ()
    if match is not None and (distance := abs(match - MISMATCH_BELOW)) <= _BORDER_WIDTH:
        groups["borderline"] = (-distance,)
    if unsaid := omissions(finding):
        groups["unsaid"] = (max(item["seen"] for item in unsaid),)
    if not issues:
        groups["unflagged"] = misfit
    return groups
