"""An audit's account: what was read, found and left unchecked, in counts that add up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from seensaid.findings.issues import Issue, issue_types
from seensaid.findings.record import Finding, flags
from seensaid.findings.rule import reasons_to_drop


class Unchecked(TypedDict):
    match: int
    """Pairs whose `match` is null."""
    faithfulness: int
    """Captions whose `faithfulness` is null."""
    claims: int
    """Claims whose `reliability` is null."""
    images: int
    """Pairs with the warning `unchecked_image`."""


class Account(TypedDict):
    """`read` is the sum of the next three, and `audited` of the three after it."""

    read: int
    no_pair: int
    outside_sample: int
    audited: int
    flagged: int
    only_warned: int
    unflagged: int
    dropped: dict[str, int]
    """By `clean` with no flags and no decisions. A pair counts once, under its first reason."""
    captions: int
    claims: int
    unchecked: Unchecked


class AccountTally:
    def __init__(self) -> None:
        self._by_flags: Counter[tuple[str, ...]] = Counter()
        self._flagged = self._claims = self.captions = 0
        self._unchecked = Unchecked(match=0, faithfulness=0, claims=0, images=0)

    def add(self, finding: Finding) -> None:
        has_caption, claims = bool(finding["caption"].strip()), finding.get("claims") or ()
        self._by_flags[tuple(flags(finding))] += 1
        self._flagged += bool(finding["issues"])
        self.captions += has_caption
        self._claims += len(claims)
        self._unchecked["match"] += finding["match"] is None
        self._unchecked["faithfulness"] += has_caption and finding.get("faithfulness") is None
        self._unchecked["claims"] += sum(claim["reliability"] is None for claim in claims)
        self._unchecked["images"] += "unchecked_image" in flags(finding)

    def merge(self, other: AccountTally) -> None:
        self._by_flags.update(other._by_flags)
        self._flagged += other._flagged
        self.captions += other.captions
        self._claims += other._claims
        for name in ("match", "faithfulness", "claims", "images"):
            self._unchecked[name] += other._unchecked[name]

    def account(self, issues: Sequence[Issue], pairs: int, no_pair: int) -> Account:
        """`pairs` are those of the whole dataset."""
        audited, types = self._by_flags.total(), {each.name: each for each in issues}
        dropped: Counter[str] = Counter()
        for raised, count in self._by_flags.items():
            if reasons := reasons_to_drop(raised, None, types):
                dropped[reasons[0]] += count
        return Account(
            read=pairs + no_pair,
            no_pair=no_pair,
            outside_sample=pairs - audited,
            audited=audited,
            flagged=self._flagged,
            only_warned=audited - self._flagged - self._by_flags[()],
            unflagged=self._by_flags[()],
            dropped=dict(dropped.most_common()),
            captions=self.captions,
            claims=self._claims,
            unchecked=self._unchecked,
        )


def account_lines(summary: Mapping[str, Any]) -> list[str]:
    """Plain sentences for the terminal, a notebook and the report."""
    issues, warnings = _listed(summary["issues"]), _listed(summary.get("warnings", {}))
    if "account" not in summary:  # Audits up to 0.2 counted no more than this.
        return [
            f"Audited: {summary['pairs']:,} of {summary['dataset']['pairs']:,} pairs.",
            f"Flagged: {summary['pairs_with_issues']:,}{issues}.",
            *([f"Warnings{warnings}."] if warnings else []),
        ]
    account: Account = summary["account"]
    if (beyond := sum(summary["issues"].values()) - account["flagged"]) > 0:
        issues = f"{issues.removesuffix(')')}; {beyond:,} of these on a pair that has another)"
    return [
        _read(account),
        f"Flagged: {account['flagged']:,}{issues}. Only warned of: {account['only_warned']:,}. "
        f"Neither: {account['unflagged']:,}.",
        *([f"Warnings: {warnings.strip(' ()')}."] if warnings else []),
        _cleaned(account, summary),
        *_unchecked(account, summary),
    ]


def _listed(counts: Mapping[str, int]) -> str:
    found = [f"{count:,} {name}" for name, count in counts.items() if count]
    return f" ({', '.join(found)})" if found else ""


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _read(account: Account) -> str:
    left_out = {
        "outside the sample": account["outside_sample"],
        "with no image, or no description of one": account["no_pair"],
    }
    unit = "pair" if account["captions"] else "picture"
    return (
        f"Read: {account['read']:,}. Audited: {_counted(account['audited'], unit)}. "
        f"Not audited: {account['read'] - account['audited']:,}{_listed(left_out)}."
    )


def _cleaned(account: Account, summary: Mapping[str, Any]) -> str:
    dropped, types = sum(account["dropped"].values()), issue_types(summary)
    whose = " of the sample" if account["outside_sample"] else ""
    reasons, rest = _listed(account["dropped"]), account["audited"] - dropped
    line = f"clean would drop {dropped:,}{whose}{reasons} and keep {rest:,}."
    kept = [name for name, count in summary["warnings"].items() if count and types[name].action == "keep"]
    example = [name for name in kept if name != "unchecked_image"]
    return f"{line} To drop by a warning too, name it: --drop {example[0]}." if example else line


def _unchecked(account: Account, summary: Mapping[str, Any]) -> list[str]:
    counts = account["unchecked"]
    parts = {
        f"the image of {_counted(counts['images'], 'pair')}": counts["images"],
        f"{_counted(counts['match'], 'pair')} for a mismatch": account["captions"] and counts["match"],
        f"{_counted(counts['faithfulness'], 'caption')} for false claims": counts["faithfulness"],
        f"{counts['claims']:,} of {account['claims']:,} claims": counts["claims"],
        "captions, since there are none": not account["captions"],
    }
    unchecked = [text for text, count in parts.items() if count]
    not_sought = [name for name in summary["not_checked"] if name != "split_leak"]
    return [
        *([f"Not checked: {'; '.join(unchecked)}."] if unchecked else []),
        *([f"Not looked for: {', '.join(not_sought)}."] if not_sought else []),
    ]
