"""`clean` on Ray: a task for each shard decides on its pairs, compares it with the audit, and rewrites it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from seensaid.base.errors import InputError
from seensaid.base.files import Location, publish, read_json, record_output, remove, work_folder, write_json
from seensaid.base.hub import one_commit
from seensaid.base.partitions import NOT_SHARED, Partitions, Table, Workers, shard_runs
from seensaid.base.progress import log, progress
from seensaid.base.storage import AnyPath, as_path
from seensaid.cleaning.changes import Change, count_changes
from seensaid.cleaning.inputs import findings_on
from seensaid.cleaning.options import CleanOptions
from seensaid.cleaning.outputs import Outputs, write_ids
from seensaid.cleaning.planning import plan_rules
from seensaid.cleaning.rules import Rules
from seensaid.cleaning.run import Cleaning
from seensaid.data import refuse_overwriting
from seensaid.data.shards import Shard, Shards
from seensaid.findings.decisions import Decision
from seensaid.findings.folder import AUDIT_FILES, Audit
from seensaid.findings.planning import with_stand_ins
from seensaid.findings.reading import StoredFindings
from seensaid.findings.saved_decisions import decisions_file, reviewed


class _Task(NamedTuple):
    shard: Shard
    pairs: int
    findings: StoredFindings
    stand_ins: Callable[[], Table]
    record: AnyPath
    """Lists the changes that were made, and marks the shard as finished."""
    is_finished: bool

    @property
    def name(self) -> str:
        return self.shard.name


def clean_on_ray(
    workers: Workers,
    shards: Shards,
    audit: Audit,
    decisions: Location | None,
    options: CleanOptions,
    outputs: Outputs,
) -> Cleaning:
    assert outputs.out is not None
    out, audited = as_path(outputs.out), audit.summary["dataset"]
    shard_pairs = audited["shard_pairs"]
    if len(shard_pairs) != len(shards.shards) or audit.summary["pairs"] < audited["pairs"]:
        raise InputError(
            f"{audit.folder} is not an audit of all {len(shards.shards):,} shards of {shards.label}. "
            "Give the same --split as to audit, or audit it again without --sample."
        )
    stored = audit.stored._replace(path=audit.stored.path.absolute())
    spans, runs = workers.call(stored.spans, shard_pairs), shard_runs(shard_pairs)
    pairs = [sum(shard_pairs[run.start : run.stop]) for run in runs]
    loaders = [partial(spans[run.start].numbered, count) for run, count in zip(runs, pairs, strict=True)]
    options, decided = reviewed(audit, decisions, options, Partitions(loaders, workers))
    file = decisions_file(audit, decisions)
    outputs.check_shards(shards, [audit.folder / name for name in AUDIT_FILES] + ([file] if file else []))

    # Both lie beside `out`, so that relative paths in the copy still hold once it is renamed.
    final = [as_path(path).absolute() for path in (outputs.out, outputs.changes) if path is not None]
    identity = [audit.summary, options, sorted(decided.items()), final, outputs.ids_only, shards.versions()]
    copy, work, shuffled = (work_folder(out, kind, identity) for kind in ("copy", "records", "shuffled"))
    findings = Partitions(loaders, replace(workers, folder=shuffled), pairs)
    records = [work / f"{number}.json" for number in range(len(shards.shards))]
    if finished := _finished(records) if outputs.ids_only or copy.is_dir() else set():
        log.info("Skipping %d of %d shards, which are finished", len(finished), len(records))
    counts = Counter[tuple[str, str]]()
    try:
        plan = plan_rules(audited["is_tag_list"], audit, options, decided, findings)
        tasks = (
            _Task(shards.shards[n], shard_pairs[n], spans[n], stand_ins, records[n], records[n] in finished)
            for run, stand_ins in zip(runs, plan.stand_ins, strict=True)
            for n in run
        )
        cleaner = _Cleaner(replace(audit, summary={}), plan.rule, final, None if outputs.ids_only else copy)
        with progress("Cleaning shards", len(records)) as advance:
            for some in workers.map(cleaner, tasks):
                counts += some
                advance(1)
    finally:
        remove(shuffled)
    if len(_finished(records)) < len(records):
        raise InputError(NOT_SHARED)

    kept = audited["pairs"] - sum(count for (action, _), count in counts.items() if action == "drop")
    if kept:
        if outputs.ids_only:
            workers.call(_write_ids, copy, records)
        else:
            shards.write_other_files(copy, out)  # here, since a worker might put them on a disk of its own
        with one_commit():
            outputs.write_changes(_recorded(records), copy)  # here, since the workers need not see that file
            record_output(copy, out)
            publish(copy, out)
    remove(copy, work)
    if not kept:
        raise InputError(f"No pair of {shards.label} would be left. See why with --dry-run.")
    list_changes = partial(_listed_again, audit, options, decided, outputs.ids_only)
    return Cleaning(pairs=audited["pairs"], kept=kept, counts=counts, _list_changes=list_changes)


@dataclass(frozen=True)
class _Cleaner:
    audit: Audit
    rules: Rules
    outputs: list[AnyPath]
    """Where the copy and the list of changes will lie. No file of the shard may be there."""
    copy: AnyPath | None
    """None if only the kept ids are wanted."""

    def __call__(self, task: _Task) -> Counter[tuple[str, str]]:
        if task.is_finished:
            return count_changes(_recorded([task.record]))
        dataset = task.shard.read()
        refuse_overwriting(dataset, *self.outputs)
        if task.pairs != len(dataset):
            raise InputError(
                f"{task.name} has {len(dataset):,} pairs, and the audit has {task.pairs:,} for it. "
                "Audit the dataset again."
            )
        findings = [finding for _, finding in task.findings.numbered(task.pairs)]
        # A shard alone does not know whether positions serve as ids in the whole dataset.
        ids = pa.array([each["id"] for each in findings], dataset.pair_ids.type)
        as_given = dataset.unmasked.pair_ids if ids == dataset.pair_ids else ids
        dataset, rules = replace(dataset, pair_ids=ids), with_stand_ins(self.rules, task.stand_ins)
        changes = {
            position: change
            for position, change in enumerate(map(rules.change, findings_on(dataset, self.audit, findings)))
            if change and (self.copy is not None or change.action == "drop")
        }
        keep = np.delete(np.arange(len(dataset)), [n for n, each in changes.items() if each.action == "drop"])
        if self.copy is not None:
            captions = {n: each.new_caption for n, each in changes.items() if each.new_caption is not None}
            task.shard.write(dataset, self.copy, keep=keep, captions=captions)
        kept_ids = as_given.take(keep).to_pylist() if self.copy is None else []
        write_json(task.record, {"changes": list(changes.values()), "ids": kept_ids})
        return count_changes(changes.values())


def _recorded(records: Sequence[AnyPath]) -> Iterator[Change]:
    return (Change(*row) for record in records for row in read_json(record)["changes"])


def _finished(records: Sequence[AnyPath]) -> set[AnyPath]:
    return set(records).intersection(records[0].parent.iterdir()) if records[0].parent.is_dir() else set()


def _write_ids(path: AnyPath, records: Sequence[AnyPath]) -> None:
    write_ids(path, (pair_id for record in records for pair_id in read_json(record)["ids"]))


def _listed_again(
    audit: Audit, options: CleanOptions, decided: Mapping[str, Decision], only_drops: bool
) -> list[Change]:
    """The workers' lists are not kept, so a program that asks for the changes decides again."""
    if Audit.open(audit.folder).summary != audit.summary:
        raise InputError(f"{audit.folder} has changed since clean ran, so its changes cannot be listed.")
    rules = plan_rules(audit.summary["dataset"]["is_tag_list"], audit, options, decided).whole()
    changes = filter(None, map(rules.change, audit.findings()))
    return [change for change in changes if change.action == "drop" or not only_drops]
