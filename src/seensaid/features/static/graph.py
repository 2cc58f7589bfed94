"""SigLIP's towers as OpenVINO graphs, built straight from the weights.

An exported graph would do the same sums. This one also folds each layer norm's scale into the weights that
follow it, and is laid out so that OpenVINO fuses attention and quantisation. It needs no transformers.
Tokens are the rows of one matrix [batch × length, width].
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from seensaid.features.backbone import Backbone
from seensaid.features.openvino_conversion import import_openvino
from seensaid.features.static.calibration import Sinks
from seensaid.features.weights import Weights

openvino = import_openvino()
ops = openvino.opset13
Node = Any


class Linear(NamedTuple):
    weight: np.ndarray
    """[outputs, inputs]"""
    bias: np.ndarray

    def __call__(self, inputs: Node) -> Node:
        return ops.add(ops.matmul(inputs, constant(self.weight), False, True), constant(self.bias))


class Products(Protocol):
    """How the matrix products of a transformer's blocks are computed. `site` names their shared input."""

    def linear(self, site: str, inputs: Node, layers: Sequence[Linear]) -> list[Node]: ...

    def mlp(self, site: str, inputs: Node, first: Linear, second: Linear) -> Node: ...


class FloatProducts:
    def linear(self, site: str, inputs: Node, layers: Sequence[Linear]) -> list[Node]:
        return [layer(inputs) for layer in layers]

    def mlp(self, site: str, inputs: Node, first: Linear, second: Linear) -> Node:
        (hidden,) = self.linear(f"{site}.fc1", inputs, [first])
        return self.linear(f"{site}.fc2", gelu(hidden), [second])[0]


def constant(values: np.ndarray | float) -> Node:
    return ops.constant(np.ascontiguousarray(values, np.float32))


def reshape(node: Node, *shape: int) -> Node:
    """0 keeps a dimension, and -1 takes the rest."""
    return ops.reshape(node, np.array(shape, np.int64), True)


def transpose(node: Node, *order: int) -> Node:
    return ops.transpose(node, np.array(order, np.int64))


def gelu(node: Node) -> Node:
    # SigLIP's is the tanh form. This one is faster, and differs by less than 0.0005.
    return ops.gelu(node, "erf")


