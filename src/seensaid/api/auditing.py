"""Finding what is wrong with a dataset's captions."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from seensaid.api.audit_run import AuditRun
from seensaid.api.hardware import Hardware
from seensaid.auditing.auditor import Auditor
from seensaid.auditing.options import CheckOptions
from seensaid.auditing.unfitted import unfitted_pipeline
from seensaid.base import defaults
from seensaid.base.choices import require_range
from seensaid.base.distributed import current_group, distributed_call
from seensaid.base.errors import InputError
from seensaid.base.files import Location, StrPath
from seensaid.base.ray_session import Engine
from seensaid.base.signatures import with_keywords
from seensaid.base.storage import as_path
from seensaid.data import DataSource, ReadArguments, ReadOptions
from seensaid.findings.folder import Audit
from seensaid.reviewing.replacing import refuse_replacing_other


@distributed_call()
@with_keywords(ReadArguments)
def audit(
    data: DataSource,
    out: Location | None = None,
    *,
    like: Location | Audit | None = None,
    against: DataSource | None = None,
    quick: bool = False,
    thorough: bool = False,
    verifier: str | None = None,
    verifier_url: str | None = None,
    pairs_only: bool = False,
    sample: int | None = None,
    keep: Sequence[str] = (),
    backbone: str = defaults.BACKBONE,
    precision: str = "auto",
    device: str = "auto",
    cache: StrPath | None = None,
    seed: int = 0,
    allow_missing: bool = False,
    overwrite: bool = False,
    against_split: str | None = None,
    engine: str = "local",
    ray_address: str | None = None,
    **read_arguments: Unpack[ReadArguments],
) -> Audit:
    """Find mismatched pairs, wrong words and what is left unsaid, and write the results in the folder `out`.

    Without `out`, they last as long as the object that is returned. `like` is an earlier audit, whose fitted
    state and options then score these pairs. `against` is another dataset whose pictures this one should not
    hold, and `against_split` a split of that one or else of `data`.

    Claims are put to a verifier: all of them up to 2,000 images or if `thorough`, and else the most doubted.
    `verifier` names another model than the default, and `verifier_url` a server that runs it; either implies
    `thorough`. `quick` uses the backbone alone, and `pairs_only` skips the words too. `sample` audits that
    many random pairs, to estimate the noisy share. `keep` is never blamed.

    Many missing or unreadable images stop it, unless you `allow_missing`.

    With `engine="ray"`, actors score the shards: of the cluster at `ray_address`, or of a new local one.
    """
    require_range("sample", 2 if sample is None else sample, 2)
    reading = ReadOptions(**read_arguments)
    if against is None and against_split is not None and reading.split is None:
        raise InputError("--against-split needs --split too, or every picture of that split would be a leak.")
    if verifier is not None and verifier_url is None and Path(verifier).is_dir():
        verifier = str(Path(verifier).resolve())
    run = AuditRun(
        data=data,
        reading=reading,
        sample=sample,
        like=None if like is None else like.folder if isinstance(like, Audit) else as_path(like),
        against=data if against is None and against_split is not None else against,
        against_reading=replace(reading, split=against_split),
        options=CheckOptions(
            thorough=thorough or verifier is not None or verifier_url is not None,
            verifier=verifier,
            pairs_only=pairs_only,
            keep=(keep,) if isinstance(keep, str) else tuple(keep),
            seed=seed,
            quick=quick,
        ),
        backbone=backbone,
        precision=precision,
        hardware=Hardware(device=device, cache=cache, verifier_url=verifier_url),
        engine=Engine(engine, ray_address),
        allow_missing=allow_missing,
    )
    if out is None:
        return _audit_in_temporary_folder(run)
    folder = as_path(out)
    if folder.is_file():
        raise InputError(f"{folder} is a file, and an audit is a folder. Choose another --out.")
    refuse_replacing_other(folder, overwrite, in_parquet=run.engine.is_ray)
    return run.write(folder)


def load_auditor(
    audit: Location | Audit | None = None,
    *,
    backbone: str | None = None,
    verifier_url: str | None = None,
    device: str = "auto",
    cache: StrPath | None = None,
) -> Auditor:
    """The state that `audit` fitted, ready to `score` more pairs. `backbone` is a moved one's new place.

    Without `audit` nothing is fitted, and pairs are scored on the calibration that seensaid ships.
    """
    hardware = Hardware(device=device, cache=cache, verifier_url=verifier_url)
    if audit is None:
        return Auditor(unfitted_pipeline(hardware.new_context(CheckOptions(), backbone or defaults.BACKBONE)))
    return Auditor(hardware.restore(audit, backbone))


def _audit_in_temporary_folder(run: AuditRun) -> Audit:
    if current_group().world_size > 1:
        raise InputError("Under torchrun every process opens the same audit. Give its folder as `out`.")
    folder = Path(tempfile.mkdtemp(prefix="seensaid-"))
    try:
        result = replace(replace(run, scratch=folder).write(folder), is_temporary=True)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result
