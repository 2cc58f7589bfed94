"""What the page says about all pairs, whichever of them it shows."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import TypedDict

from seensaid.findings.issues import Issue
from seensaid.findings.record import Finding, flags
from seensaid.findings.rule import reasons_to_drop
from seensaid.reviewing import sample
from seensaid.reviewing.tabs import ALL, Tab, make_tabs

_CUTS = [hundredths / 100 for hundredths in range(101)]


class Assessment(TypedDict):
    """All that the rule for dropping asks of a pair that has no decision."""

    flags: list[str]
    match: float | None


class Outcome(TypedDict):
    """What that rule does with the pairs that have just these flags."""

    flags: list[str]
    dropped: bool
    dropped_at_any_cut: bool
    pairs: int
    under_cut: list[int]
    """How many of them have a `match` under 0, 0.01, ... 1."""


class Totals(TypedDict):
    tabs: dict[str, int]
    strata: dict[str, int]
    outcomes: list[Outcome]


def assessment_of(finding: Finding) -> Assessment:
    return Assessment(flags=flags(finding), match=finding["match"])


class Counts:
    """Pairs by their groups, and by their flags and the number of cuts that they pass."""

    def __init__(self) -> None:
        self._pairs: Counter[tuple[str, ...]] = Counter()
        self._by_flags: Counter[tuple[tuple[str, ...], int]] = Counter()

    def add(self, groups: Iterable[str], finding: Finding) -> None:
        match = finding["match"]
        self._pairs[tuple(groups)] += 1
        self._by_flags[
            tuple(flags(finding)), len(_CUTS) if match is None else bisect_right(_CUTS, match)
        ] += 1

    def merge(self, other: Counts) -> None:
        self._pairs.update(other._pairs)
        self._by_flags.update(other._by_flags)

    def tabs(self, issue_types: Mapping[str, Issue]) -> list[Tab]:
        """Those that have pairs."""
        tabs = make_tabs(issue_types, {name: self._in_any([name]) for name in issue_types})
        return [tab for tab in tabs if tab.name == ALL or self._in_any(tab.groups)]

    def totals(self, issue_types: Mapping[str, Issue]) -> Totals:
        in_tabs = {tab.name: self._in_any(tab.groups) for tab in self.tabs(issue_types)}
        return Totals(
            tabs=in_tabs | {ALL: self._pairs.total()},
            strata={name: self._in_any([name]) for name in sample.STRATA},
            outcomes=[
                self._outcome(each, issue_types) for each in sorted({key for key, _ in self._by_flags})
            ],
        )

    def _outcome(self, raised: tuple[str, ...], issue_types: Mapping[str, Issue]) -> Outcome:
        *under_cut, pairs = accumulate(self._by_flags[raised, passed] for passed in range(len(_CUTS) + 1))
        return Outcome(
            flags=list(raised),
            dropped=bool(reasons_to_drop(raised, None, issue_types)),
            dropped_at_any_cut=bool(reasons_to_drop(raised, None, issue_types, min_match=0)),
            pairs=pairs,
            under_cut=under_cut,
        )

    def _in_any(self, wanted: Iterable[str]) -> int:
        names = set(wanted)
        return sum(count for groups, count in self._pairs.items() if not names.isdisjoint(groups))
