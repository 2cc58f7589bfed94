"""The captioners of Fu et al.'s experiments, and the noisy data that each is trained on."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from seensaid.base import defaults
from seensaid.base.errors import InputError
from seensaid.base.files import read_json, write_json
from seensaid.base.progress import log
from seensaid.captioner.architectures import ARCHITECTURES
from seensaid.captioner.loading import CaptionerInputs, load_captioner
from seensaid.captioner.model import CaptionerSettings
from seensaid.captioner.robust_pairs import WeightedPairs, weigh_pairs
from seensaid.captioner.run import CaptionerRun, default_schedule
from seensaid.corruption import noise
from seensaid.data import Dataset
from seensaid.data.objects import read_objects
from seensaid.experiments.corpus import Corpus, some_images
from seensaid.experiments.nic_words import record_word_scores
from seensaid.experiments.study import Study
from seensaid.features import Detector, Encoder
from seensaid.training import ModelFolder, Schedule
from seensaid.training.encoded import EncodedPairs


class Scale(NamedTuple):
    images: tuple[int, int, int] | None
    """The most images for training, validation and test. None is all."""
    second_stage_epochs: int | None


SCALES = {"reduced": Scale((2000, 200, 500), 1), "full": Scale(None, None)}
_MOST_VALIDATION_IMAGES = 500
STAND_IN_RATIO = 0.2
"""The top of the paper's estimate for Conceptual Captions."""


@dataclass(frozen=True)
class Run:
    noise: str
    """`uniform`, `asymmetric`, or `natural` for a dataset that is noisy as it comes."""
    ratio: float = 0
    arch: str = "puret"
    method: str = "plain"
    options: tuple[str, ...] = ()
    self_critical: bool = False

    def second_stage(self) -> Run:
        return replace(self, self_critical=True)


class Data(NamedTuple):
    train: EncodedPairs
    validation: EncodedPairs | None
    test: EncodedPairs


