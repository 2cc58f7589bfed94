"""Saved models, each with the encoder of the features that it was trained on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.captioner.model import Captioner
from seensaid.data import Dataset
from seensaid.features import Detector, Encoder, ImageFeatures, Signature
from seensaid.tagger import build_tagger
from seensaid.tagger.model import Tagger, TaggerSettings
from seensaid.tagger.task import TRUNK
from seensaid.training import ModelFolder, VisualSource
from seensaid.workflows.encoded import EncodedPairs, visual_source


@dataclass(frozen=True)
class LoadedTagger:
    network: Tagger
    vocabulary: list[str]
    encoder: Encoder
    folder: ModelFolder | None = None

    def source(self, features: ImageFeatures) -> VisualSource:
        if self.network.settings.rivals:
            features = self.encoder.in_text_space(features)
        return visual_source(self.encoder, features)

    def word_probabilities(self, features: ImageFeatures) -> VisualSource:
        """`said` in place of the pooled vector, and no grid to speak of: an LSTM captioner's input."""
        said = self.network.predict_all(self.source(features)).said.sigmoid().numpy()
        return VisualSource(said, np.zeros((len(said), 1, 1), np.float32), self.encoder.device)


@dataclass(frozen=True)
class CaptionerInputs:
    """What a captioner sees of an image."""

    encoder: Encoder
    tagger: LoadedTagger | None = None
    detector: Detector | None = None

    def of_images(self, dataset: Dataset, features: ImageFeatures) -> VisualSource:
        if self.tagger:
            return self.tagger.word_probabilities(features)
        regions = self.detector.regions(dataset, features.images, features.keys) if self.detector else None
        return replace(visual_source(self.encoder, features), regions=regions)

    def of_pairs(self, pairs: EncodedPairs) -> VisualSource:
        return self.of_images(pairs.dataset, replace(pairs.features, images=np.arange(len(pairs.features))))


@dataclass(frozen=True)
class LoadedCaptioner:
    captioner: Captioner
    inputs: CaptionerInputs


def load_tagger(
    path: StrPath, *, device: str, cache: StrPath | None, backbone: str | None = None
) -> LoadedTagger:
    folder = ModelFolder(path)
    saved = folder.describe("tagger")
    with _consistent(folder):
        network, weights = build_tagger(TaggerSettings(**saved.settings)), folder.weights(saved)
        tuned = [name for name in weights if name.startswith(f"{TRUNK}.")]
        trunk = {name.removeprefix(f"{TRUNK}."): weights.pop(name) for name in tuned}
        network.load_state_dict(weights)
        signature = Signature(**saved.signature)
    encoder = Encoder.matching(signature, device=device, cache=cache, backbone=backbone)
    if trunk:
        encoder.retune(trunk)
    return LoadedTagger(network.eval().to(encoder.device), saved.vocabulary, encoder, folder)


def load_captioner(
    path: StrPath, *, device: str, cache: StrPath | None, backbone: str | None = None
) -> LoadedCaptioner:
    folder = ModelFolder(path)
    saved = folder.describe("captioner")
    with _consistent(folder):
        weights = folder.weights(saved)
        captioner = Captioner.from_stored(saved.settings, saved.vocabulary)
        captioner.network.load_state_dict(weights)
        signature = Signature(**saved.signature)
        regions = Signature(**saved.settings["detector"]) if captioner.network.reads_regions else None
    if captioner.network.reads_tags:
        tagger = load_tagger(folder.own_tagger, device=device, cache=cache, backbone=backbone)
        inputs = CaptionerInputs(tagger.encoder, tagger)
    else:
        encoder = Encoder.matching(signature, device=device, cache=cache, backbone=backbone)
        detector = (
            None
            if regions is None
            else Detector(
                regions.backbone,
                revision=regions.revision,
                precision=regions.precision,
                device=encoder.device,
                cache=cache,
            )
        )
        inputs = CaptionerInputs(encoder, detector=detector)
    captioner.network.eval().to(inputs.encoder.device)
    return LoadedCaptioner(captioner, inputs)


@contextmanager
def _consistent(folder: ModelFolder) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{folder.path}: model.json does not describe its weights. Restore both from the same run."
        ) from error
