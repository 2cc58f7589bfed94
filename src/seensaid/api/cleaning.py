"""`clean`: a copy of a dataset without what its audit found wrong."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

from seensaid.base.errors import InputError
from seensaid.base.files import Location, StrPath
from seensaid.base.progress import log
from seensaid.base.ray_session import Engine, connected, workers_of
from seensaid.base.signatures import with_keywords
from seensaid.base.storage import as_path
from seensaid.cleaning.on_ray import clean_on_ray
from seensaid.cleaning.options import CleanOptions
from seensaid.cleaning.outputs import Outputs
from seensaid.cleaning.run import Cleaning, clean_dataset
from seensaid.cleaning.tidying.run import require_no_audit_needed, tidy_dataset
from seensaid.data import DataSource, ReadArguments, ReadOptions, read_dataset
from seensaid.data.shards import list_shards
from seensaid.findings.folder import Audit
from seensaid.findings.selection import names_to_drop


@with_keywords(ReadArguments)
def clean(
    data: DataSource,
    *,
    findings: Location | Audit | None = None,
    out: Location | None = None,
    decisions: Location | None = None,
    drop: str | Iterable[str] = (),
    min_match: float | None = None,
    keep_best: float | None = None,
    min_side: int | None = None,
    max_side: int | None = None,
    max_aspect: float | None = None,
    tidy: bool = False,
    drop_sentences: bool = False,
    fix_words: bool = False,
    edit_below: float | None = None,
    append_unsaid: bool = False,
    min_seen: float | None = None,
    recaption: bool = False,
    writer: str | None = None,
    writer_url: str | None = None,
    ids_only: bool = False,
    changes: Location | None = None,
    dry_run: bool = False,
    device: str = "auto",
    cache: StrPath | None = None,
    overwrite: bool = False,
    engine: str = "local",
    ray_address: str | None = None,
    **read_arguments: Unpack[ReadArguments],
) -> Cleaning:
    """Write `data` to `out`, in its own format, without its mismatched and faulty pairs.

    `findings` is the audit of `data`. A reviewer's `decisions` overrule everything else: by default those
    saved in the audit's folder, else a file exported from its report, or "none". `drop` names more warnings
    or issues to drop. `min_match`, or the share `keep_best`, replaces the audit's cut. `min_side` and
    `max_side` bound an image's shorter and longer side in pixels, and `max_aspect` their ratio.

    `tidy` removes what describes nothing: stock suffixes, chat, leftover tokens, HTML, and tags of cameras
    and awards. It alone works without `findings`, and then reads no image.

    `fix_words` replaces or removes false words and tags, and `drop_sentences` cuts the sentences that are
    still false. Both act on a reliability under `edit_below` (0.2, or 0.4 for a tag).
    `append_unsaid` adds what is not named, if the verifier confirmed it and it is seen with a probability
    of `min_seen` (0.8) or more.
    `recaption` has a vision-language model write a caption in place of one that would be dropped, and keeps
    it if the audit passes it. `writer` names that model, and `writer_url` a server that runs it.

    With `ids_only`, `out` is a list of the kept ids. `changes` names a CSV file for the list of changes.
    A `dry_run` writes nothing, and needs no `out`. With `engine="ray"`, Ray's workers clean the shards.
    """
    options = CleanOptions(
        drop=names_to_drop(drop),
        min_match=min_match,
        keep_best=keep_best,
        min_side=min_side,
        max_side=max_side,
        max_aspect=max_aspect,
        tidy=tidy,
        drop_sentences=drop_sentences,
        fix_words=fix_words,
        edit_below=edit_below,
        append_unsaid=append_unsaid,
        min_seen=min_seen,
    )
    outputs = Outputs(out=out, changes=changes, ids_only=ids_only, dry_run=dry_run, overwrite=overwrite)
    if (writer or writer_url) and not recaption:
        raise InputError("--writer and --writer-url choose the model of --recaption. Give that flag too.")
    if recaption and keep_best is not None:
        raise InputError("--keep-best ranks the audited captions, and --recaption writes others. Drop one.")
    if ids_only and (options.edits_captions or recaption):
        raise InputError("--ids-only writes no captions. Leave out the flags that edit them.")
    reading = ReadOptions(**read_arguments)
    if findings is None:
        require_no_audit_needed(options, decisions=decisions, recaption=recaption, engine=engine != "local")
        return tidy_dataset(read_dataset(data, reading), options, outputs)
    audit = Audit.open(findings)
    reading = _as_audited(reading, audit)
    if Engine(engine, ray_address).is_ray:
        shards = list_shards(data, reading)
        if shards.is_sharded and "shard_pairs" in audit.summary["dataset"] and not (dry_run or recaption):
            with connected(ray_address, out=None if out is None else as_path(out)) as ray:
                return clean_on_ray(workers_of(ray), shards, audit, decisions, options, outputs)
        log.info("Running here: Ray cleans only a dataset in shards, with no --dry-run or --recaption.")
    dataset, recaptioner = read_dataset(data, reading), None
    if recaption:  # Imported late, since without it `clean` needs no torch.
        from seensaid.api.hardware import Hardware
        from seensaid.auditing.auditor import Auditor
        from seensaid.cleaning.recaption import Recaptioner, has_independent_verifier
        from seensaid.vlm import ModelChoice

        choice = ModelChoice(name=writer, url=writer_url, device=device, cache=cache)
        hardware = Hardware(device=device, cache=cache, uses_verifier=has_independent_verifier(audit, choice))
        recaptioner = Recaptioner(choice, Auditor(hardware.restore(audit)))
    return clean_dataset(dataset, audit, decisions, options, outputs, recaptioner)


def _as_audited(reading: ReadOptions, audit: Audit) -> ReadOptions:
    """The split is not taken over, since a copy of one split lacks the others."""
    recorded = audit.summary["dataset"].get("source") or {}
    names = ("image_column", "caption_column", "encoding", "config")
    return replace(reading, **{name: getattr(reading, name) or recorded.get(name) for name in names})