@dataclass(frozen=True)
class NicStudy:
    study: Study
    noisy: Corpus | None
    scale: str
    seeds: range
    detector: str

    def actual(self, run: Run) -> Run:
        """Without a noisy dataset of the user's, shuffled captions stand in for one."""
        stands_in = run.noise == "natural" and self.noisy is None
        return replace(run, noise="uniform", ratio=STAND_IN_RATIO) if stands_in else run

    def folder(self, run: Run, seed: int) -> Path:
        """Its name holds all that the folder's setup does not fix."""
        run = self.actual(run)
        data = f"natural{self._noisy_name}" if run.noise == "natural" else f"{run.noise}{100 * run.ratio:.0f}"
        detector = self.inputs(run).detector
        arch = f"{run.arch}-{detector.signature.revision[:6]}" if detector else run.arch
        parts = [self.scale, data, arch, run.method, *run.options, *["second"] * run.self_critical]
        return self.study.folder / "models" / "-".join([*parts, f"seed{seed}"])

    def is_trained(self, run: Run, seed: int) -> bool:
        return (self.folder(run, seed) / "model.json").exists()

    def settings(self, run: Run) -> CaptionerSettings:
        is_older = run.method == "nic" and self.study.setup.nic_rollouts
        return CaptionerSettings(
            arch=run.arch,
            size=self.study.setup.size,
            method=run.method,
            nic_options=(*run.options, "rollouts") if is_older else run.options,
            self_critical=run.self_critical,
        )

    def schedule(self, run: Run, seed: int) -> Schedule:
        setup, usual = self.study.setup, default_schedule(self.settings(run))
        if run.self_critical:
            return usual.adjusted(SCALES[self.scale].second_stage_epochs or setup.epochs, None, None, seed)
        return usual.adjusted(setup.epochs, None, setup.learning_rate, seed)

    def inputs(self, run: Run) -> CaptionerInputs:
        reads_regions = ARCHITECTURES[run.arch].reads_regions
        return CaptionerInputs(self._encoder, detector=self._detector if reads_regions else None)

    def splits(self, run: Run) -> tuple[Dataset, Dataset | None, Dataset]:
        return self._splits[self.actual(run).noise == "natural"]

    def data(self, run: Run) -> Data:
        """Before any noise is added."""
        natural = self.actual(run).noise == "natural"
        if natural not in self._encoded:
            train, validation, test = self._splits[natural]
            encode = partial(EncodedPairs.encode, self._encoder, grid=True)
            self._encoded[natural] = Data(
                encode(train), encode(validation) if validation else None, encode(test)
            )
        return self._encoded[natural]

    def model(self, run: Run, seed: int) -> Path:
        run, folder = self.actual(run), ModelFolder(self.folder(run, seed))
        if self.is_trained(run, seed):
            return folder.path
        first = self.model(replace(run, self_critical=False), seed) if run.self_critical else None
        log.info("Training the captioner %s", folder.path.name)
        clean, validation, _ = self.data(run)
        train = self._with_noise(clean, run, seed)
        noisy = (run.noise, run.ratio, seed)
        if run.method == "robust" and noisy not in self._weighted:
            self._weighted[noisy] = weigh_pairs(train, seed, None)
        watched = run.ratio and run == Run(run.noise, run.ratio, method="nic")
        CaptionerRun(
            settings=self.settings(run),
            schedule=self.schedule(run, seed),
            inputs=self.inputs(run),
            weighted=self._weighted.get(noisy),
            first_stage=load_captioner(first, device=self.study.device, cache=self.study.cache).captioner
            if first
            else None,
            watch=partial(record_word_scores, clean.dataset, train.dataset, self.word_scores(run, seed))
            if watched
            else None,
        ).train(folder, train, validation, overwrite=False)
        return folder.path

    def word_scores(self, run: Run, seed: int) -> Path:
        return self.folder(run, seed).with_suffix(".words.json")

    def captions(self, run: Run, seed: int) -> list[str]:
        """Of the test images."""
        path = self.model(run, seed) / "test-captions.json"
        if not path.exists():
            captioner = load_captioner(
                path.parent, device=self.study.device, cache=self.study.cache
            ).captioner
            source = self.inputs(run).of_pairs(self.data(run).test)
            write_json(path, list(captioner.captions(source, defaults.BEAMS)))
        return list(read_json(path))

    def objects(self) -> list[Path]:
        corpus = self.study.corpus
        if corpus.train_objects is None:
            raise InputError(
                f"Asymmetric noise needs true objects beside {corpus.train.label}. "
                "Add objects_train.json, or COCO's instances files."
            )
        return [corpus.train_objects, *corpus.more_train_objects]

    def _with_noise(self, clean: EncodedPairs, run: Run, seed: int) -> EncodedPairs:
        dataset, rng = clean.dataset, np.random.default_rng(seed)
        if not (count := round(run.ratio * len(dataset))):
            return clean
        if run.noise == "uniform":
            changes = noise.uniform(dataset, count, rng)
        else:
            changes = noise.asymmetric(dataset, count, rng, read_objects(self.objects(), dataset).present)
        sources = pa.array(
            [changes[pair].source if pair in changes else pair for pair in range(len(dataset))]
        )
        tags = None if dataset.tags is None else dataset.tags.take(sources)
        return replace(clean, dataset=replace(dataset, captions=dataset.captions.take(sources), tags=tags))

    @cached_property
    def _splits(self) -> dict[bool, tuple[Dataset, Dataset | None, Dataset]]:
        most = SCALES[self.scale].images
        return {
            natural: (
                some_images(corpus.train, most and most[0]),
                some_images(corpus.val, most[1] if most else _MOST_VALIDATION_IMAGES) if corpus.val else None,
                some_images(corpus.test, most and most[2]),
            )
            for natural, corpus in ((False, self.study.corpus), (True, self.noisy))
            if corpus
        }

    @cached_property
    def _encoded(self) -> dict[bool, Data]:
        return {}

    @cached_property
    def _weighted(self) -> dict[tuple[str, float, int], WeightedPairs]:
        """One audit of each noisy set serves every architecture and both stages."""
        return {}

    @cached_property
    def _noisy_name(self) -> str:
        assert self.noisy
        return hashlib.sha256(self.noisy.fingerprint().encode()).hexdigest()[:8]

    @cached_property
    def _encoder(self) -> Encoder:
        return self.study.encoder()

    @cached_property
    def _detector(self) -> Detector:
        return Detector(self.detector, device=self._encoder.device, cache=self.study.cache)
