"""The models that experiments share. Each is trained once, and kept in the output folder."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from seensaid.api.evaluation import evaluate
from seensaid.api.training import train_captioner, train_tagger
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.base.progress import log
from seensaid.experiments.corpus import Corpus, write_category_words
from seensaid.features import Encoder
from seensaid.tagger.loading import load_tagger
from seensaid.tagger.model import Logits
from seensaid.training.encoded import EncodedPairs


@dataclass(frozen=True, kw_only=True)
class Setup:
    """Everything but the data that decides a result."""

    backbone: str
    weak_backbone: str
    grid: int
    tune_trunk: bool
    epochs: int | None
    size: str
    seed: int
    learning_rate: float | None = None
    """Of the first stage of Fu et al.'s captioners, and of fine-tuning."""
    nic_rollouts: bool = False
    """Whether NIC's models have the `rollouts` option, as all did in release 0.1.0."""


@dataclass(frozen=True)
class Variant:
    method: str
    head: str = "noisy-or"
    relevance: str = "image"
    weak: bool = False
    tuned: bool | None = None
    """None follows the setup."""


class Labels(NamedTuple):
    train: Path
    test: Path
    words: Path


class Predictions(NamedTuple):
    logits: Logits
    vocabulary: list[str]
    test: EncodedPairs


@dataclass(frozen=True)
class Study:
    corpus: Corpus
    tags: Corpus | None
    setup: Setup
    folder: Path
    device: str
    cache: StrPath | None
    seeds: int = 1
    """How many are averaged, counted from the setup's."""
    prefix: str = ""
    precision: str = "auto"

    def encoder(self) -> Encoder:
        running: dict[str, Any] = {"precision": self.precision, "device": self.device, "cache": self.cache}
        return Encoder(self.setup.backbone, grid=self.setup.grid, **running)

    def on(self, corpus: Corpus, prefix: str) -> Study:
        return replace(self, corpus=corpus, prefix=prefix)

    def by_seed(self) -> list[Study]:
        first = self.setup.seed
        others = range(first + 1, first + self.seeds)
        return [self, *(replace(self, setup=replace(self.setup, seed=n), prefix=f"seed{n}-") for n in others)]

    def labels(self) -> Labels:
        corpus = self.corpus
        if corpus.train_objects is None or corpus.test_objects is None:
            raise InputError(
                f"This experiment needs true objects beside {corpus.train.label}. "
                "Add objects_train.json and objects_test.json, or COCO's instances files."
            )
        words = corpus.category_words or self.folder / "models" / "category_words.json"
        if not words.exists():
            write_category_words(words, corpus.train_objects, corpus.train)
        return Labels(corpus.train_objects, corpus.test_objects, words)

    def tagger(self, variant: Variant) -> Path:
        setup = self.setup
        tuned = setup.tune_trunk if variant.tuned is None else variant.tuned
        usual = asdict(Variant(""))
        choices = [
            value
            for name, value in asdict(variant).items()
            if isinstance(value, str) and value != usual[name]
        ]
        folder = self._model_folder(*choices, *["weak"] * variant.weak, *["tuned"] * tuned)
        if not (folder / "model.json").exists():
            log.info("Training the tagger %s", folder.name)
            train_tagger(
                self.corpus.train,
                folder,
                method=variant.method,
                head=variant.head,
                relevance=variant.relevance,
                tune_trunk=tuned,
                backbone=setup.weak_backbone if variant.weak else setup.backbone,
                grid=setup.grid,
                precision="auto" if variant.weak else self.precision,
                **self._training(),
            )
        return folder

    def lstm(self, variant: Variant) -> Path:
        tagger = self.tagger(variant)
        folder = self._model_folder("lstm", tagger.name)
        if not (folder / "model.json").exists():
            log.info("Training the captioner %s", folder.name)
            settings: dict[str, Any] = {"arch": "lstm", "method": "plain", "size": self.setup.size}
            train_captioner(self.corpus.train, folder, tagger=tagger, **settings, **self._training())
        return folder

    def evaluate(self, model: Path, **arguments: Any) -> dict[str, Any]:
        return dict(evaluate(model, self.corpus.test, device=self.device, cache=self.cache, **arguments))

    def predictions(self, variant: Variant) -> Predictions:
        tagger = load_tagger(self.tagger(variant), device=self.device, cache=self.cache)
        test = EncodedPairs.encode(tagger.encoder, self.corpus.test, grid=True)
        return Predictions(tagger.network.predict_all(tagger.source(test.features)), tagger.vocabulary, test)

    def _model_folder(self, *parts: str) -> Path:
        return self.folder / "models" / (self.prefix + "-".join(parts))

    def _training(self) -> dict[str, Any]:
        chosen = {"val": self.corpus.val, "epochs": self.setup.epochs, "seed": self.setup.seed}
        return chosen | {"device": self.device, "cache": self.cache}
