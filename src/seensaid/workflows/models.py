"""Saved models, each with the encoder of the features that it was trained on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.captioner.model import Captioner
from seensaid.features import Encoder, Signature
from seensaid.tagger.model import Tagger, TaggerSettings
from seensaid.training import ModelFolder


@dataclass(frozen=True)
class LoadedTagger:
    network: Tagger
    vocabulary: list[str]
    encoder: Encoder


@dataclass(frozen=True)
class LoadedCaptioner:
    captioner: Captioner
    encoder: Encoder


def load_tagger(
    path: StrPath, *, device: str, cache: StrPath | None, backbone: str | None = None
) -> LoadedTagger:
    folder = ModelFolder(path)
    saved = folder.describe("tagger")
    with _consistent(folder):
        network = Tagger(TaggerSettings(**saved.settings))
        network.load_state_dict(folder.weights(saved))
        signature = Signature(**saved.signature)
    encoder = Encoder.matching(signature, device=device, cache=cache, backbone=backbone)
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
    encoder = Encoder.matching(signature, device=device, cache=cache, backbone=backbone)
    captioner.network.eval().to(encoder.device)
    return LoadedCaptioner(captioner, encoder)


@contextmanager
def _consistent(folder: ModelFolder) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{folder.path}: model.json does not describe its weights. Restore both from the same run."
        ) from error
