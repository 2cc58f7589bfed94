"""The step after scoring: the checks that compare pairs with each other, one partition at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from seensaid.auditing.check import Check
from seensaid.auditing.pipeline import Pipeline, checked
from seensaid.auditing.registry import all_issues
from seensaid.auditing.results import Collected, fill, rows_among
from seensaid.base.partitions import POSITION, Partitions, Table, objects, partition_count
from seensaid.findings.issues import Issue
from seensaid.findings.record import FAULTS, Finding

_ID = "$id"


@dataclass(frozen=True, kw_only=True)
class Result:
    pipeline: Pipeline
    findings: Partitions[Iterator[Finding]]
    """In the partitions that were scored."""
    checked: int
    """How many pairs have a readable image and, unless the dataset has no captions, a caption."""
    scored: int
    """How many pairs have a `match`."""
    noisy_share: float | None
    not_checked: list[str]
    """The issues that no check looked for."""


class _Counts(NamedTuple):
    pairs: int
    usable: int
    judged: int
    scored: int
    sum_of_matches: float


def finish(pipeline: Pipeline, scored: Partitions[Collected]) -> Result:
    """Run each check's `reduce`. `scored` holds the dataset's pairs in order."""
    counts, splits = zip(*scored.each(_counted), strict=True)
    total, captioned_splits = _Counts(*map(sum, zip(*counts, strict=True))), sorted(set().union(*splits))
    sizes, count, issues = [each.pairs for each in counts], partition_count(total.pairs), all_issues()
    reduced: list[tuple[bool, Partitions[Table]]] = []
    looked_for = {*FAULTS, *pipeline.columns}
    for check, state in pipeline.fitted:
        if check.gathers:
            pairs = scored.mapped(partial(_gathered, check))
            if count > 1:
                pairs = check.partition(pairs, count)
            found = pairs.mapped(partial(_reduced, check, state)).in_order(sizes)
            looked_for |= found.columns
            reduced.append((check.reads_captions, found))
    loaders = [
        partial(
            _completed, load, [(kind, each.loaders[n]) for kind, each in reduced], captioned_splits, issues
        )
        for n, load in enumerate(scored.loaders)
    ]
    return Result(
        pipeline=pipeline,
        findings=Partitions(loaders, scored.workers, sizes),
        checked=total.judged if captioned_splits else total.usable,
        scored=total.scored,
        noisy_share=1 - total.sum_of_matches / total.scored if total.scored else None,
        not_checked=[each.name for each in issues if each.name not in looked_for],
    )


def _counted(collected: Collected) -> tuple[_Counts, set[int]]:
    """Also the splits that have captions."""
    pairs, gathered = collected.pairs, collected.gathered
    match = gathered["match"][pairs["judged"][pairs["usable"]]] if "match" in gathered else np.zeros(0)
    match = match[~np.isnan(match)]
    usable, judged = (int(pairs[name].sum()) for name in ("usable", "judged"))
    counts = _Counts(len(pairs), usable, judged, len(match), float(match.sum(dtype=np.float64)))
    return counts, set(np.unique(pairs["split_rank"][pairs["captioned"]]).tolist())


def _gathered(check: Check[Any], collected: Collected) -> Table:
    usable = np.flatnonzero(collected.pairs["usable"])
    is_judged = collected.pairs["judged"][usable]
    chosen = is_judged if check.reads_captions and not is_judged.all() else slice(None)
    own = {name: collected.gathered[name][chosen] for name in check.gathers if name in collected.gathered}
    ids = objects(collected.ids.take(usable[chosen]).to_pylist())
    return own | {POSITION: collected.start + usable[chosen], _ID: ids}


def _reduced(check: Check[Any], state: Any, pairs: Table) -> Table:
    if not len(ids := pairs[_ID]):
        return pairs
    hidden = {_ID, POSITION} - set(check.gathers)
    own = {name: column for name, column in pairs.items() if name not in hidden}
    columns = checked(check, check.reduce(state, own, ids.tolist()), len(ids))
    arrays = {name: each if isinstance(each, np.ndarray) else objects(each) for name, each in columns.items()}
    return arrays | {POSITION: pairs[POSITION]}


def _completed(
    load: Callable[[], Collected],
    reduced: Sequence[tuple[bool, Callable[[], Table]]],
    captioned_splits: Sequence[int],
    issues: Sequence[Issue],
) -> Iterator[Finding]:
    findings, pairs, _, ids, _ = load()
    of_pictures: dict[str, np.ndarray] = {}
    of_captions: dict[str, np.ndarray] = {}
    for reads_captions, load_columns in reduced:
        (of_captions if reads_captions else of_pictures).update(load_columns())
    found = (of_pictures, rows_among(pairs["usable"])), (of_captions, rows_among(pairs["judged"]))
    # Where a whole split has no captions, it is a set of pictures, and none of them lacks one.
    is_picture = ~np.isin(pairs["split_rank"], captioned_splits)
    for position, (finding, pair_id) in enumerate(zip(findings, ids, strict=True)):
        finding["id"] = pair_id.as_py()  # A shard alone does not know whether positions serve as ids.
        for columns, rows in found:
            if columns and rows[position] >= 0:
                fill(finding, columns, rows[position], issues)
        if is_picture[position]:
            finding["issues"] = [name for name in finding["issues"] if name != "empty_caption"]
        yield finding
