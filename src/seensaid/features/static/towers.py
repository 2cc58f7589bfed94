"""Running the calibrated towers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from seensaid.base.devices import has_amx
from seensaid.features import openvino_runner, probes
from seensaid.features.agreement import Reference, agreeing_runner
from seensaid.features.backbone import Backbone
from seensaid.features.openvino_runner import OpenVinoRunner, Settings
from seensaid.features.runners import Runner
from seensaid.features.static.calibration import Calibration
from seensaid.features.static.graph import image_graph, text_graph
from seensaid.features.static.quantisation import IntegerProducts
from seensaid.features.text import TextInputs
from seensaid.features.weights import Weights

_BFLOAT16 = Settings(name="openvino-static-amx", activation_group=0)
_FLOAT32 = Settings(name="openvino-static", activation_group=0, float32=True)


def image_runner(
    backbone: Backbone, calibration: Calibration, folder: Path, fallback: Callable[[], Runner]
) -> Runner:
    """Gives pooled vectors and patches. `fallback` is for a processor on which no setting agrees."""
    examples = probes.images(backbone.preprocessing.height, backbone.preprocessing.width)
    return _runner(
        lambda signed: image_graph(backbone, IntegerProducts(calibration.image.levels, signed)),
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
        lambda signed: text_graph(
            backbone, IntegerProducts(calibration.text.levels, signed), calibration.sinks
        ),
        Reference(inputs.pieces(probes.TEXTS)[0], lambda: [calibration.text.probe_vectors], fallback),
        folder,
        per_request=32 if has_amx() else 8,
        prepare=functools.partial(embed_tokens, Weights(backbone)),
    )


def embed_tokens(weights: Weights, tokens: np.ndarray) -> np.ndarray:
    """The table is most of the backbone, so it stays in the backbone's own file."""
    return weights.rows("text_model.embeddings.token_embedding.weight", tokens[:, 0])


def _runner(
    graph: Callable[[bool], Any],
    reference: Reference,
    folder: Path,
    *,
    per_request: int,
    prepare: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Runner:
    def engine(settings: Settings) -> Runner:
        compiled = openvino_runner.compile_once(lambda: graph(not settings.float32), folder, settings)
        return OpenVinoRunner(compiled, per_request, prepare)

    settings = (_BFLOAT16, _FLOAT32) if has_amx() else (_FLOAT32,)
    engines = {each.name: functools.partial(engine, each) for each in settings}
    return agreeing_runner(engines, reference, platform=openvino_runner.platform(), tower=folder)
