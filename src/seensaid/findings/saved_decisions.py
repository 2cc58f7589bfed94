"""Which decisions apply to an audit: those that the user names, or else those saved in its folder."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from seensaid.base.errors import InputError
from seensaid.base.files import Location
from seensaid.base.partitions import Partitions
from seensaid.base.progress import log
from seensaid.base.storage import AnyPath, as_path
from seensaid.findings.decisions import DECISIONS_FILE, Decision, read_review
from seensaid.findings.folder import Audit
from seensaid.findings.planning import in_one_partition
from seensaid.findings.reading import Numbered
from seensaid.findings.selection import Selection

Options = TypeVar("Options", bound=Selection)

NO_DECISIONS = "none"


def decisions_file(audit: Audit, given: Location | None) -> AnyPath | None:
    if given is not None:
        return None if str(given) == NO_DECISIONS else as_path(given)
    saved = audit.folder / DECISIONS_FILE
    return saved if saved.is_file() else None


def reviewed(
    audit: Audit, given: Location | None, options: Options, findings: Partitions[Numbered] | None = None
) -> tuple[Options, dict[str, Decision]]:
    """`options` with the reviewer's cut and names to drop, and the decisions by pair id.

    A cut or a share in `options` replaces the reviewer's cut.
    """
    if (path := decisions_file(audit, given)) is None:
        return options, {}
    audited = audit.summary["dataset"]
    try:
        review = read_review(path, audited["fingerprint"])
    except InputError as error:
        if given is not None:
            raise
        raise InputError(f"{error} To go on without decisions, give --decisions {NO_DECISIONS}.") from None
    decisions = review.decisions
    known = (
        (findings or in_one_partition(audit)).each(
            lambda some: [each["id"] for _, each in some if each["id"] in decisions]
        )
        if decisions
        else ()
    )
    if unknown := set(decisions).difference(*known):
        raise InputError(
            f"{path}: {audited['label']} has no pair {min(unknown)!r}. Correct or remove its decision."
        )
    obeyed = [f"{len(decisions):,} decisions"]
    if review.min_match is not None and options.min_match is None and options.keep_best is None:
        options = replace(options, min_match=review.min_match)
        obeyed.append(f"--min-match {review.min_match}")
    if review.drop:
        options = replace(options, drop=tuple(dict.fromkeys((*options.drop, *review.drop))))
        obeyed.append(f"--drop {','.join(review.drop)}")
    log.info("Obeying %s: %s", path, ", ".join(obeyed))
    return options, decisions
