"""The loop that trains every model."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from seensaid.base.devices import is_out_of_memory, without_cudnn_attention
from seensaid.base.distributed import current_group
from seensaid.base.errors import InputError
from seensaid.base.progress import log, progress
from seensaid.training.checkpoint import Checkpoint, RunState
from seensaid.training.parallel import SharedLoss
from seensaid.training.task import Epoch, Schedule, Task

_LARGEST_GRADIENT_NORM = 1.0
_RATE_SCALE_OF_PRETRAINED = 0.1
_SECONDS_BETWEEN_CHECKPOINTS = 120


@contextmanager
def seeded(*seeds: int) -> Iterator[np.random.Generator]:
    """Seed torch inside the block alone, and yield a NumPy generator seeded alike."""
    rng = np.random.default_rng(seeds)
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(int(rng.integers(2**62)))
        yield rng


def fit(task: Task, schedule: Schedule, checkpoint: Checkpoint | None = None) -> list[Epoch]:
    """Train, leaving `task.model` with the weights of its best epoch, or its last without validation."""
    state = RunState(task, _optimizer(task, schedule))
    if checkpoint and checkpoint.is_resumable():
        checkpoint.restore(state)
        more = f" and {len(state.losses)} steps" if state.losses else ""
        log.info("Resuming after epoch %d%s, from %s", len(state.history), more, checkpoint.path)
    else:
        task.begin(schedule)
    steps = len(_epoch_batches(task, schedule, np.random.default_rng(0)))
    group = current_group()
    if not group.all_equal(steps, len(state.history), len(state.losses)):
        raise InputError("The processes see different data or checkpoints. Give all the same data and --out.")
    loss_of, saved_at = _shared(task), time.monotonic()
    checkpoint = checkpoint if group.is_main else None
    done = steps * len(state.history) + len(state.losses)
    with progress("Training", steps * schedule.epochs, done=done) as advance:

        def after_step() -> None:
            nonlocal saved_at
            advance(1)
            is_due = task.resumes_within_epoch and time.monotonic() - saved_at >= _SECONDS_BETWEEN_CHECKPOINTS
            if checkpoint and is_due and state.losses[-1].isfinite():
                checkpoint.save(state)
                saved_at = time.monotonic()

        while len(state.history) < schedule.epochs:
            try:
                epoch = _train_epoch(state, loss_of, schedule, after_step)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                raise InputError("The GPU's memory is too small for this. Lower --batch-size.") from error
            eligible = state.history[int(task.kept_after * schedule.epochs) :]
            scores = [earlier.validation for earlier in eligible if earlier.validation is not None]
            if epoch.validation is None or epoch.validation >= max(scores, default=-math.inf):
                state.best = {name: tensor.clone() for name, tensor in task.model.state_dict().items()}
            state.history.append(epoch)
            if checkpoint:
                checkpoint.save(state)
            score = "" if epoch.validation is None else f", {task.validation_name} {epoch.validation:.3f}"
            log.info("Epoch %d of %d: loss %.4f%s", len(state.history), schedule.epochs, epoch.loss, score)
    task.model.load_state_dict(state.best)
    task.eval()
    return state.history


def first_epoch_loss(task: Task, schedule: Schedule) -> float:
    """What `fit` would record. `task` is changed, and nothing is saved."""
    state = RunState(task, _optimizer(task, schedule))
    task.begin(schedule)
    return _train_epoch(state, _shared(task), schedule, lambda: None).loss


def _shared(task: Task) -> Callable[[np.ndarray, float], torch.Tensor]:
    group = current_group()
    return SharedLoss(task, group) if group.world_size > 1 else task


def _optimizer(task: Task, schedule: Schedule) -> torch.optim.AdamW:
    tuned = dict.fromkeys(task.pretrained_parameters())
    trained = [p for p in task.parameters() if p.requires_grad and p not in tuned]
    groups = [
        {"params": [p for p in trained if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
        {"params": list(tuned), "weight_decay": 0.0, "lr_scale": _RATE_SCALE_OF_PRETRAINED},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def _epoch_batches(task: Task, schedule: Schedule, rng: np.random.Generator) -> list[np.ndarray]:
    batches = task.batches(schedule.batch_size, rng)
    while len(batches) < schedule.least_steps:
        batches += task.batches(schedule.batch_size, rng)
    return batches


@without_cudnn_attention()
def _train_epoch(
    state: RunState,
    loss_of: Callable[[np.ndarray, float], torch.Tensor],
    schedule: Schedule,
    after_step: Callable[[], None],
) -> Epoch:
    task, optimizer, number = state.task, state.optimizer, len(state.history)
    started = time.monotonic()
    losses, group = state.losses, current_group()
    # Each epoch has its own seed, so a checkpoint needs no generator's state.
    with seeded(schedule.seed, number + 1) as rng:
        torch.manual_seed(torch.initial_seed() + group.rank)  # The batches are shared, and dropout is not.
        task.train()
        batches = _epoch_batches(task, schedule, rng)
        for step, batch in list(enumerate(batches))[len(losses) :]:
            done = (number + (step + 0.5) / len(batches)) / schedule.epochs
            for parameters in optimizer.param_groups:
                parameters["lr"] = schedule.rate_at(done) * parameters.get("lr_scale", 1)
            loss = loss_of(batch, done)
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(task.parameters(), _LARGEST_GRADIENT_NORM)
            optimizer.step()
            losses.append(loss.detach())
            after_step()
        means = np.array([torch.stack(losses).mean().item()])
        losses.clear()
        group.all_reduce(means)
        mean_loss = means.item() / group.world_size
        if not math.isfinite(mean_loss):
            raise InputError(f"The loss became {mean_loss} in epoch {number + 1}. Lower --learning-rate.")
        task.eval()
        with torch.no_grad():
            task.end_epoch((number + 1) / schedule.epochs)
            validation = task.validate()
    return Epoch(mean_loss, validation, time.monotonic() - started)
