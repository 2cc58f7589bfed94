"""Saved models, each with the encoder of the features that it was trained on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.captioner.model import Captioner
from seensaid.features import Encoder, ImageFeatures, Signature
from seensaid.tagger import build_tagger
from seensaid.tagger.model import Tagger, TaggerSettings
from seensaid.tagger.task import TRUNK
from seensaid.training import ModelFolder, VisualSource
from seensaid.workflows.encoded import visual_source


@dataclass(frozen=True)
class LoadedTagger:
    network: Tagger
    vocabulary: list[str]
    encoder: Encoder

    def source(self, features: ImageFeatures) -> VisualSource:
        if self.network.settings.rivals:
            features = self.encoder.in_text_space(features)
        return visual_source(self.encoder, features)

    def word_probabilities(self, features: ImageFeatures) -> VisualSource:
        """`said` in place of the pooled vector, and no grid to speak of: an LSTM captioner's input."""
        said = self.network.predict_all(self.source(features)).said.sigmoid().numpy()
        return VisualSource(said, np.zeros((len(said), 1, 1), np.float32), self.encoder.device)


@dataclass(frozen=True)
class LoadedCaptioner:
    captioner: Captioner
    encoder: Encoder
    tagger: LoadedTagger | None

    def inputs(self, features: ImageFeatures) -> VisualSource:
        return (
            self.tagger.word_probabilities(features) if self.tagger else visual_source(self.encoder, features)
        )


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
    return LoadedTagger(network.eval().to(encoder.device), saved.vocabulary, encoder)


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
    if captioner.network.reads_tags:
        tagger = load_tagger(folder.own_tagger, device=device, cache=cache, backbone=backbone)
        encoder = tagger.encoder
    else:
        tagger, encoder = None, Encoder.matching(signature, device=device, cache=cache, backbone=backbone)
    captioner.network.eval().to(encoder.device)
    return LoadedCaptioner(captioner, encoder, tagger)


@contextmanager
def _consistent(folder: ModelFolder) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{folder.path}: model.json does not describe its weights. Restore both from the same run."
        ) from error
