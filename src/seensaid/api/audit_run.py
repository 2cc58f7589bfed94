"""One call of `audit`. It joins the packages that do not know each other: auditing, tagger and reviewing."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

import numpy as np

from seensaid.auditing.context import Context
from seensaid.auditing.engines.local import audit_locally
from seensaid.auditing.options import CheckOptions
from seensaid.auditing.pipeline import Pipeline, Result
from seensaid.auditing.registry import all_issues
from seensaid.auditing.saved import SavedPipeline
from seensaid.base import defaults
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.base.team import current_team
from seensaid.data import Dataset, DataSource, ReadOptions, read_dataset, refuse_overwriting
from seensaid.features import Encoder, search
from seensaid.findings.folder import AUDIT_FILES, STATE_FOLDER, Audit
from seensaid.findings.summary import AuditFacts, DatasetSource, wilson_interval
from seensaid.reviewing.writing import write_audit


@dataclass(frozen=True, kw_only=True)
class Hardware:
    device: str
    cache: StrPath | None

    def context(self, options: CheckOptions, encoder: Encoder) -> Context:
        if options.tagger is None:
            return Context(options=options, encoder=encoder)
        from seensaid.tagger.evidence import AuditTagger
        from seensaid.tagger.loading import load_tagger

        tagger = AuditTagger(load_tagger(options.tagger, device=self.device, cache=self.cache))
        return Context(options=options, encoder=encoder, tagger=tagger)

    def context_of(
        self, saved: SavedPipeline, backbone: str | None = None, tagger: str | None = None
    ) -> Context:
        """`backbone` and `tagger` are the new places of folders that have moved."""
        options = saved.description.options
        encoder = Encoder.matching(
            saved.description.features, device=self.device, cache=self.cache, backbone=backbone
        )
        return self.context(replace(options, tagger=tagger or options.tagger), encoder)


def restore(audit: StrPath, hardware: Hardware, backbone: str | None) -> Pipeline:
    saved = _saved_in(audit)
    return saved.restore(hardware.context_of(saved, backbone))


@dataclass(frozen=True, kw_only=True)
class AuditRun:
    data: DataSource
    reading: ReadOptions
    sample: int | None
    like: StrPath | None
    against: DataSource | None
    against_reading: ReadOptions
    options: CheckOptions
    backbone: str
    precision: str
    hardware: Hardware

    def write(self, out: Path) -> Audit:
        SavedPipeline.refuse_replacing_other(out / STATE_FOLDER)
        like = None if self.like is None else self._same_options(_saved_in(self.like))
        dataset = whole = read_dataset(self.data, self.reading)
        whole.require_captions()
        refuse_overwriting(whole, *(out / name for name in AUDIT_FILES))
        if self.sample is not None:
            dataset = whole.take(
                search.sample(len(whole), self.sample, np.random.default_rng(self.options.seed))
            )
        dataset.require_images()
        context = self._context(like)
        with audit_locally(dataset, context, like, str(out.absolute())) as result:
            if result is not None:
                facts = self._facts(
                    result, len(whole), whole.fingerprint(), is_sample=len(dataset) < len(whole)
                )
                write_audit(out, dataset, result.findings, facts, SavedPipeline.of(result.pipeline).files)
        current_team().wait()
        return Audit.open(out)

    def _same_options(self, like: SavedPipeline) -> SavedPipeline:
        """An option may be left out, or repeated from the earlier audit."""
        earlier = like.description
        given = {
            each.name: getattr(self.options, each.name)
            for each in fields(CheckOptions)
            if getattr(self.options, each.name) != each.default
        }
        given.pop("seed", None)  # It still chooses the pairs of --sample.
        if earlier.options.tagger:
            given.pop("tagger", None)  # It may have moved, and is known by its weights.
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
        hardware = self.hardware
        other = None if self.against is None else self._read_against(self.against)
        if like is None:
            encoder = Encoder(
                self.backbone, precision=self.precision, device=hardware.device, cache=hardware.cache
            )
            context = hardware.context(self.options, encoder)
        else:
            context = hardware.context_of(
                like, None if self.backbone == defaults.BACKBONE else self.backbone, self.options.tagger
            )
        return (
            context
            if other is None
            else replace(context, against=context.encoder.images(other, grid=False, measured=True))
        )

    def _read_against(self, other: DataSource) -> Dataset:
        """The other set is read as `data` is, or else without the flags that only `data` needed."""
        try:
            dataset = read_dataset(other, self.against_reading)
            dataset.require_images()
        except InputError:
            return read_dataset(other, ReadOptions(split=self.against_reading.split))
        return dataset

    def _facts(self, result: Result, pairs: int, fingerprint: str, is_sample: bool) -> AuditFacts:
        context, share = result.pipeline.context, result.noisy_share
        settings = {
            "features": asdict(context.encoder.signature),
            **asdict(context.options),
            "sample": self.sample,
        }
        notes = ["Every score is held out: no model judged an image that it was fitted on."]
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
            source=_source(self.data, self.reading),
        )


def _saved_in(audit: StrPath) -> SavedPipeline:
    return SavedPipeline.read(Audit.open(audit).folder / STATE_FOLDER)


def _source(data: DataSource, reading: ReadOptions) -> DatasetSource:
    def absolute(path: StrPath) -> str:
        return str(Path(path).expanduser().absolute())

    path: str | list[str] | None = None
    if isinstance(data, str | os.PathLike):
        path = absolute(data)
    elif isinstance(data, list | tuple) and all(isinstance(each, str | os.PathLike) for each in data):
        path = [absolute(each) for each in data]
    return {
        "path": path,
        "images": None if reading.images is None else absolute(reading.images),
        "split": reading.split,
        "image_column": reading.image_column,
        "caption_column": reading.caption_column,
        "working_folder": str(Path.cwd()),
    }
