"""Calibration: from the activations of some inputs to each channel's step and zero point."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from seensaid.features import probes
from seensaid.features.backbone import Backbone
from seensaid.features.int8.calibration import Calibration, Levels, Sinks, TowerCalibration
from seensaid.features.int8.graphs import image_graph, text_graph
from seensaid.features.int8.products import LEVELS, round_weights
from seensaid.features.int8.towers import embed_tokens
from seensaid.features.int8.transformer import Linear, Node, Products, openvino
from seensaid.features.text import TextInputs
from seensaid.features.towers import ImageTower, TextTower
from seensaid.features.weights import Weights

# Room for inputs that are unlike the calibration's.
_HEADROOM = 1.15
# A hidden unit for a rare concept is silent in calibration. It gets the range of this quantile of the units.
_LEAST_RANGE_QUANTILE = 0.8
_GELU_MINIMUM = -0.17
# AMX multiplies 64 channels at a time.
_COPY_COUNTS = (0, 64, 128)
# Copies cost time, so they must cut the error by this factor.
_WORTH_OF_COPIES = 0.6
_FLOOR_QUANTILES = (0, 0.5, 0.75, 0.9, 0.97, 0.99, 1)
# The default backbone's eleven sinks are over 30 times as long as its median position; the next is about 10.
_SINK_LENGTH = 20


class Activations(NamedTuple):
    """Statistics of each channel."""

    lowest: np.ndarray
    highest: np.ndarray
    mean: np.ndarray
    variance: np.ndarray


class _Recorder(Products):
    def __init__(self) -> None:
        self.inputs: dict[str, Node] = {}
        self.weights: dict[str, np.ndarray] = {}

    def linear(self, site: str, inputs: Node, layers: Sequence[Linear]) -> list[Node]:
        self.inputs[site], self.weights[site] = inputs, np.concatenate([layer.weight for layer in layers])
        return super().linear(site, inputs, layers)


@torch.no_grad()
def calibrate(backbone: Backbone, inputs: TextInputs, pixels: np.ndarray, tokens: np.ndarray) -> Calibration:
    """`pixels` and `tokens` are as the towers take them, and should be as varied as users' data."""
    text_tower, text_probes = TextTower(backbone).eval(), torch.from_numpy(inputs.pieces(probes.TEXTS)[0])
    sinks = _find_sinks(text_tower.text, text_probes[:, 0])
    weights = Weights(backbone.folder)
    text_levels = _levels(
        lambda products: text_graph(backbone, products, sinks),
        (embed_tokens(weights, batch) for batch in np.array_split(tokens, -(-len(tokens) // 16))),
    )
    image_levels = _levels(
        lambda products: image_graph(backbone, products), np.array_split(pixels, -(-len(pixels) // 4))
    )
    image_probes = torch.from_numpy(probes.images(*pixels.shape[1:3]))
    return Calibration(
        TowerCalibration(image_levels, ImageTower(backbone).eval()(image_probes)[0].numpy()),
        TowerCalibration(text_levels, text_tower(text_probes)[0].numpy()),
        sinks,
    )


def _find_sinks(text: Any, ids: torch.Tensor) -> Sinks:
    first, *others = text.encoder.layers
    hidden, fixed = first(text.embeddings(ids), None), []
    lengths = hidden.norm(dim=-1).amin(0)
    is_sink = lengths > _SINK_LENGTH * lengths.median()
    is_sink[-1] = False
    for layer in others:
        normed, attention = layer.layer_norm1(hidden[:, is_sink]), layer.self_attn
        fixed.append([attention.k_proj(normed).mean(0), attention.v_proj(normed).mean(0)])
        hidden = layer(hidden, None)
    return Sinks(np.flatnonzero(~is_sink), np.array(fixed))


def _levels(graph: Callable[[Products], Any], batches: Iterable[np.ndarray]) -> dict[str, Levels]:
    observed = observe(graph, batches)
    return {site: choose_levels(*each, after_gelu=site.endswith(".fc2")) for site, each in observed.items()}


def observe(
    graph: Callable[[Products], Any], batches: Iterable[np.ndarray]
) -> dict[str, tuple[Activations, np.ndarray]]:
    """For each site, its activations over `batches` of about equal size, and the weights that read them."""
    recorder = _Recorder()
    model = graph(recorder)
    outputs = model.add_outputs([node.output(0) for node in recorder.inputs.values()])
    request = openvino.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1}).create_infer_request()
    seen: dict[str, list[np.ndarray]] = {site: [] for site in recorder.inputs}
    for batch in batches:
        results = request.infer([batch], share_outputs=True).to_tuple()[-len(outputs) :]
        for site, rows in zip(seen, results, strict=True):
            squares = np.einsum("nc,nc->c", rows, rows) / len(rows)
            seen[site].append(np.stack([rows.min(0), rows.max(0), rows.mean(0), squares]))
    observed = {}
    for site, statistics in seen.items():
        lowest, highest, means, squares = np.stack(statistics, axis=1)
        mean = means.mean(0)
        activations = Activations(lowest.min(0), highest.max(0), mean, squares.mean(0) - mean**2)
        observed[site] = activations, recorder.weights[site]
    return observed


def choose_levels(activations: Activations, weight: np.ndarray, after_gelu: bool) -> Levels:
    """The levels with the least expected squared error in the product, from rounding both factors.

    A fine step keeps a channel's activations precise, but shrinks its column of weights, which then rounds
    badly. So the weights of a column, times its step, have a floor, and the best floor is searched for.
    """
    lowest, highest = activations.lowest.clip(max=0), activations.highest.clip(min=0)
    if after_gelu:
        lowest = np.full_like(lowest, _GELU_MINIMUM)
        highest = highest.clip(min=np.quantile(highest, _LEAST_RANGE_QUANTILE))
    span, sizes = (_HEADROOM * (highest - lowest)).clip(min=1e-3), np.abs(weight).max(0).clip(min=1e-6)
    best = None
    for count in _COPY_COUNTS if after_gelu else (0,):
        parts = np.ones(len(span), int)
        for _ in range(count):
            parts[np.argmax(span * sizes / parts)] += 1
        finest = span / (LEVELS * parts)
        floors = np.quantile(finest * sizes, _FLOOR_QUANTILES)
        steps = [np.maximum(finest, floor / sizes) for floor in floors]
        errors = [_expected_error(activations, weight, step) for step in steps]
        if best is None or min(errors) < _WORTH_OF_COPIES * best[0]:
            best = min(errors), steps[int(np.argmin(errors))], parts
    assert best is not None
    _, step, parts = best
    step = step.astype(np.float16).astype(np.float32)
    # Spare levels are shared between the two ends in proportion. GELU needs none below its minimum.
    zero = np.ceil(-lowest / step) if after_gelu else np.rint(LEVELS * _HEADROOM * -lowest / span)
    extended = np.repeat(np.arange(len(parts)), parts - 1)
    return Levels(step, zero.clip(0, LEVELS).astype(np.float32), activations.mean, extended)


def _expected_error(activations: Activations, weight: np.ndarray, step: np.ndarray) -> float:
    scaled = weight * step.astype(np.float32)
    of_activations = np.square(scaled).sum()
    # A unit that is split into copies varies by at most the levels of each.
    level_variance = (activations.variance / step**2).clip(max=LEVELS**2 / 4)
    return float(of_activations + np.square(round_weights(scaled)[1]).sum() * level_variance.sum()) / 12
