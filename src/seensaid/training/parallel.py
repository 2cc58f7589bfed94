"""One batch's loss, with its gradient taken by all of a group's processes."""

from __future__ import annotations

import numpy as np
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from seensaid.base.distributed import ProcessGroup
from seensaid.training.task import Task


class SharedLoss:
    """Each process takes a part of the batch, so the batch size and the schedule mean what they do alone."""

    def __init__(self, task: Task, group: ProcessGroup) -> None:
        self._task, self._group = task, group
        device = next(task.parameters()).device
        self._wrapped = DistributedDataParallel(
            task, process_group=group.for_tensors_on(device), find_unused_parameters=True
        )

    def __call__(self, batch: np.ndarray, done: float) -> Tensor:
        """The mean of this over the processes is the whole batch's loss."""
        parts, weights = self._task.divide(batch, self._group.world_size)
        part, share = parts[self._group.rank], weights[self._group.rank] / weights.sum()
        # A process with nothing to do must still join in the backward pass.
        return self._group.world_size * float(share) * self._wrapped(part if len(part) else batch[:1], done)
