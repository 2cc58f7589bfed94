"""Running the calibrated towers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from seensaid.base.devices import has_amx
from seensaid.base.progress import log
from seensaid.features import openvino_runner, probes
from seensaid.features.agreement import Reference, agreeing_runner
from seensaid.features.backbone import Backbone
from seensaid.features.derived import derived_folder
from seensaid.features.openvino_conversion import save
from seensaid.features.openvino_runner import OpenVinoRunner, Settings
from seensaid.features.runners import Runner
from seensaid.features.static.calibration import Calibration
from seensaid.features.static.graph import image_graph, text_graph
from seensaid.features.static.quantisation import IntegerProducts
from seensaid.features.text import TextInputs
from seensaid.features.weights import Weights

_SETTINGS = (
    Settings(name="openvino-static", activation_group=0),
    Settings(name="openvino-static-float32", activation_group=0, float32=True),
)


def image_runner(
    backbone: Backbone, calibration: Calibration, folder: Path, fallback: Callable[[], Runner]
) -> Runner:
    """Gives pooled vectors and patches. `fallback` is for a processor on which no setting agrees."""
    examples = probes.images(backbone.preprocessing.height, backbone.preprocessing.width)
    return _runner(
        lambda: image_graph(backbone, IntegerProducts(calibration.image.levels)),
        Reference(examples, lambda: [calibration.image.probe_vectors], fallback),
        folder,
        per_request=8 if has_amx() else 2,
    )


def text_runner(
    backbone: Backbone,
    inputs: TextInputs,
    calibration: Calibration,
    folder: Path,
    fallback: Callable[[], Runner],
) -> Runner:
    return _runner(
        lambda: text_graph(backbone, IntegerProducts(calibration.text.levels), calibration.sinks),
        Reference(inputs.pieces(probes.TEXTS)[0], lambda: [calibration.text.probe_vectors], fallback),
        folder,
        per_request=32 if has_amx() else 8,
        prepare=functools.partial(embed_tokens, Weights(backbone)),
    )


def embed_tokens(weights: Weights, tokens: np.ndarray) -> np.ndarray:
    """The table is most of the backbone, so it stays in the backbone's own file."""
    return weights.rows("text_model.embeddings.token_embedding.weight", tokens[:, 0])


def _runner(
    graph: Callable[[], Any],
    reference: Reference,
    folder: Path,
    *,
    per_request: int,
    prepare: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Runner:
    def convert(scratch: Path) -> None:
        log.info("Converting the %s tower to 8 bits, once", folder.name)
        save(graph(), scratch)

    def engine(settings: Settings) -> Runner:
        return OpenVinoRunner(derived_folder(folder, convert), settings, per_request, prepare)

    engines = {each.name: functools.partial(engine, each) for each in _SETTINGS}
    return agreeing_runner(engines, reference, platform=openvino_runner.platform(), tower=folder)
