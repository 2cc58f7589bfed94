"""Which pairs are dropped when nobody has decided otherwise. `clean`, the report and `filter` must agree."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from seensaid.findings.issues import MISMATCHED, Issue


def reasons_to_drop(
    flags: Iterable[str],
    match: float | None,
    issue_types: Mapping[str, Issue],
    min_match: float | None = None,
) -> list[str]:
    """Empty for a pair that is kept. `flags` are its issues and warnings; `min_match` replaces the cut."""
    reasons = [name for name in flags if name in issue_types and issue_types[name].action == "drop"]
    if min_match is None:
        return reasons
    reasons = [name for name in reasons if name != MISMATCHED]
    return ["low_match", *reasons] if match is not None and match < min_match else reasons
