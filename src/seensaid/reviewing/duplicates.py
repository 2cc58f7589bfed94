"""Groups of images that show the same picture. The page decides on a group as one unit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import TypedDict

from seensaid.findings.record import Finding
from seensaid.reviewing.counts import Assessment, assessment_of
from seensaid.reviewing.pictures import PairWithImage

COPIES_SHOWN = 9
FIELDS = ("id", "image", "image_hash", "duplicate_of", "match", "issues", "warnings", "width", "height")
"""All that `find_groups` reads of a finding."""


class Member(TypedDict):
    id: str
    copy: int
    """The number of its image within the group. The one that the audit prefers is 0."""
    assessment: Assessment
    size: str
    """Such as "640×480". Empty where the audit has none."""


class Group(TypedDict):
    members: list[Member]
    """Every pair of every copy, in the dataset's order."""
    copies: list[PairWithImage]
    """The first pair of each of the first copies."""


def content_of(finding: Finding) -> str:
    """A table that embeds its images has another name for each row."""
    return finding.get("image_hash") or finding["image"]


def find_groups(
    findings: Iterable[Finding], originals: Collection[str], most_members: float = float("inf")
) -> dict[str, list[Member]]:
    """By the id that `duplicate_of` gives, which is that of the first pair of its image."""
    groups: dict[str, list[Member]] = defaultdict(list)
    copies: dict[str, dict[str, int]] = defaultdict(dict)
    by_content: dict[str, str] = {}
    for finding in findings:
        if finding["id"] in originals:
            by_content[content_of(finding)] = finding["id"]
        named = finding.get("duplicate_of")
        original = by_content.get(content_of(finding)) if named is None else named
        if original is None or original not in originals or len(groups[original]) > most_members:
            continue
        copy = (
            0 if named is None else copies[original].setdefault(finding["image"], len(copies[original]) + 1)
        )
        size = f"{width}×{finding['height']}" if (width := finding.get("width")) else ""
        groups[original].append(
            Member(id=finding["id"], copy=copy, assessment=assessment_of(finding), size=size)
        )
    return {original: members for original, members in groups.items() if len(members) <= most_members}


def shown_ids(members: Iterable[Member]) -> list[str]:
    first: dict[int, str] = {}
    for member in members:
        first.setdefault(member["copy"], member["id"])
    return [first[copy] for copy in sorted(first)[:COPIES_SHOWN]]


def groups_with_images(
    groups: Mapping[str, list[Member]], pairs: Mapping[str, PairWithImage]
) -> dict[str, Group]:
    return {
        original: Group(members=members, copies=[pairs[pair_id] for pair_id in shown_ids(members)])
        for original, members in groups.items()
        if any(member["id"] == original for member in members)
    }
