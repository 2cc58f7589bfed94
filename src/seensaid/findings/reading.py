"""Reading an audit's stored findings: all of them, or a span in each worker."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple, cast

from seensaid.base.errors import InputError
from seensaid.base.storage import AnyPath
from seensaid.data.credentials import masked_caption, masked_name
from seensaid.data.image_files import is_web_address
from seensaid.data.images import missing_decoder
from seensaid.findings.record import Finding

Numbered = Iterator[tuple[int, Finding]]
"""Findings, each with its position in the audit."""


class StoredFindings(NamedTuple):
    """From one position on."""

    path: AnyPath
    """A file of JSON Lines, or a folder of Parquet files."""
    is_parquet: bool
    is_from_0_2: bool
    """Or from an earlier release."""
    position: int = 0
    place: tuple[int, int] = (0, 0)
    """The number of the file that holds that position, and the rows or bytes before it there."""

    def read(self) -> Iterator[Finding]:
        if self.is_parquet:
            from seensaid.findings.parquet import read_parts

            findings = read_parts(self.path, start=self.place)
        else:
            findings = _read_lines(self.path, self.place[1], self.position)
        return map(_with_unchecked_apart, map(_masked, findings)) if self.is_from_0_2 else findings

    def numbered(self, count: int) -> Numbered:
        return enumerate(islice(self.read(), count), self.position)

    def spans(self, pairs: Sequence[int]) -> list[StoredFindings]:
        """Where each span of so many `pairs` starts. Together they must cover the findings."""
        *starts, total = accumulate(pairs, initial=0)
        if self.is_parquet:
            from seensaid.findings.parquet import places_in_parts

            places, count = places_in_parts(self.path, starts)
        else:
            places, count = _places_in_lines(self.path, starts)
        self.require_count(count, total)
        return [self._replace(position=start, place=places[start]) for start in starts]

    def require_count(self, count: int, pairs: int) -> None:
        if count != pairs:
            unit = "rows" if self.is_parquet else "lines"
            raise InputError(
                f"{self.path} has {count:,} {unit} for {pairs:,} audited pairs. Run audit again."
            )


def _places_in_lines(path: AnyPath, positions: Sequence[int]) -> tuple[dict[int, tuple[int, int]], int]:
    """Also how many lines there are."""
    places, offset, count = dict.fromkeys(positions, (0, 0)), 0, 0
    with path.open("rb") as lines:
        for count, line in enumerate(lines, 1):
            offset += len(line)
            if count in places:
                places[count] = 0, offset
    return places, count


def _read_lines(path: AnyPath, offset: int, before: int) -> Iterator[Finding]:
    with path.open("rb") as lines:
        if offset:
            lines.seek(offset)
        for number, line in enumerate(lines, before + 1):
            try:
                finding = json.loads(line)
            except ValueError as error:
                raise InputError(f"{path}, line {number} is not valid JSON. Run audit again.") from error
            if not isinstance(finding, dict) or not finding.keys() >= Finding.__required_keys__:
                raise InputError(f"{path}, line {number} is not a finding. Run audit again.")
            yield cast(Finding, finding)


def _with_unchecked_apart(finding: Finding) -> Finding:
    """Audits up to 0.2 called an image unreadable for want of a decoder, and missing if it was a URL."""
    for issue, is_unchecked in (("unreadable_image", missing_decoder), ("missing_image", is_web_address)):
        if issue in finding["issues"] and is_unchecked(finding["image"]):
            issues = [name for name in finding["issues"] if name != issue]
            return {**finding, "issues": issues, "warnings": ["unchecked_image"]}
    return finding


def _masked(finding: Finding) -> Finding:
    """Audits up to 0.2 stored most URLs whole."""
    finding["id"], finding["image"] = masked_name(finding["id"]), masked_name(finding["image"])
    if original := finding.get("duplicate_of"):
        finding["duplicate_of"] = masked_name(original)
    if (caption := masked_caption(finding["caption"])) != finding["caption"]:
        finding["caption"] = caption
        for word in finding["words"] or ():
            word["text"] = caption[word["start"] : word["end"]]
    return finding
