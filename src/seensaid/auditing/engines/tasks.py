"""What the tasks of an audit on Ray leave in the work folder, and reading that back in partitions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from seensaid.auditing.parts import Parts
from seensaid.auditing.results import Collected
from seensaid.base.errors import InputError
from seensaid.base.files import read_json, remove, write_json
from seensaid.base.partitions import (
    NOT_SHARED,
    POSITION,
    Partitions,
    Table,
    Workers,
    hashes,
    objects,
    shard_runs,
)
from seensaid.base.storage import AnyPath, map_requests
from seensaid.data import Dataset
from seensaid.data.shards import Shard
from seensaid.findings.summary import DatasetOutline

_RECORDS, _IDS = "tasks", "ids"


class Task(NamedTuple):
    number: int
    shard: Shard
    name: str
    first_batch: int = 0
    end_batch: int | None = None

    @property
    def record(self) -> str:
        return f"{self.number}-{self.first_batch}.json"


@dataclass(frozen=True, kw_only=True)
class _Record:
    """Written when a task is finished."""

    parts: list[str]
    pairs: int
    """Of the whole shard, as are the rest."""
    has_own_ids: bool
    format: str
    is_tag_list: bool
    not_audited: int


class _Run(NamedTuple):
    """Adjacent shards, which are one partition."""

    work: AnyPath
    records: dict[str, int]
    """Of their tasks, each with the place in the run at which its shard begins."""
    start: int
    pairs: int

    def own_ids(self) -> list[str]:
        files = (self.work / _IDS / name for name in self.records if name.endswith("-0.json"))
        return [pair_id for ids in map_requests(read_json, files, self.work) for pair_id in ids]

    def id_table(self) -> Table:
        return {POSITION: self.start + np.arange(self.pairs), "id": objects(self.own_ids())}

    def collected(self, has_own_ids: bool) -> Collected:
        records = zip(_read(self.work, list(self.records)), self.records.values(), strict=True)
        starts = {part: start for record, start in records for part in record.parts}
        ids = self.own_ids() if has_own_ids else map(str, range(self.start, self.start + self.pairs))
        return Parts(self.work).collect(starts, pa.array(ids, pa.large_string()))._replace(start=self.start)


def record_task(work: AnyPath, task: Task, dataset: Dataset, parts: list[str]) -> None:
    """`dataset` is the task's whole shard."""
    has_own_ids = dataset.has_own_ids or not len(dataset)
    if has_own_ids and task.first_batch == 0:
        write_json(work / _IDS / task.record, dataset.pair_ids.to_pylist())
    record = _Record(
        parts=parts,
        pairs=len(dataset),
        has_own_ids=has_own_ids,
        format=dataset.format,
        is_tag_list=dataset.is_tag_list,
        not_audited=dataset.not_audited,
    )
    write_json(work / _RECORDS / task.record, vars(record))


def finished_records(work: AnyPath) -> set[str]:
    return {path.name for path in (work / _RECORDS).iterdir()} if (work / _RECORDS).is_dir() else set()


def collect(
    workers: Workers, work: AnyPath, tasks: Sequence[Task], label: str
) -> tuple[Partitions[Collected], DatasetOutline]:
    if not finished_records(work) >= {task.record for task in tasks}:
        raise InputError(NOT_SHARED)
    by_shard: dict[int, list[str]] = {}
    for task in tasks:
        by_shard.setdefault(task.number, []).append(task.record)
    shards = [replace(each, parts=[]) for each in _read(work, [names[0] for names in by_shard.values()])]
    outline = DatasetOutline(
        label=label,
        shard_pairs=[each.pairs for each in shards],
        format=" and ".join(dict.fromkeys(each.format for each in shards)),
        is_tag_list=all(each.is_tag_list for each in shards if each.pairs),
        not_audited=sum(each.not_audited for each in shards),
    )
    starts = [0, *accumulate(outline.shard_pairs)]
    if starts[-1] == 0:
        raise InputError(f"{label} holds no images or captions. Check that it is the right folder.")
    runs = [
        _Run(
            work,
            {name: starts[shard] - starts[run.start] for shard in run for name in by_shard[shard]},
            starts[run.start],
            starts[run.stop] - starts[run.start],
        )
        for run in shard_runs(outline.shard_pairs)
    ]
    workers = replace(workers, folder=work / "shuffled")
    workers.call(remove, workers.folder)  # left by a stopped run
    ids = Partitions([run.id_table for run in runs], workers)
    has_own_ids = all(each.has_own_ids for each in shards) and _are_distinct(ids)
    return Partitions([partial(run.collected, has_own_ids) for run in runs], workers), outline


def _are_distinct(ids: Partitions[Table]) -> bool:
    by_id = ids.shuffled(lambda table: hashes(table["id"]), len(ids.loaders))
    return all(list(by_id.each(lambda table: len(set(table["id"])) == len(table["id"]))))


def _read(work: AnyPath, names: Sequence[str]) -> Iterator[_Record]:
    return map_requests(lambda name: _Record(**read_json(work / _RECORDS / name)), names, work)
