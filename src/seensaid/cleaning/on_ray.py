"""`clean` on Ray: this process decides on each pair, and actors check and rewrite the shards."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from seensaid.base.errors import InputError
from seensaid.base.files import Location, publish, read_json, record_output, remove, work_folder, write_json
from seensaid.base.hub import one_commit
from seensaid.base.progress import log, progress
from seensaid.base.ray_session import run_in_actors
from seensaid.base.storage import AnyPath, as_path
from seensaid.cleaning.changes import Change
from seensaid.cleaning.inputs import findings_on
from seensaid.cleaning.options import CleanOptions
from seensaid.cleaning.outputs import Outputs
from seensaid.cleaning.planning import plan_rules
from seensaid.cleaning.rules import Rules
from seensaid.cleaning.run import Cleaning
from seensaid.data import refuse_overwriting
from seensaid.data.shards import Shard, Shards
from seensaid.findings.folder import AUDIT_FILES, Audit
from seensaid.findings.saved_decisions import decisions_file, reviewed

# The plans of this many pairs are in memory at once.
_PAIRS_AT_A_TIME = 2_000_000
_COMPARED = ("id", "image", "caption", "issues", "warnings", "image_hash")


class _Task(NamedTuple):
    shard: Shard
    audit: Audit
    findings: bytes
    """As JSON, the fields of the shard's findings that are compared with it."""
    changes: dict[int, Change]
    outputs: list[AnyPath]
    """Where the copy and the list of changes will lie. No file of the shard may be there."""
    copy: AnyPath
    record: AnyPath
    """Lists the changes that were made, and marks the shard as finished."""


def clean_on_ray(
    ray: Any,
    shards: Shards,
    audit: Audit,
    decisions: Location | None,
    options: CleanOptions,
    outputs: Outputs,
) -> Cleaning:
    assert outputs.out is not None
    out, audited = as_path(outputs.out), audit.summary["dataset"]
    if len(audited["shard_pairs"]) != len(shards.shards) or audit.summary["pairs"] < audited["pairs"]:
        raise InputError(
            f"{audit.folder} is not an audit of all {len(shards.shards):,} shards of {shards.label}. "
            "Give the same --split as to audit, or audit it again without --sample."
        )
    options, decided = reviewed(audit, decisions, options)
    file = decisions_file(audit, decisions)
    outputs.check_shards(shards, [audit.folder / name for name in AUDIT_FILES] + ([file] if file else []))
    rules = plan_rules(audited["is_tag_list"], audit, options, decided)

    # Both lie beside `out`, so that relative paths in the copy still hold once it is renamed.
    final = [as_path(path).absolute() for path in (outputs.out, outputs.changes) if path is not None]
    identity = [audit.summary, options, sorted(decided.items()), final, shards.versions()]
    copy, work = (work_folder(out, kind, identity) for kind in ("copy", "changes"))
    records = [work / f"{number}.json" for number in range(len(shards.shards))]
    finished = {path.name for path in work.iterdir()} if work.is_dir() and copy.is_dir() else set()
    if finished := finished & {record.name for record in records}:
        log.info("Skipping %d of %d shards, which are finished", len(finished), len(records))
    tasks = (
        task
        for task in _tasks(shards, audit, rules, final, copy, records)
        if task.record.name not in finished
    )
    at_a_time = max(1, _PAIRS_AT_A_TIME // max(audited["shard_pairs"]))
    with progress("Writing shards", len(records), len(finished)) as advance:
        while some := list(islice(tasks, at_a_time)):
            for _ in run_in_actors(ray, lambda: _clean_shard, some, wants_gpu=False):
                advance(1)

    changes = [Change(*row) for record in records for row in read_json(record)]
    kept = audited["pairs"] - sum(change.action == "drop" for change in changes)
    if kept:
        shards.write_other_files(copy, out)
        with one_commit():
            outputs.write_changes(changes, copy)
            record_output(copy, out)
            publish(copy, out)
    remove(copy, work)
    if not kept:
        raise InputError(f"No pair of {shards.label} would be left. See why with --dry-run.")
    return Cleaning(pairs=audited["pairs"], kept=kept, changes=changes)


def _tasks(
    shards: Shards,
    audit: Audit,
    rules: Rules,
    outputs: list[AnyPath],
    copy: AnyPath,
    records: Sequence[AnyPath],
) -> Iterator[_Task]:
    findings = audit.findings()
    for shard, pairs, record in zip(
        shards.shards, audit.summary["dataset"]["shard_pairs"], records, strict=True
    ):
        compared, changes = [], {}
        for position, finding in enumerate(islice(findings, pairs)):
            compared.append({name: value for name, value in finding.items() if name in _COMPARED})
            if change := rules.change(finding):
                changes[position] = change
        yield _Task(
            shard, replace(audit, summary={}), msgspec.json.encode(compared), changes, outputs, copy, record
        )


def _clean_shard(task: _Task) -> None:
    dataset, findings = task.shard.read(), msgspec.json.decode(task.findings)
    refuse_overwriting(dataset, *task.outputs)
    if len(findings) != len(dataset):
        raise InputError(
            f"{task.shard.name} has {len(dataset):,} pairs, and the audit has {len(findings):,} for it. "
            "Audit the dataset again."
        )
    # A shard alone does not know the positions that serve as ids in the whole dataset.
    dataset = replace(dataset, pair_ids=pa.array([each["id"] for each in findings], dataset.pair_ids.type))
    for _ in findings_on(dataset, task.audit, findings):
        pass
    changes = task.changes
    keep = np.delete(np.arange(len(dataset)), [n for n, change in changes.items() if change.action == "drop"])
    captions = {n: change.new_caption for n, change in changes.items() if change.new_caption is not None}
    task.shard.write(dataset, task.copy, keep=keep, captions=captions)
    write_json(task.record, list(changes.values()))
