"""`clean --tidy` with no audit. It reads no image, so a crawl can be thinned before it is downloaded."""

from __future__ import annotations

from dataclasses import fields

import numpy as np

from seensaid.base.errors import InputError
from seensaid.base.progress import progress
from seensaid.cleaning.changes import Change
from seensaid.cleaning.options import CleanOptions
from seensaid.cleaning.outputs import Outputs
from seensaid.cleaning.run import Cleaning
from seensaid.cleaning.tidying.tidier import SAMPLE, Tidier
from seensaid.data import Dataset
from seensaid.data.dataset import spread

_BOILERPLATE = "boilerplate"


def require_no_audit_needed(options: CleanOptions, **others: object) -> None:
    if not options.tidy:
        raise InputError("Give --findings, the folder that audit wrote. Only --tidy works without it.")
    default = CleanOptions(tidy=True, drop=options.drop)
    given = [
        each.name for each in fields(options) if getattr(options, each.name) != getattr(default, each.name)
    ]
    flags = [f"--{name.replace('_', '-')}" for name in [*given, *(n for n, value in others.items() if value)]]
    flags += [f"--drop {name}" for name in options.drop if name != _BOILERPLATE]
    if flags:
        raise InputError(f"{flags[0]} needs an audit. Run audit, and give its folder as --findings.")


def tidy_dataset(dataset: Dataset, options: CleanOptions, outputs: Outputs) -> Cleaning:
    dataset.require_captions()
    outputs.check(dataset, [])
    tidier = Tidier.of(dataset.captions.take(spread(len(dataset), SAMPLE)).to_pylist(), dataset.is_tag_list)
    by_folder, changes = dataset.captioned_by_folder(), {}
    with progress("Tidying captions", len(dataset)) as advance:
        for position, row in enumerate(dataset.rows()):
            advance(1)
            old = row["caption"]
            new, reason = tidier.tidied(old), "tidy"
            if by_folder[position]:
                continue
            if not old.strip():
                new, reason = None, "empty_caption"
            elif new is not None and _BOILERPLATE in options.drop and tidier.is_boilerplate(old, new):
                new, reason = None, _BOILERPLATE
            if new != old:
                changes[position] = Change(
                    row["id"], row["image"], "drop" if new is None else "edit", reason, old, new
                )
    keep = np.delete(
        np.arange(len(dataset)), [at for at, change in changes.items() if change.action == "drop"]
    )
    outputs.write(dataset, keep, changes)
    return Cleaning.of(len(dataset), len(keep), changes.values())
