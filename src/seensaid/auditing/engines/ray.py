"""Auditing on Ray: fit on a sample, score shards in actors that hold the model, and reduce in tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from seensaid.auditing.batching import SAMPLE_IMAGES, batch_positions
from seensaid.auditing.context import VERIFIED_IMAGES, Context
from seensaid.auditing.engines.local import fit_on_sample
from seensaid.auditing.engines.tasks import Task, collect, finished_records, record_task
from seensaid.auditing.parts import Parts
from seensaid.auditing.reduction import Result, finish
from seensaid.auditing.registry import Registration, register_check, registrations
from seensaid.auditing.saved import SavedPipeline
from seensaid.base.errors import InputError
from seensaid.base.files import atomic
from seensaid.base.partitions import Workers
from seensaid.base.progress import log, progress
from seensaid.base.ray_session import actor_resources, run_in_actors, workers_of
from seensaid.base.storage import AnyPath
from seensaid.data import Dataset, DataSource, ImageFault, ReadOptions, refuse_overwriting
from seensaid.data.image_faults import require_most_images
from seensaid.data.pictures_alone import require_captions_or_none
from seensaid.data.shards import Shards, list_shards, read_shards
from seensaid.findings.summary import DatasetOutline

# The sample is drawn from at least this many shards, in case each holds one kind of picture.
_SAMPLE_SHARDS = 8
# A dataset in one file is cut into tasks of this many batches.
_BATCHES_PER_TASK = 4


class Survey(NamedTuple):
    """What the driver knows of a dataset, which it never opens."""

    shards: Shards
    versions: Sequence[object]
    batches: int = 0
    """Of a dataset that is one file, as is the next."""
    images: int = 0

    @classmethod
    def of(cls, data: DataSource, reading: ReadOptions, outputs: Sequence[AnyPath]) -> Survey:
        """Refuses `outputs` that would replace the dataset."""
        shards = list_shards(data, reading)
        if len(shards.shards) > 1:
            shards.refuse_overwriting(*outputs)
            return cls(shards, shards.versions())
        refuse_overwriting(dataset := shards.shards[0].read(), *outputs)
        versions = shards.versions() if shards.is_sharded else [dataset.fingerprint()]
        return cls(shards, versions, max(1, len(batch_positions(dataset))), dataset.image_count)

    def tasks(self) -> list[Task]:
        if not self.batches:
            return [Task(number, shard, shard.name) for number, shard in enumerate(self.shards.shards)]
        shard, firsts = self.shards.shards[0], range(0, self.batches, _BATCHES_PER_TASK)
        return [
            Task(0, shard, f"{self.shards.label}, from batch {first} on,", first, first + _BATCHES_PER_TASK)
            for first in firsts
        ]

    def is_large(self) -> bool:
        counts = [self.images] if self.batches else (each.read().image_count for each in self.shards.shards)
        return any(count > VERIFIED_IMAGES for count in accumulate(counts))

    def read_images(
        self, workers: Workers, wanted: Sequence[tuple[int, str]]
    ) -> Iterator[bytes | ImageFault]:
        """Each by its shard's number and its name."""
        names: dict[int, list[str]] = {}
        for number, name in wanted:
            names.setdefault(number, []).append(name)
        tasks = [(self.shards.shards[number], some) for number, some in names.items()]
        read = workers.map(lambda task: task[0].read_images(task[1]), tasks)
        found = {name: image for images in read for name, image in images.items()}
        return (found[name] for _, name in wanted)


@dataclass(frozen=True, kw_only=True)
class RayAudit:
    ray: Any
    survey: Survey
    work: AnyPath
    """A folder that every node sees. It holds the fitted state, the finished tasks and the shuffled rows."""
    fitting_context: Callable[[], Context]
    scoring_context: Callable[[SavedPipeline], Context]
    driver_context: Callable[[SavedPipeline], Context]
    device: str
    seed: int
    allow_missing: bool

    def run(self, like: SavedPipeline | None, needs_fit: bool) -> tuple[Result, DatasetOutline]:
        workers, label = workers_of(self.ray), self.survey.shards.label
        saved = self._fitted(like) if needs_fit or like is None else like
        options = saved.description.options
        is_large = bool(options.verifier) and not options.thorough and workers.call(self.survey.is_large)
        tasks, finished = self.survey.tasks(), finished_records(self.work)
        pending = [task for task in tasks if task.record not in finished]
        if len(pending) < len(tasks):
            log.info("Skipping %d of %d shards, which are finished", len(tasks) - len(pending), len(tasks))
        context = partial(_sized, self.scoring_context, is_large)
        start = partial(_Scorer, saved, context, registrations(), self.work)
        with progress("Auditing shards", len(tasks), len(tasks) - len(pending)) as advance:
            for _ in run_in_actors(self.ray, start, pending, self.device, self.work / "tries"):
                advance(1)
        scored, outline = collect(workers, self.work, tasks, label)
        result = finish(saved.restore(_sized(self.driver_context, is_large, saved)), scored)
        if not result.checked:
            raise InputError(f"{label}: no image that can be read has a caption. Check the images.")
        return result, outline

    def _fitted(self, like: SavedPipeline | None) -> SavedPipeline:
        folder = self.work / "state"
        if not SavedPipeline.is_in(folder):
            saved = workers_of(self.ray, **actor_resources(self.ray, self.device)[0]).call(
                _fit,
                self.survey.shards,
                self.fitting_context,
                like,
                registrations(),
                self.seed,
                self.allow_missing,
            )
            assert saved is not None
            with atomic(folder) as scratch:
                saved.write(scratch)
        return SavedPipeline.read(folder)


def _sized(context: Callable[..., Context], is_large: bool, *arguments: Any) -> Context:
    return replace(context(*arguments), is_large=is_large)


def _prepare_worker(checks: Sequence[Registration]) -> None:
    for check, issues in checks:
        register_check(check, *issues)


def _fit(
    shards: Shards,
    context: Callable[[], Context],
    like: SavedPipeline | None,
    checks: Sequence[Registration],
    seed: int,
    allow_missing: bool,
) -> SavedPipeline | None:
    _prepare_worker(checks)
    order, count = np.random.default_rng(seed).permutation(len(shards.shards)), _SAMPLE_SHARDS
    while (
        some := read_shards([shards.shards[n] for n in sorted(order[:count])])
    ).image_count < SAMPLE_IMAGES and count < len(order):
        count *= 4
    require_captions_or_none(some)
    some.require_images()
    if not allow_missing:
        require_most_images(some)
    return fit_on_sample(some, _sized(context, some.image_count > VERIFIED_IMAGES), like)


class _Scorer:
    def __init__(
        self,
        saved: SavedPipeline,
        context: Callable[[SavedPipeline], Context],
        checks: Sequence[Registration],
        work: AnyPath,
    ) -> None:
        _prepare_worker(checks)
        self._pipeline, self._work = saved.restore(context(saved)), work
        self._latest: tuple[int, Dataset] | None = None

    def __call__(self, task: Task) -> None:
        if self._latest is None or self._latest[0] != task.number:
            self._latest = task.number, task.shard.read()
        dataset, parts, names = self._latest[1], Parts(self._work), []
        for number, positions in list(enumerate(batch_positions(dataset)))[task.first_batch : task.end_batch]:
            names.append(name := f"{task.number}-{number}")
            if not parts.is_finished(name):
                with self._pipeline.context.without_caching():
                    part = self._pipeline.score(dataset.take(positions))
                    parts.write(name, positions, part.collected(self._pipeline.gathers))
        record_task(self._work, task, dataset, names)
