"""Running a backbone's towers in 8 bits, with the fastest setting that agrees with float32."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from seensaid.base.devices import has_amx
from seensaid.features import probes
from seensaid.features.agreement import Reference, agreeing_runner
from seensaid.features.backbone import Backbone
from seensaid.features.int8 import runtime
from seensaid.features.int8.calibration import Calibration, TowerCalibration
from seensaid.features.int8.graphs import image_graph, text_graph
from seensaid.features.int8.products import DynamicProducts, StaticProducts
from seensaid.features.int8.transformer import Products
from seensaid.features.runners import Runner
from seensaid.features.text import TextInputs
from seensaid.features.weights import Weights

_AMX = "static-amx"
# AMX needs a larger batch, or it waits for the weights to arrive.
_AMX_BATCHES = 8


def image_runner(
    backbone: Backbone,
    calibration: Calibration | None,
    is_static: bool,
    folder: Path,
    in_float32: Callable[[], Runner],
) -> Runner:
    """Gives pooled vectors and patches."""
    return _runner(
        lambda products: image_graph(backbone, products),
        calibration.image if calibration else None,
        is_static,
        probes.images(backbone.preprocessing.height, backbone.preprocessing.width),
        folder / "image",
        in_float32,
        batch=1,
    )


def text_runner(
    backbone: Backbone,
    inputs: TextInputs,
    calibration: Calibration | None,
    is_static: bool,
    folder: Path,
    in_float32: Callable[[], Runner],
) -> Runner:
    return _runner(
        lambda products: text_graph(backbone, products, calibration.sinks if calibration else None),
        calibration.text if calibration else None,
        is_static,
        inputs.pieces(probes.TEXTS)[0],
        folder / "text",
        in_float32,
        batch=4,
        prepare=functools.partial(embed_tokens, Weights(backbone.folder)),
    )


def embed_tokens(weights: Weights, tokens: np.ndarray) -> np.ndarray:
    """The table is most of the backbone, so it stays in the backbone's own file."""
    return weights.rows("text_model.embeddings.token_embedding.weight", tokens[:, 0])


def _runner(
    graph: Callable[[Products], Any],
    calibration: TowerCalibration | None,
    is_static: bool,
    examples: np.ndarray,
    place: Path,
    in_float32: Callable[[], Runner],
    *,
    batch: int,
    prepare: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Runner:
    """A `batch` of about 200 tokens stays in a core's cache."""

    def engine(name: str, products: Products) -> Runner:
        named = place.with_name(f"{name}-{place.name}")
        if name == _AMX:
            compiled = runtime.compile_once(lambda: graph(products), named, bfloat16=True)
            return runtime.OpenVinoRunner(compiled, _AMX_BATCHES * batch, prepare)
        compiled = runtime.compile_once(lambda: _with_batch(graph(products), batch), named)
        return runtime.OpenVinoRunner(compiled, batch, prepare)

    settings: dict[str, Products] = {}
    if calibration and is_static:
        if has_amx():
            settings[_AMX] = StaticProducts(calibration.levels, for_amx=True)
        settings["static"] = StaticProducts(calibration.levels)
    settings["dynamic"] = DynamicProducts()
    reference = Reference(
        lambda runner: runner(examples),
        lambda: [calibration.probe_vectors] if calibration else in_float32()(examples),
        in_float32,
    )
    engines = {name: functools.partial(engine, name, products) for name, products in settings.items()}
    return agreeing_runner(engines, reference, platform=runtime.platform(), tower=place)


def _with_batch(model: Any, batch: int) -> Any:
    """With fixed shapes, OpenVINO drops the transposes around each convolution: a quarter of the time."""
    model.reshape([batch, *list(model.input().partial_shape)[1:]])
    return model