class Transformer:
    """The parts that both towers have. `side` is "vision" or "text"."""

    def __init__(self, backbone: Backbone, side: str, products: Products) -> None:
        config = backbone.config[f"{side}_config"]
        # A config lists only what differs from SigLIP's base size.
        self.depth, self.heads = config.get("num_hidden_layers", 12), config.get("num_attention_heads", 12)
        self.width, self._epsilon = config.get("hidden_size", 768), config.get("layer_norm_eps", 1e-6)
        self._weights, self._side, self._products = Weights(backbone), side, products

    def tensor(self, name: str) -> np.ndarray:
        return self._weights[f"{self._side}_model.{name}"]

    def layer(self, name: str, after_norm: str | None = None, scale: float = 1) -> Linear:
        weight, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        if after_norm:
            norm = self.layer(after_norm)
            weight, bias = weight * norm.weight, bias + weight @ norm.bias
        return Linear(weight * scale, bias * scale)

    def standardise(self, tokens: Node) -> Node:
        return ops.mvn(tokens, np.array([-1]), True, self._epsilon, "inside_sqrt")

    def project(self, depth: int, tokens: Node, parts: str = "qkv") -> list[Node]:
        """Queries, keys or values. The queries are already divided by the root of a head's width."""
        block, scale = f"encoder.layers.{depth}", (self.width / self.heads) ** -0.5
        layers = [
            self.layer(f"{block}.self_attn.{part}_proj", f"{block}.layer_norm1", scale if part == "q" else 1)
            for part in parts
        ]
        return self._products.linear(f"{depth}.qkv", self.standardise(tokens), layers)

    def split_heads(self, tokens: Node, length: int) -> Node:
        """To [batch, heads, length, a head's width]."""
        return transpose(reshape(tokens, -1, length, self.heads, self.width // self.heads), 0, 2, 1, 3)

    def attend(self, depth: int, queries: Node, keys: Node, values: Node, bias: Node = None) -> Node:
        scores = ops.matmul(queries, keys, False, True)
        shares = ops.softmax(scores if bias is None else ops.add(scores, bias), 3)
        mixed = reshape(transpose(ops.matmul(shares, values, False, False), 0, 2, 1, 3), -1, self.width)
        output = self.layer(f"encoder.layers.{depth}.self_attn.out_proj")
        return self._products.linear(f"{depth}.out", mixed, [output])[0]

    def mlp(self, depth: int, tokens: Node) -> Node:
        block = f"encoder.layers.{depth}"
        layers = self.layer(f"{block}.mlp.fc1", f"{block}.layer_norm2"), self.layer(f"{block}.mlp.fc2")
        return self._products.mlp(str(depth), self.standardise(tokens), *layers)


def image_graph(backbone: Backbone, products: Products) -> Any:
    """Bytes [batch, height, width, 3] to a pooled vector and patches [batch, rows, columns, width]."""
    tower, shape = Transformer(backbone, "vision", products), backbone.preprocessing
    pixels = ops.parameter([-1, shape.height, shape.width, 3], np.uint8)
    tokens, rows, columns = embed_patches(tower, backbone, pixels)
    for depth in range(tower.depth):
        parts = (tower.split_heads(part, rows * columns) for part in tower.project(depth, tokens))
        tokens = ops.add(tokens, tower.attend(depth, *parts))
        tokens = ops.add(tokens, tower.mlp(depth, tokens))
    patches = final_patches(tower, tokens, rows * columns)
    return openvino.Model([pool(tower, patches), reshape(patches, 0, rows, columns, -1)], [pixels])


def embed_patches(tower: Transformer, backbone: Backbone, pixels: Node) -> tuple[Node, int, int]:
    """The tokens, and the rows and columns of patches. The pixels' scaling is folded into the weights."""
    shape, (kernel, bias) = backbone.preprocessing, tower.layer("embeddings.patch_embedding")
    side = kernel.shape[-1]
    rows, columns = shape.height // side, shape.width // side
    patches = transpose(reshape(pixels, 0, rows, side, columns, 3 * side), 0, 1, 3, 2, 4)
    centred = ops.subtract(ops.convert(reshape(patches, 0, rows * columns, -1), np.float32), constant(128))
    kernel = kernel.transpose(0, 2, 3, 1) / (255 * np.array(shape.std))
    bias = bias + (kernel * (128 - 255 * np.array(shape.mean))).sum((1, 2, 3))
    positions = tower.tensor("embeddings.position_embedding.weight")
    tokens = Linear(kernel.reshape(tower.width, -1), (bias + positions)[None])(centred)
    return reshape(tokens, -1, tower.width), rows, columns


def final_patches(tower: Transformer, tokens: Node, length: int) -> Node:
    scale, shift = map(constant, tower.layer("post_layernorm"))
    return reshape(ops.add(ops.multiply(tower.standardise(tokens), scale), shift), -1, length, tower.width)


def pool(tower: Transformer, patches: Node, bias: Node = None) -> Node:
    """The attention pooling head. Its query is fixed, so no patch needs a key or a value of its own."""
    queries, keys, values = np.split(tower.tensor("head.attention.in_proj_weight"), 3)
    query_bias, _, value_bias = np.split(tower.tensor("head.attention.in_proj_bias"), 3)
    query = (queries @ tower.tensor("head.probe").ravel() + query_bias).reshape(tower.heads, -1)
    keys, values = (each.reshape(tower.heads, -1, tower.width) for each in (keys, values))
    directions = np.einsum("hd,hdw->hw", query, keys) / np.sqrt(query.shape[1])
    scores = transpose(ops.matmul(patches, constant(directions), False, True), 0, 2, 1)
    shares = ops.softmax(scores if bias is None else ops.add(scores, bias), 2)
    means = transpose(ops.matmul(shares, patches, False, False), 1, 0, 2)
    mixed = reshape(transpose(ops.matmul(means, constant(values), False, True), 1, 0, 2), 0, -1)
    output = tower.layer("head.attention.out_proj")
    pooled = Linear(output.weight, output.bias + output.weight @ value_bias)(mixed)
    layers = tower.layer("head.mlp.fc1", "head.layernorm"), tower.layer("head.mlp.fc2")
    return ops.add(pooled, FloatProducts().mlp("head", tower.standardise(pooled), *layers))


def text_graph(backbone: Backbone, products: Products, sinks: Sinks) -> Any:
    """Token embeddings [batch, length, width] to a vector. It skips what `SinklessTextTower` skips."""
    tower = Transformer(backbone, "text", products)
    positions = tower.tensor("embeddings.position_embedding.weight")
    embeddings = ops.parameter([-1, *positions.shape], np.float32)
    tokens, length = reshape(ops.add(embeddings, constant(positions[None])), -1, tower.width), len(positions)

    def select(rows: Node, kept: np.ndarray) -> Node:
        chosen = ops.gather(reshape(rows, -1, length, tower.width), kept.astype(np.int64), np.int64(1))
        return reshape(chosen, -1, tower.width)

    def with_sinks(rows: Node, fixed: np.ndarray) -> Node:
        rows = reshape(rows, -1, length, tower.width)
        batch = ops.gather(ops.shape_of(rows), np.array([0]), np.int64(0))
        shape = ops.concat([batch, ops.constant(np.array(fixed.shape, np.int64))], 0)
        return ops.concat([rows, ops.broadcast(constant(fixed[None]), shape)], 1)

    for depth in range(tower.depth):
        queries, keys, values = tower.project(depth, tokens)
        if depth and len(sinks.live) < len(positions):
            keys, values = map(with_sinks, (keys, values), sinks.keys_and_values[depth - 1])
        if depth in (0, tower.depth - 1):
            kept = np.array([length - 1]) if depth == tower.depth - 1 else sinks.live
            tokens, queries, length = select(tokens, kept), select(queries, kept), len(kept)
        keys, values = (tower.split_heads(each, len(positions)) for each in (keys, values))
        tokens = ops.add(tokens, tower.attend(depth, tower.split_heads(queries, length), keys, values))
        tokens = ops.add(tokens, tower.mlp(depth, tokens))
    return openvino.Model([tower.layer("head", "final_layer_norm")(tower.standardise(tokens))], [embeddings])
