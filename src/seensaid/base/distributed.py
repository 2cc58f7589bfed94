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

from seensaid.base.errors import InputError
from seensaid.base.progress import log

# One process may wait for hours of another's encoding. If one dies, torchrun stops the rest at once.
_TIMEOUT = timedelta(days=7)


@dataclass(frozen=True)
class ProcessGroup:
    rank: int = 0
    world_size: int = 1
    cpu_group: distributed.ProcessGroup | None = None

    @property
    def is_main(self) -> bool:
        """Only the main process reports and writes."""
        return self.rank == 0

    def barrier(self) -> None:
        if self.world_size > 1:
            distributed.barrier(self.cpu_group)

    def all_reduce(self, values: np.ndarray) -> None:
        """Replace `values` by their sum over the processes."""
        if self.world_size > 1:
            distributed.all_reduce(torch.from_numpy(values), group=self.cpu_group)

    def all_equal(self, *numbers: int) -> bool:
        """Whether every process gave the same numbers."""
        table = np.zeros((self.world_size, len(numbers)), np.int64)
        table[self.rank] = numbers
        self.all_reduce(table)
        return bool((table == numbers).all())

    def for_tensors_on(self, device: torch.device) -> distributed.ProcessGroup | None:
        """The torch group that can carry them. None is torch's default group."""
        if device.type == "mps":
            raise InputError(
                "torch cannot train on an Apple GPU with several processes. "
                "Run without torchrun, or pass --device cpu."
            )
        return self.cpu_group if device.type == "cpu" else None


_SINGLE_PROCESS = ProcessGroup()
_current = ContextVar("process_group", default=_SINGLE_PROCESS)


def is_under_torchrun() -> bool:
    return distributed.is_available() and distributed.is_torchelastic_launched()


def decoding_threads() -> int:
    """torchrun gives torch one thread, and a GPU needs its share of the machine's cores to feed it."""
    share = (os.cpu_count() or 1) // int(os.environ["LOCAL_WORLD_SIZE"]) if is_under_torchrun() else 1
    return max(share, torch.get_num_threads())


def current_group() -> ProcessGroup:
    return _current.get()


@contextmanager
def distributed_call() -> Iterator[None]:
    """Under torchrun, every process must enter this block. They share its work, and end at a barrier."""
    group = _join() if is_under_torchrun() else _SINGLE_PROCESS
    was_disabled, log.disabled = log.disabled, log.disabled or not group.is_main
    try:
        with _using(group):
            yield
        group.barrier()
    finally:
        log.disabled = was_disabled


def single_process() -> AbstractContextManager[None]:
    """For a part of a `distributed_call` that not every process runs."""
    return _using(_SINGLE_PROCESS)


@contextmanager
def _using(group: ProcessGroup) -> Iterator[None]:
    token = _current.set(group)
    try:
        yield
    finally:
        _current.reset(token)


def _backend() -> str | None:
    """None lets torch choose. It would choose NCCL for CUDA even on Windows, which has only gloo."""
    return "gloo" if torch.cuda.is_available() and not distributed.is_nccl_available() else None


@cache
def _join() -> ProcessGroup:
    log.info("Process %s is waiting for torchrun's others to make the same call", os.environ["RANK"])
    if not distributed.is_initialized():
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
        distributed.init_process_group(_backend(), timeout=_TIMEOUT)
        atexit.register(distributed.destroy_process_group)
    cpu_group = distributed.new_group(backend="gloo", timeout=_TIMEOUT)
    assert isinstance(cpu_group, distributed.ProcessGroup)
    return ProcessGroup(distributed.get_rank(), distributed.get_world_size(), cpu_group)
