"""An audit's folder from findings in partitions: workers write and count them, and the counts are merged."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from seensaid.base.files import write_json
from seensaid.base.partitions import Partitions
from seensaid.base.storage import AnyPath
from seensaid.data import ImageFault
from seensaid.data.dataset import Fingerprint
from seensaid.findings.folder import FINDINGS_FOLDER, Audit
from seensaid.findings.parquet import read_parts, read_wanted, write_part
from seensaid.findings.record import Finding
from seensaid.findings.summary import AuditFacts, DatasetOutline, Tally, summarise
from seensaid.reviewing import duplicates
from seensaid.reviewing.report import report_from
from seensaid.reviewing.shortlist import Shortlist
from seensaid.reviewing.writing import replacing


def write_sharded_audit(
    out: AnyPath,
    dataset: DatasetOutline,
    findings: Partitions[Iterator[Finding]],
    facts: AuditFacts,
    state: Mapping[str, bytes],
    read_images: Callable[[Sequence[tuple[int, str]]], Iterable[bytes | ImageFault]],
) -> Audit:
    """As `write_audit`, with findings in Parquet. The dataset's fingerprint is taken from them.

    `read_images` is given each image's shard and name.
    """
    tally, shortlist, workers = Tally(), Shortlist(), findings.workers
    with replacing(out.absolute(), FINDINGS_FOLDER, state) as scratch:
        parts = enumerate(zip(accumulate(findings.sizes, initial=0), findings.loaders, strict=False))
        for counted, listed in workers.map(partial(_written, scratch.findings), parts):
            tally.merge(counted)
            shortlist.merge(listed)
        fingerprint = workers.call(_fingerprint, scratch.findings)
        shortlist.groups, shown = workers.call(_shown, scratch.findings, shortlist)
        ends = np.cumsum(dataset.shard_pairs)
        shard_of = {each["id"]: int(ends.searchsorted(position, side="right")) for position, each in shown}
        summary = summarise(tally, dataset, replace(facts, fingerprint=fingerprint))
        report = report_from(
            summary,
            shortlist,
            (finding for _, finding in shown),
            lambda some: read_images([(shard_of[each["id"]], each["image"]) for each in some]),
            folder=out,
            is_tag_list=dataset.is_tag_list,
        )
        scratch.report.write_bytes(report)
        write_json(scratch.summary, summary)
    return Audit.open(out)


def _written(
    folder: AnyPath, part: tuple[int, tuple[int, Callable[[], Iterator[Finding]]]]
) -> tuple[Tally, Shortlist]:
    tally, shortlist, (number, (start, load)) = Tally(), Shortlist(), part

    def counted() -> Iterator[Finding]:
        for position, finding in enumerate(load(), start):
            tally.add(finding)
            shortlist.add(finding, position)
            yield finding

    write_part(folder, number, counted())
    return tally, shortlist


def _fingerprint(folder: AnyPath) -> str:
    """It is one hash of all pairs in order, so no two workers can share the work."""
    fingerprint = Fingerprint()
    for finding in read_parts(folder, ("id", "image", "caption")):
        fingerprint.add(finding["id"], finding["image"], finding["caption"])
    return fingerprint.hexdigest()


def _shown(
    folder: AnyPath, shortlist: Shortlist
) -> tuple[dict[str, list[duplicates.Member]], list[tuple[int, Finding]]]:
    shortlist.gather_groups(read_parts(folder, duplicates.FIELDS))
    return shortlist.groups, list(read_wanted(folder, shortlist.wanted_ids()))
