"""The plain captioner that the cleaning experiments train on each version of a set."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from seensaid.api.auditing import audit
from seensaid.base.progress import log
from seensaid.captioner.loading import CaptionerInputs, load_captioner
from seensaid.captioner.model import CaptionerSettings
from seensaid.captioner.run import CaptionerRun, default_schedule
from seensaid.data import Dataset
from seensaid.experiments.study import Study
from seensaid.features import Encoder
from seensaid.findings.folder import SUMMARY_FILE, Audit
from seensaid.training import ModelFolder
from seensaid.training.encoded import EncodedPairs


@dataclass(frozen=True)
class PlainCaptioners:
    study: Study
    batch_size: int

    def train(self, folder: Path, dataset: Dataset, pairs_seen: int, seed: int) -> Path:
        """With the same `pairs_seen`, a smaller set is not also trained for less time."""
        if not (folder / "model.json").exists():
            log.info("Training the captioner %s", folder.name)
            settings = CaptionerSettings(arch="puret", size=self.study.setup.size, method="plain")
            epochs = round(pairs_seen / len(dataset))
            schedule = default_schedule(settings).adjusted(epochs, self.batch_size, None, seed)
            run = CaptionerRun(
                settings=settings,
                schedule=replace(schedule, least_steps=1),
                inputs=CaptionerInputs(self.encoder),
            )
            run.train(ModelFolder(folder), self.encode(dataset), None, False)
        return folder

    def captions(self, model: Path, images: EncodedPairs) -> list[str]:
        captioner = load_captioner(model, device=self.study.device, cache=self.study.cache).captioner
        return list(captioner.captions(CaptionerInputs(self.encoder).of_pairs(images), beams=1))

    def audit(self, dataset: Dataset, folder: Path) -> Audit:
        """The default one, on the captioners' features."""
        if (folder / SUMMARY_FILE).exists():
            return Audit.open(folder)
        return audit(
            dataset,
            folder,
            backbone=self.study.setup.backbone,
            precision=self.encoder.signature.precision,
            device=self.study.device,
            cache=self.study.cache,
            overwrite=True,
        )

    def encode(self, dataset: Dataset) -> EncodedPairs:
        return EncodedPairs.encode(self.encoder, dataset, grid=True)

    @cached_property
    def encoder(self) -> Encoder:
        return self.study.encoder()
