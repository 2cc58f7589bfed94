"""The processes that torchrun started, or this one alone. They exchange plain numbers, never pickles."""

from __future__ import annotations

import atexit
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

import numpy as np
import torch
from torch import distributed

from seensaid.base.progress import log

# One process may wait for hours of another's encoding. If one dies, torchrun stops the rest at once.
_PATIENCE = timedelta(days=7)


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1
    cpu_group: distributed.ProcessGroup | None = None

    @property
    def leads(self) -> bool:
        """The leader alone reports and writes."""
        return self.rank == 0

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier(self.cpu_group)

    def add_up(self, values: np.ndarray) -> None:
        """Replace `values` by their sum over the processes."""
        if self.size > 1:
            distributed.all_reduce(torch.from_numpy(values), group=self.cpu_group)

    def agrees_on(self, *numbers: int) -> bool:
        table = np.zeros((self.size, len(numbers)), np.int64)
        table[self.rank] = numbers
        self.add_up(table)
        return bool((table == numbers).all())


_ALONE = Team()
_current = ContextVar("team", default=_ALONE)


def is_under_torchrun() -> bool:
    return distributed.is_available() and distributed.is_torchelastic_launched()


def decoding_threads() -> int:
    """torchrun gives torch one thread, and a GPU needs its share of the machine's cores to feed it."""
    share = (os.cpu_count() or 1) // int(os.environ["LOCAL_WORLD_SIZE"]) if is_under_torchrun() else 1
    return max(share, torch.get_num_threads())


def current_team() -> Team:
    return _current.get()


@contextmanager
def together() -> Iterator[None]:
    """Under torchrun, every process must enter this block. They share its work and leave it together."""
    team = _join() if is_under_torchrun() else _ALONE
    was_disabled, log.disabled = log.disabled, log.disabled or not team.leads
    try:
        with _working_as(team):
            yield
        team.wait()
    finally:
        log.disabled = was_disabled


def alone() -> AbstractContextManager[None]:
    """For a part of `together` that not every process runs."""
    return _working_as(_ALONE)


@contextmanager
def _working_as(team: Team) -> Iterator[None]:
    token = _current.set(team)
    try:
        yield
    finally:
        _current.reset(token)


@cache
def _join() -> Team:
    log.info("Process %s is waiting for torchrun's others to make the same call", os.environ["RANK"])
    if not distributed.is_initialized():
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
        distributed.init_process_group(timeout=_PATIENCE)
        atexit.register(distributed.destroy_process_group)
    group = distributed.new_group(backend="gloo", timeout=_PATIENCE)
    assert isinstance(group, distributed.ProcessGroup)
    return Team(distributed.get_rank(), distributed.get_world_size(), group)
