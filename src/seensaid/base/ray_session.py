"""Connecting to Ray, and running one function over many tasks: in plain workers, or in actors of Ray Data."""

from __future__ import annotations

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Generic, TypeVar
from unittest.mock import patch

from seensaid.base.choices import require_choice
from seensaid.base.errors import InputError
from seensaid.base.files import read_json, remove, write_json
from seensaid.base.partitions import Workers
from seensaid.base.progress import log
from seensaid.base.storage import AnyPath, is_in_repository

Task = TypeVar("Task")
Value = TypeVar("Value")

# Each actor holds a copy of the backbone. Four cores share one well, and more gain little.
_CPUS_PER_ACTOR, _CPUS_PER_GPU = 4, 8
_TRIES = 3
_MOST_PENDING = 4096
_BAD_INPUT = "bad input: "


@dataclass(frozen=True)
class Engine:
    name: str = "local"
    ray_address: str | None = None

    def __post_init__(self) -> None:
        require_choice("engine", self.name, ("local", "ray"))
        if self.ray_address is not None and not self.is_ray:
            raise InputError("--ray-address is for --engine ray. Give that flag too.")
        if self.is_ray and find_spec("ray") is None:
            raise InputError("--engine ray needs Ray. Install seensaid with its `ray` extra.")

    @property
    def is_ray(self) -> bool:
        return self.name == "ray"


@contextmanager
def without_usage_reports() -> Iterator[None]:
    """Around the start of a head node.

    With usage statistics off, Ray's API server still asks the cloud's metadata service where it runs, and
    reports that they are off. Nothing here needs that server, so it is not started.
    """
    from ray._private.node import Node

    with patch.object(Node, "start_api_server"):
        yield


