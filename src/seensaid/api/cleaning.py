"""`clean`: a copy of a dataset without what its audit found wrong."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seensaid.base.errors import InputError
from seensaid.base.files import StrPath, atomic, refuse_existing, write_text
from seensaid.cleaning.changes import Change, Rules, write_changes
from seensaid.data import Dataset, DataSource, ReadOptions, check_destination, read_dataset, write_dataset
from seensaid.data.image_files import is_image_name
from seensaid.data.writing import copy_is_folder
from seensaid.findings.decisions import Decision, read_decisions
from seensaid.findings.folder import AUDIT_FILES, Audit
from seensaid.findings.record import Finding


@dataclass(frozen=True, kw_only=True)
class Cleaning:
    """What `clean` did, or in a dry run would do."""

    pairs: int
    kept: int
    changes: list[Change] = field(repr=False)
    """Every dropped or edited pair, in the dataset's order."""


def clean(
    data: DataSource,
    *,
    findings: StrPath | Audit,
    out: StrPath,
    decisions: StrPath | None = None,
    min_match: float | None = None,
    fix_words: bool = False,
    append_unsaid: bool = False,
    ids_only: bool = False,
    changes: StrPath | None = None,
    dry_run: bool = False,
    images: StrPath | None = None,
    split: str | None = None,
    image_column: str | None = None,
    caption_column: str | None = None,
    overwrite: bool = False,
) -> Cleaning:
    """Write `data` to `out`, in its own format, without its mismatched and faulty pairs.

    `findings` is the audit of `data`, and `decisions` a file exported from that audit's report, which
    overrules everything else. `min_match` replaces the audit's cut. `fix_words` puts in the likelier
    words, and `append_unsaid` adds what is seen but not named. With `ids_only`, `out` is a list of the
    kept ids. `changes` names a CSV file for the list of changes. A `dry_run` writes nothing.
    """
    if ids_only and (fix_words or append_unsaid):
        raise InputError("--ids-only writes no captions. Leave out --fix-words and --append-unsaid.")
    audit = findings if isinstance(findings, Audit) else Audit.open(findings)
    options = ReadOptions(
        images=images, split=split, image_column=image_column, caption_column=caption_column
    )
    dataset = read_dataset(data, options)
    _require_audit_of(dataset, audit)
    rules = Rules(
        decisions={} if decisions is None else _decisions_on(dataset, audit, Path(decisions)),
        min_match=min_match,
        fix_words=fix_words,
        append_unsaid=append_unsaid,
        is_tag_list=dataset.is_tag_list,
    )

    if str(out).endswith("/") and (ids_only or not copy_is_folder(dataset)):
        raise InputError(f"--out {out} names a folder, and this output is one file. Give the file's name.")
    out = Path(out)
    in_use = [audit.folder / name for name in AUDIT_FILES] + ([Path(decisions)] if decisions else [])
    _check_output(out, dataset, in_use, is_copy=not ids_only, overwrite=overwrite or dry_run)
    if changes is not None:
        _check_output(Path(changes), dataset, [*in_use, out], is_copy=False, overwrite=overwrite or dry_run)

    planned = map(rules.change, _findings_on(dataset, audit))
    changed = {position: change for position, change in enumerate(planned) if change}
    dropped = [position for position, change in changed.items() if change.action == "drop"]
    keep = np.delete(np.arange(len(dataset)), dropped)
    listed = [changed[position] for position in (dropped if ids_only else changed)]
    if not dry_run:
        # `out` lands last, so that a disk that fills up leaves nothing to block a rerun.
        with atomic(out) as staged:
            if ids_only:
                _write_ids(staged, dataset.pair_ids.take(keep).to_pylist())
            else:
                _write_copy(staged, dataset, keep, changed)
            if changes is not None:
                write_changes(_staged_with(Path(changes), out, staged), listed)
    return Cleaning(pairs=len(dataset), kept=len(keep), changes=listed)


