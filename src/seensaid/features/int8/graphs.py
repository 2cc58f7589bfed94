"""The towers of SigLIP and DINOv2 as OpenVINO graphs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from seensaid.features.backbone import Backbone
from seensaid.features.int8.calibration import Sinks
from seensaid.features.int8.transformer import (
    Linear,
    Node,
    Products,
    Transformer,
    constant,
    for_each_item,
    openvino,
    ops,
    reshape,
    take,
    transpose,
)
from seensaid.features.weights import Weights

# From SigLIP's names of weights to DINOv2's.
_DINOV2_NAMES = {
    "layers": "layer",
    "self_attn.q_proj": "attention.attention.query",
    "self_attn.k_proj": "attention.attention.key",
    "self_attn.v_proj": "attention.attention.value",
    "self_attn.out_proj": "attention.output.dense",
    "layer_norm": "norm",
    "post_": "",
    "patch_embedding": "patch_embeddings.projection",
}


def image_graph(backbone: Backbone, products: Products) -> Any:
    """Bytes [batch, height, width, 3] to a pooled vector and patches [batch, rows, columns, width]."""
    shape, is_siglip = backbone.preprocessing, backbone.config["model_type"] == "siglip"
    tower = _siglip(backbone, "vision", products) if is_siglip else _dinov2(backbone, products)
    side = tower.tensor("embeddings.patch_embedding.weight").shape[-1]
    rows, columns = shape.height // side, shape.width // side
    pixels = ops.parameter([-1, shape.height, shape.width, 3], np.uint8)
    if is_siglip:
        positions = tower.tensor("embeddings.position_embedding.weight")
        patches = tower.encode(tower.embed_patches(pixels, shape, positions), rows * columns)
        pooled = _pool(tower, patches)
    else:
        positions = tower.tensor("embeddings.position_embeddings")[0]
        patches = tower.embed_patches(pixels, shape, _resized(positions[1:], rows, columns))
        first = for_each_item(tower.tensor("embeddings.cls_token")[0] + positions[:1], patches)
        tokens = tower.encode(ops.concat([first, patches], 1), 1 + rows * columns)
        pooled, patches = take(tokens, np.int64(0), 1), take(tokens, 1 + np.arange(rows * columns), 1)
    return openvino.Model([pooled, reshape(patches, 0, rows, columns, -1)], [pixels])


def text_graph(backbone: Backbone, products: Products, sinks: Sinks | None) -> Any:
    """SigLIP's token embeddings [batch, length, width] to a vector.

    The sinks leave after the first layer, and of the last layer only the last position is computed.
    """
    tower = _siglip(backbone, "text", products)
    positions = tower.tensor("embeddings.position_embedding.weight")
    embeddings = ops.parameter([-1, *positions.shape], np.float32)
    tokens, length = reshape(ops.add(embeddings, constant(positions[None])), -1, tower.width), len(positions)
    live = sinks.live if sinks else np.arange(length)

    def select(rows: Node, kept: np.ndarray) -> Node:
        return reshape(take(reshape(rows, -1, length, tower.width), kept, 1), -1, tower.width)

    def with_sinks(rows: Node, fixed: np.ndarray) -> Node:
        rows = reshape(rows, -1, length, tower.width)
        return ops.concat([rows, for_each_item(fixed, rows)], 1)

    for depth in range(tower.depth):
        queries, keys, values = tower.project(depth, tokens)
        if sinks and length < len(positions):
            keys, values = map(with_sinks, (keys, values), sinks.keys_and_values[depth - 1])
        if depth in (0, tower.depth - 1):
            kept = np.array([length - 1]) if depth == tower.depth - 1 else live
            tokens, queries, length = select(tokens, kept), select(queries, kept), len(kept)
        keys, values = (tower.split_heads(each, len(positions)) for each in (keys, values))
        tokens = ops.add(tokens, tower.attend(depth, tower.split_heads(queries, length), keys, values))
        tokens = ops.add(tokens, tower.mlp(depth, tokens))
    return openvino.Model([tower.layer("head", "final_layer_norm")(tower.standardise(tokens))], [embeddings])


def _siglip(backbone: Backbone, side: str, products: Products) -> Transformer:
    weights = Weights(backbone.folder)
    return Transformer(
        lambda name: weights[f"{side}_model.{name}"], backbone.config[f"{side}_config"], products
    )


def _dinov2(backbone: Backbone, products: Products) -> Transformer:
    weights = Weights(backbone.folder, lambda name: name.removeprefix("dinov2."))

    def tensor(name: str) -> np.ndarray:
        for ours, theirs in _DINOV2_NAMES.items():
            name = name.replace(ours, theirs)
        for number, layer in enumerate(("attention.output.dense", "mlp.fc2"), start=1):
            block, is_scaled, _ = name.partition(layer)
            if is_scaled:
                return (weights[name].T * weights[f"{block}layer_scale{number}.lambda1"]).T
        return weights[name]

    return Transformer(tensor, backbone.config, products)


def _resized(positions: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """DINOv2 stores the position embeddings of a larger square."""
    side = math.isqrt(len(positions))
    square = torch.from_numpy(positions).T.reshape(1, -1, side, side)
    return torch.nn.functional.interpolate(square, (rows, columns), mode="bicubic")[0].flatten(1).T.numpy()


def _pool(tower: Transformer, patches: Node) -> Node:
    """The attention pooling head. Its query is fixed, so no patch needs a key or a value of its own."""
    queries, keys, values = np.split(tower.tensor("head.attention.in_proj_weight"), 3)
    query_bias, _, value_bias = np.split(tower.tensor("head.attention.in_proj_bias"), 3)
    query = (queries @ tower.tensor("head.probe").ravel() + query_bias).reshape(tower.heads, -1)
    keys, values = (each.reshape(tower.heads, -1, tower.width) for each in (keys, values))
    directions = np.einsum("hd,hdw->hw", query, keys) * tower.query_scale
    shares = ops.softmax(transpose(ops.matmul(patches, constant(directions), False, True), 0, 2, 1), 2)
    means = transpose(ops.matmul(shares, patches, False, False), 1, 0, 2)
    mixed = reshape(transpose(ops.matmul(means, constant(values), False, True), 1, 0, 2), 0, -1)
    output = tower.layer("head.attention.out_proj")
    pooled = Linear(output.weight, output.bias + output.weight @ value_bias)(mixed)
    layers = tower.layer("head.mlp.fc1", "head.layernorm"), tower.layer("head.mlp.fc2")
    return ops.add(pooled, Products().mlp("head", tower.standardise(pooled), *layers))