@contextmanager
def connected(address: str | None, device: str = "cpu", out: AnyPath | None = None) -> Iterator[Any]:
    """Yield the `ray` module, for writing `out`. A program's own connection is used, and left open."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address is None:
        os.environ.setdefault(
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0"
        )  # A Ray of our own listens on loopback.
    import ray

    if out and is_in_repository(out) and (address or (ray.is_initialized() and len(ray.nodes()) > 1)):
        # Each machine would build its part of the one commit on its own disk.
        raise InputError(f"A Ray cluster cannot write to {out}. Give a bucket or a shared disk as --out.")
    if ray.is_initialized():
        yield ray
        return
    local = {"address": "local", "include_dashboard": False}
    try:
        with without_usage_reports():
            ray.init(**(local if address is None else {"address": address}), logging_level=logging.ERROR)
    except ConnectionError as error:
        raise InputError(
            f"No Ray cluster answers at {address}. Check --ray-address, or leave it out."
        ) from error
    try:
        if address is None and _needs_gpu(device) and not ray.cluster_resources().get("GPU"):
            raise InputError(f"Device {device!r} is not available here. Try --device auto.")
        yield ray
    finally:
        ray.shutdown()


def actor_resources(ray: Any, device: str) -> tuple[dict[str, int], int]:
    """What one actor takes, and how many of them the cluster has room for."""
    alive = (node["Resources"] for node in ray.nodes() if node["Alive"])
    nodes = [(int(each.get("CPU", 0)), int(each.get("GPU", 0))) for each in alive]
    if device != "cpu" and (with_gpus := [(cpus, gpus) for cpus, gpus in nodes if cpus and gpus]):
        share = max(1, min(_CPUS_PER_GPU, *(cpus // gpus for cpus, gpus in with_gpus)))
        return {"num_cpus": share, "num_gpus": 1}, sum(min(gpus, cpus // share) for cpus, gpus in with_gpus)
    if _needs_gpu(device):
        log.warning("No node of the cluster has a GPU. Waiting for one to join.")
        return {"num_cpus": 1, "num_gpus": 1}, 1  # Its cores are not known yet.
    # Smaller nodes, such as a head, get no actor, unless that would leave most of the cores idle.
    room = {share: sum(cpus // share for cpus, _ in nodes) for share in range(1, _CPUS_PER_ACTOR + 1)}
    share = max(share for share, actors in room.items() if 2 * share * actors >= room[1])
    return {"num_cpus": share}, max(1, room[share])


def workers_of(ray: Any, **resources: int) -> Workers:
    """A worker that was given `resources` ends after its task, to free its model."""
    # Ray's own retries have no limit for a task that runs out of memory.
    remote = ray.remote(max_calls=1 if resources else 0, max_retries=0, **resources)(_call)
    errors = ray.exceptions
    deaths = (
        errors.WorkerCrashedError,
        errors.OutOfMemoryError,
        errors.NodeDiedError,
        errors.LocalRayletDiedError,
        errors.ObjectLostError,
    )

    def mapped(function: Callable[[Task], Value], tasks: Iterable[Task]) -> Iterator[Value]:
        submit = partial(remote.remote, Path.cwd(), ray.put(function))
        pending: deque[tuple[Task, Any]] = deque()

        def first_result() -> Value:
            task, result = pending.popleft()
            for number in range(_TRIES):
                with suppress(*deaths):
                    value, error = ray.get(submit(task) if number else result)
                    _raise(error)
                    return value
            raise _fatal(task)

        try:
            for task in tasks:
                pending.append((task, submit(task)))
                if len(pending) == _MOST_PENDING:
                    yield first_result()
            while pending:
                yield first_result()
        finally:
            for _, result in pending:
                ray.cancel(result)

    return Workers(mapped)


def run_in_actors(
    ray: Any, start: Callable[[], Callable[[Task], None]], tasks: Sequence[Task], device: str, tries: AnyPath
) -> Iterator[Task]:
    """Each actor calls `start` once, and its result for each of its tasks. Yields the tasks as they finish.

    The task of an actor that dies goes to another, so a task must be safe to repeat. Ray Data would repeat it
    for ever, or not say which one failed, so the actors count their tries in the folder `tries`.
    """
    if not tasks:
        return
    remove(tries)
    resources, actors = actor_resources(ray, device)
    settings = ray.data.DataContext.get_current().copy()
    settings.enable_progress_bars = settings.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    with ray.data.DataContext.current(settings):
        results = ray.data.from_items(
            [{"task": number} for number in range(len(tasks))], override_num_blocks=len(tasks)
        ).map_batches(
            _Actor,
            fn_constructor_args=(start, [ray.put(task) for task in tasks], Path.cwd(), tries),
            batch_size=None,
            compute=ray.data.ActorPoolStrategy(
                min_size=1,
                initial_size=min(actors, len(tasks)),
                max_size=len(tasks),
                max_tasks_in_flight_per_actor=1,
            ),
            **resources,
        )
    for row in results.iter_rows():
        _raise(row["error"])
        yield tasks[row["task"]]


class _Actor(Generic[Task]):
    def __init__(
        self, start: Callable[[], Callable[[Task], None]], tasks: Sequence[Any], folder: Path, tries: AnyPath
    ) -> None:
        self._started, self._tasks, self._folder, self._tries = cache(start), tasks, folder, tries

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[Any]]:
        numbers = batch["task"].tolist()
        return {"task": numbers, "error": [_call(self._folder, self._run, n)[1] for n in numbers]}

    def _run(self, number: int) -> None:
        import ray

        task, counter = ray.get(self._tasks[number]), self._tries / str(number)
        if (tried := read_json(counter) if counter.exists() else 0) >= _TRIES:
            raise _fatal(task)
        write_json(counter, tried + 1)
        self._started()(task)


def _needs_gpu(device: str) -> bool:
    return device.startswith("cuda")


def _fatal(task: object) -> InputError:
    if name := getattr(task, "name", None):
        return InputError(
            f"{name} ended its worker {_TRIES} times, perhaps for lack of memory. Give the workers more, or "
            "split or remove that shard. Then repeat the command."
        )
    return InputError(
        f"A task ended its worker {_TRIES} times, perhaps for lack of memory. Give the workers more."
    )


def _call(folder: Path, function: Callable[[Task], Value], task: Task) -> tuple[Value | None, str]:
    """Bad input and a failing disk come back as text, so that the user gets one line and no traceback."""
    if folder.is_dir():
        os.chdir(folder)  # Relative paths were typed there.
    try:
        return function(task), ""
    except InputError as error:
        return None, f"{_BAD_INPUT}{error}"
    except OSError as error:
        return None, str(error)


def _raise(error: str) -> None:
    if error:
        raise InputError(error.removeprefix(_BAD_INPUT)) if error.startswith(_BAD_INPUT) else OSError(error)
