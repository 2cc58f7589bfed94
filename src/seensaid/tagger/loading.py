"""A saved tagger, with the encoder of the features that it was trained on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from seensaid.base.files import StrPath
from seensaid.features import Encoder, ImageFeatures, Signature
from seensaid.tagger import build_tagger
from seensaid.tagger.model import Tagger, TaggerSettings
from seensaid.tagger.task import TRUNK
from seensaid.training import ModelFolder, VisualSource
from seensaid.training.encoded import visual_source


@dataclass(frozen=True)
class LoadedTagger:
    network: Tagger
    vocabulary: list[str]
    encoder: Encoder
    folder: ModelFolder | None = None

    def source(self, features: ImageFeatures) -> VisualSource:
        if self.network.settings.negatives:
            features = self.encoder.in_text_space(features)
        return visual_source(self.encoder, features)

    def word_probabilities(self, features: ImageFeatures) -> VisualSource:
        """`said` in place of the pooled vector, and no grid to speak of: an LSTM captioner's input."""
        said = self.network.predict_all(self.source(features)).said.sigmoid().numpy()
        return VisualSource(said, np.zeros((len(said), 1, 1), np.float32), self.encoder.device)


def load_tagger(
    path: StrPath, *, device: str, cache: StrPath | None, backbone: str | None = None
) -> LoadedTagger:
    folder = ModelFolder(path)
    saved = folder.describe("tagger")
    with folder.consistent():
        network, weights = build_tagger(TaggerSettings.from_stored(saved.settings)), folder.weights(saved)
        tuned = [name for name in weights if name.startswith(f"{TRUNK}.")]
        trunk = {name.removeprefix(f"{TRUNK}."): weights.pop(name) for name in tuned}
        network.load_state_dict(weights)
        signature = Signature(**saved.signature)
    encoder = Encoder.matching(signature, device=device, cache=cache, backbone=backbone)
    if trunk:
        encoder.retune(trunk)
    return LoadedTagger(network.eval().to(encoder.device), saved.vocabulary, encoder, folder)
