"""One call of `audit`. It joins the packages that do not know each other: auditing and reviewing."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path

import numpy as np

from seensaid.api.hardware import Hardware, saved_in
from seensaid.auditing.context import VERIFIED_IMAGES, Context
from seensaid.auditing.engines.local import audit_locally
from seensaid.auditing.engines.ray import RayAudit, Survey
from seensaid.auditing.options import CheckOptions
from seensaid.auditing.reduction import Result
from seensaid.auditing.registry import all_issues, check_versions
from seensaid.auditing.saved import SavedPipeline
from seensaid.base import defaults
from seensaid.base.distributed import current_group
from seensaid.base.errors import InputError
from seensaid.base.files import Location, remove, work_folder
from seensaid.base.progress import log
from seensaid.base.ray_session import Engine, connected, workers_of
from seensaid.base.storage import AnyPath, as_path, is_location
from seensaid.data import Dataset, DataSource, ReadOptions, read_dataset, refuse_overwriting
from seensaid.data.image_faults import require_most_images
from seensaid.data.pictures_alone import require_captions_or_none
from seensaid.features import search
from seensaid.findings.folder import AUDIT_FILES, Audit
from seensaid.findings.summary import AuditFacts, DatasetSource, wilson_interval
from seensaid.reviewing.sharded import write_sharded_audit
from seensaid.reviewing.writing import write_audit

_CAUTIONS_SHOWN = 5  # each shard may have its own


@dataclass(frozen=True, kw_only=True)
class AuditRun:
    data: DataSource
    reading: ReadOptions
    sample: int | None
    like: AnyPath | None
    against: DataSource | None
    against_reading: ReadOptions
    options: CheckOptions
    backbone: str
    precision: str
    hardware: Hardware
    engine: Engine
    allow_missing: bool = False
    scratch: Path | None = None
    """Holds the scored batches of a run that cannot be resumed. Others keep theirs in the cache."""

    def write(self, out: AnyPath) -> Audit:
        like = None if self.like is None else self._same_options(saved_in(self.like))
        return self._on_ray(out, like) if self.engine.is_ray else self._here(out, like)

    def _here(self, out: AnyPath, like: SavedPipeline | None) -> Audit:
        dataset = whole = read_dataset(self.data, self.reading)
        require_captions_or_none(whole)
        for caution in whole.cautions[:_CAUTIONS_SHOWN]:
            log.warning("%s: %s", whole.label, caution)
        refuse_overwriting(whole, *(out / name for name in AUDIT_FILES))
        if self.sample is not None:
            dataset = whole.take(
                search.sample(len(whole), self.sample, np.random.default_rng(self.options.seed))
            )
        dataset.require_images()
        if not self.allow_missing:
            require_most_images(dataset)
        # Pictures alone need neither the backbone's cells nor a second model.
        options = (
            self.options
            if whole.has_caption().any()
            else CheckOptions(pairs_only=True, seed=self.options.seed)
        )
        context = replace(self, options=options)._context(like)
        context = replace(context, is_large=dataset.image_count > VERIFIED_IMAGES)
        run_name = hashlib.sha256(str(out.absolute()).encode(errors="replace")).hexdigest()[:16]
        work = (self.scratch or context.encoder.cache_folder / "audits") / run_name
        with audit_locally(dataset, context, like, work) as result:
            if result is not None:
                facts = self._facts(
                    result, len(whole), whole.fingerprint(), is_sample=len(dataset) < len(whole)
                )
                (findings,) = result.findings.loaders
                write_audit(out, dataset, findings(), facts, SavedPipeline.of(result.pipeline).files)
        current_group().barrier()
        return Audit.open(out)

    def _on_ray(self, out: AnyPath, like: SavedPipeline | None) -> Audit:
        source = _source(self.data, self.reading)
        if source["path"] is None or self.sample is not None or current_group().world_size > 1:
            raise InputError(
                "--engine ray audits whole datasets in files, with no --sample or torchrun. Leave it out."
            )
        # The driver only joins the shards' results, and a cluster's head node seldom has a GPU.
        driver = replace(self, hardware=replace(self.hardware, device="cpu", uses_verifier=False))
        with connected(self.engine.ray_address, self.hardware.device, out) as ray:
            workers, against = workers_of(ray), self.against
            survey = workers.call(Survey.of, self.data, self.reading, [out / name for name in AUDIT_FILES])
            identity = [
                (source, survey.versions),
                (self.options, self.backbone, self.precision, check_versions(), like and like.digest()),
                None if against is None else workers.call(lambda: self._read_against(against).fingerprint()),
            ]
            job = RayAudit(
                ray=ray,
                survey=survey,
                work=work_folder(out, "parts", identity),
                fitting_context=partial(self._context, like),
                scoring_context=self._context_of,
                driver_context=driver._context_of,
                device=self.hardware.device,
                seed=self.options.seed,
                allow_missing=self.allow_missing,
            )
            result, outline = job.run(like, needs_fit=against is not None)
            facts = self._facts(result, sum(outline.shard_pairs), fingerprint="", is_sample=False)
            state, read_images = SavedPipeline.of(result.pipeline).files, partial(survey.read_images, workers)
            audit = write_sharded_audit(out, outline, result.findings, facts, state, read_images)
            workers.call(remove, job.work)
        return audit

    def _same_options(self, like: SavedPipeline) -> SavedPipeline:
        """An option may be left out, or repeated from the earlier audit."""
        earlier = like.description
        given = {
            each.name: getattr(self.options, each.name)
            for each in fields(CheckOptions)
            if getattr(self.options, each.name) != each.default
        }
        given.pop("seed", None)  # It still chooses the pairs of --sample.
        given |= {} if self.precision == "auto" else {"precision": self.precision}
        own = asdict(earlier.options) | asdict(earlier.features)
        for name, value in given.items():
            if value != own[name]:
                flag = name.replace("_", "-")
                raise InputError(
                    f"--like keeps the options of {self.like}, whose --{flag} differs. Leave it out."
                )
        return like

    def _context(self, like: SavedPipeline | None) -> Context:
        other = None if self.against is None else self._read_against(self.against)
        if like is None:
            context = self.hardware.new_context(self.options, self.backbone, self.precision)
        else:
            context = self._context_of(like)
        return (
            context
            if other is None
            else replace(context, against=context.encoder.images(other, grid=False, measured=True))
        )

    def _context_of(self, saved: SavedPipeline) -> Context:
        moved = None if self.backbone == defaults.BACKBONE else self.backbone
        return self.hardware.context_of(saved, moved)

    def _read_against(self, other: DataSource) -> Dataset:
        """The flags that `data` needed are tried on the other set too.

        `--images` comes last: where both sets use the same names, it would lead to this set's own pictures.
        """
        given = self.against_reading
        bare = ReadOptions(split=given.split)
        *first, last = (
            [given]
            if other is self.data
            else [replace(given, images=None), bare, given, replace(bare, images=given.images)]
        )
        for reading in first:
            with suppress(InputError):
                (dataset := read_dataset(other, reading)).require_images()
                return dataset
        return read_dataset(other, last)

    def _facts(self, result: Result, pairs: int, fingerprint: str, is_sample: bool) -> AuditFacts:
        context, share = result.pipeline.context, result.noisy_share
        settings = {
            "features": asdict(context.encoder.signature),
            **asdict(context.options),
            "sample": self.sample,
            "allow_missing": self.allow_missing,
        }
        notes = []
        if words := result.pipeline.states.get("wrong_word"):
            settings["claim_prior_shift"] = words.shift
        if context.options.verifier and context.verifies_by_doubt:
            notes.append(
                f"With over {VERIFIED_IMAGES:,} images, the verifier was shown only the most doubted and a "
                "random few. --thorough shows it all of them."
            )
        if self.like is not None:
            settings["like"] = str(self.like)
            notes.append(
                f"The checks were fitted on the dataset of {self.like}, and assume as much noise as it had."
            )
        return AuditFacts(
            noisy_share=share,
            noisy_share_interval=wilson_interval(share, result.scored)
            if is_sample and share is not None
            else None,
            total_pairs=pairs,
            fingerprint=fingerprint,
            settings=settings,
            notes=(*notes, *result.pipeline.notes()),
            issue_types=all_issues(),
            not_checked=result.not_checked,
            source=_source(self.data, self.reading),
        )


def _source(data: DataSource, reading: ReadOptions) -> DatasetSource:
    def absolute(path: Location) -> str:
        return str(as_path(path).absolute())  # without a URL's credentials

    path: str | list[str] | None = None
    if is_location(data):
        path = absolute(data)
    elif isinstance(data, list | tuple) and all(map(is_location, data)):
        path = [absolute(each) for each in data]
    return {
        "path": path,
        "images": None if reading.images is None else absolute(reading.images),
        "split": reading.split,
        "image_column": reading.image_column,
        "caption_column": reading.caption_column,
        "encoding": reading.encoding,
        "config": reading.config,
        "working_folder": str(Path.cwd()),
    }
