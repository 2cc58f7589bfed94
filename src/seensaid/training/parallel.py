"""One batch's loss, with its gradient taken by all of a team's processes."""

from __future__ import annotations

import numpy as np
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from seensaid.base.team import Team
from seensaid.training.task import Task


class SharedLoss:
    """Each process takes a part of the batch, so the batch size and the schedule mean what they do alone."""

    def __init__(self, task: Task, team: Team) -> None:
        self._task, self._team = task, team
        on_cpu = next(task.parameters()).is_cpu
        self._wrapped = DistributedDataParallel(
            task, process_group=team.cpu_group if on_cpu else None, find_unused_parameters=True
        )

    def __call__(self, batch: np.ndarray, done: float) -> Tensor:
        """The mean of this over the processes is the whole batch's loss."""
        parts, weights = self._task.divide(batch, self._team.size)
        part, share = parts[self._team.rank], weights[self._team.rank] / weights.sum()
        # A process with nothing to do must still join in the backward pass.
        return self._team.size * float(share) * self._wrapped(part if len(part) else batch[:1], done)