def _require_audit_of(dataset: Dataset, audit: Audit) -> None:
    audited = audit.summary["dataset"]
    if audited["fingerprint"] != dataset.fingerprint():
        raise InputError(
            f"{audit.folder} is the audit of another dataset ({audited['label']}), or {dataset.label} has "
            "changed since. Give the same --split and columns as to audit, or audit it again."
        )
    if audit.summary["pairs"] < len(dataset):
        raise InputError(
            f"{audit.folder} covers a sample of {audit.summary['pairs']:,} of the {len(dataset):,} pairs. "
            "Run audit without --sample."
        )


def _findings_on(dataset: Dataset, audit: Audit) -> Iterator[Finding]:
    """Pairs are dropped by position, so a findings file that was sorted or edited must not pass."""
    rows = dataset.rows()
    for number, finding in enumerate(audit.findings(), 1):
        if next(rows, None) != {
            "id": finding["id"],
            "image": finding["image"],
            "caption": finding["caption"],
        }:
            raise InputError(
                f"{audit.folder}: finding {number} is not about pair {number} of {dataset.label}. "
                "Run audit again, and make corrections in the report."
            )
        yield finding


def _decisions_on(dataset: Dataset, audit: Audit, path: Path) -> dict[str, Decision]:
    decisions = read_decisions(path, audit.summary["dataset"]["fingerprint"])
    ids = pa.array(decisions, dataset.pair_ids.type)
    if unknown := ids.filter(pc.invert(pc.is_in(ids, dataset.pair_ids))).to_pylist():
        raise InputError(
            f"{path}: {dataset.label} has no pair {unknown[0]!r}. Correct or remove its decision."
        )
    return decisions


def _check_output(
    path: Path, dataset: Dataset, in_use: list[Path], *, is_copy: bool, overwrite: bool
) -> None:
    target = path.resolve()
    for other in in_use:
        if other.resolve().is_relative_to(target):
            raise InputError(f"Writing {path} would replace {other}. Choose another path.")
    if is_copy:
        check_destination(dataset, path)
    elif path.is_dir():
        raise InputError(f"{path} is a folder, and the list is one file. Choose another path.")
    elif _is_part_of(dataset, target):
        raise InputError(f"Writing {path} would change {dataset.label} itself. Choose a path outside it.")
    refuse_existing(path, overwrite)


def _is_part_of(dataset: Dataset, file: Path) -> bool:
    layout = dataset.layout
    return (
        is_image_name(file.name)
        or (file.exists() and _has_an_image_beside(file))
        or any(file == source.path.resolve() for source in layout.sources)
        or (layout.folder is not None and file.is_relative_to(layout.folder.resolve()))
    )


def _has_an_image_beside(file: Path) -> bool:
    """Whether it is a side-car file, as `a.txt` and `a.jpg.txt` are of `a.jpg`."""
    return any(
        is_image_name(each.name) and file.stem in (each.stem, each.name) for each in file.parent.iterdir()
    )


def _staged_with(path: Path, out: Path, staged: Path) -> Path:
    """A file that belongs inside the copy's folder must arrive with it."""
    path, out = path.resolve(), out.resolve()
    return staged / path.relative_to(out) if path.is_relative_to(out) else path


def _write_copy(out: Path, dataset: Dataset, keep: np.ndarray, changed: dict[int, Change]) -> None:
    if not len(keep):
        raise InputError(f"No pair of {dataset.label} would be left. See why with --dry-run.")
    captions = {position: c.new_caption for position, c in changed.items() if c.new_caption is not None}
    write_dataset(dataset, out, keep=keep, captions=captions)


def _write_ids(out: Path, ids: list[str]) -> None:
    if broken := [pair_id for pair_id in ids if pair_id.splitlines() != [pair_id]]:
        raise InputError(f"The id {broken[0]!r} does not fit on one line. Leave out --ids-only.")
    write_text(out, "".join(f"{pair_id}\n" for pair_id in ids))
