"""Resuming a NIC run with the reading that it began with.

A checkpoint of version 1 does not say whether its default reading was `rollouts` or the contrast with other
images. It does hold each epoch's loss, and training is seeded, so repeating the first epoch tells.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from seensaid.base.distributed import current_group
from seensaid.base.progress import log
from seensaid.captioner.methods.nic import REMOVED_OPTION
from seensaid.captioner.model import CaptionerSettings
from seensaid.training.checkpoint import Checkpoint


def with_stored_reading(
    settings: CaptionerSettings,
    checkpoint_of: Callable[[Sequence[str]], Checkpoint],
    first_loss_of: Callable[[CaptionerSettings], float],
    overwrite: bool,
) -> CaptionerSettings:
    """`checkpoint_of` gives the folder's checkpoint as a run with those options of NIC would see it."""
    options = settings.nic_options
    if settings.method != "nic":
        return settings
    if (with_removed := checkpoint_of(sorted([*options, REMOVED_OPTION]))).is_resumable():
        log.info("This run began with --nic-option %s, and goes on without it.", REMOVED_OPTION)
        _migrate(with_removed, checkpoint_of(options))
    if "printed" in options:
        return settings
    contrast = replace(settings, nic_options=[each for each in options if each != "rollouts"])
    rollouts = (
        settings if "rollouts" in options else replace(settings, nic_options=sorted([*options, "rollouts"]))
    )
    old = checkpoint_of(contrast.nic_options)
    if old.is_resumable() and (header := old.header())["version"] == 1:
        log.info("Repeating the first epoch, to find the reading of NIC that %s began with", old.path.parent)
        stored, loss = header["history"][0]["loss"], first_loss_of(contrast)
        is_contrast = math.isclose(loss, stored, rel_tol=1e-6) or (
            abs(loss - stored) <= abs(first_loss_of(rollouts) - stored)
        )
        _migrate(old, checkpoint_of((contrast if is_contrast else rollouts).nic_options))
    elif overwrite:
        return settings
    if settings is not rollouts and checkpoint_of(rollouts.nic_options).is_resumable():
        log.info("This run began with --nic-option rollouts, and goes on with it.")
        return rollouts
    return settings


def _migrate(old: Checkpoint, new: Checkpoint) -> None:
    group = current_group()
    group.barrier()  # Every process must have read the old file.
    if group.is_main:
        old.migrate_to(new)
    group.barrier()
