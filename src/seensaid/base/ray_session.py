"""Connecting to Ray, and running one function over many tasks in actors with Ray Data."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Generic, TypeVar
from unittest.mock import patch

from seensaid.base.choices import require_choice
from seensaid.base.errors import InputError

Task = TypeVar("Task")
Value = TypeVar("Value")

# Each actor holds a copy of the backbone. Four cores share one well, and more gain little.
_CPUS_PER_ACTOR, _CPUS_PER_GPU = 4, 8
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
def connected(address: str | None) -> Iterator[Any]:
    """Yield the `ray` module. A program's own connection is used, and left open."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address is None:
        os.environ.setdefault(
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0"
        )  # A Ray of our own listens on loopback.
    import ray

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
        yield ray
    finally:
        ray.shutdown()


def actor_resources(ray: Any, wants_gpu: bool) -> tuple[dict[str, int], int]:
    """What one actor takes, and how many of them the cluster has room for."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    if wants_gpu and (with_gpus := [node for node in nodes if node.get("GPU")]):
        cpus = max(1, int(min(_CPUS_PER_GPU, *(node["CPU"] // node["GPU"] for node in with_gpus))))
        return {"num_cpus": cpus, "num_gpus": 1}, int(sum(node["GPU"] for node in with_gpus))
    cpus = int(min([_CPUS_PER_ACTOR, *(node["CPU"] for node in nodes)]))
    return {"num_cpus": cpus}, max(1, int(sum(node["CPU"] // cpus for node in nodes)))


def call_remotely(ray: Any, calls: Sequence[Callable[[], Value]], **resources: int) -> Iterator[Value]:
    """Each call's result, in order. A worker that was given `resources` ends after it, to free its model."""
    function = ray.remote(max_calls=1 if resources else 0, **resources)(_call)
    for result in [function.remote(call, Path.cwd()) for call in calls]:
        value, error = ray.get(result)
        _raise(error)
        yield value


def run_in_actors(
    ray: Any, start: Callable[[], Callable[[Task], None]], tasks: Sequence[Task], wants_gpu: bool
) -> Iterator[Task]:
    """Each actor calls `start` once, and its result for each of its tasks. Yields the tasks as they finish.

    The task of an actor that dies goes to another, so a task must be safe to repeat.
    """
    if not tasks:
        return
    resources, actors = actor_resources(ray, wants_gpu)
    settings = ray.data.DataContext.get_current().copy()
    settings.enable_progress_bars = settings.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    with ray.data.DataContext.current(settings):
        results = ray.data.from_items(
            [{"task": number} for number in range(len(tasks))], override_num_blocks=len(tasks)
        ).map_batches(
            _Actor,
            fn_constructor_args=(start, [ray.put(task) for task in tasks], Path.cwd()),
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
        self, start: Callable[[], Callable[[Task], None]], tasks: Sequence[Any], folder: Path
    ) -> None:
        self._started, self._tasks, self._folder = cache(start), tasks, folder

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[Any]]:
        numbers = batch["task"].tolist()
        return {"task": numbers, "error": [_call(partial(self._run, n), self._folder)[1] for n in numbers]}

    def _run(self, number: int) -> None:
        import ray

        self._started()(ray.get(self._tasks[number]))


def _call(call: Callable[[], Value], folder: Path) -> tuple[Value | None, str]:
    """Bad input and a failing disk come back as text, so that the user gets one line and no traceback."""
    if folder.is_dir():
        os.chdir(folder)  # Relative paths were typed there.
    try:
        return call(), ""
    except InputError as error:
        return None, f"{_BAD_INPUT}{error}"
    except OSError as error:
        return None, str(error)


def _raise(error: str) -> None:
    if error:
        raise InputError(error.removeprefix(_BAD_INPUT)) if error.startswith(_BAD_INPUT) else OSError(error)
