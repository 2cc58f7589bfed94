"""The parts of a transformer as OpenVINO nodes, built straight from a checkpoint's weights.

Building takes seconds and needs no transformers. NNCF's quantisation of the same graph is no faster, and its
cosine to float32 is 0.955 where this one's is 0.992.
Tokens are the rows of one matrix [batch × length, width].
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from seensaid.features.int8.runtime import import_openvino
from seensaid.features.preprocessing import Preprocessing

openvino = import_openvino()
ops = openvino.opset13
Node = Any


class Linear(NamedTuple):
    weight: np.ndarray
    """[outputs, inputs]"""
    bias: np.ndarray

    def __call__(self, inputs: Node) -> Node:
        return ops.add(ops.matmul(inputs, constant(self.weight), False, True), constant(self.bias))


class Products:
    """How the linear layers of the blocks are computed: here, in floats. `site` names their shared input."""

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


def take(node: Node, indices: Node, axis: int = 0) -> Node:
    return ops.gather(node, indices, np.int64(axis))


def for_each_item(fixed: np.ndarray, batch: Node) -> Node:
    """`fixed`, repeated along a new first axis that is as long as that of `batch`."""
    shape = ops.concat([take(ops.shape_of(batch), np.array([0])), ops.constant(np.array(fixed.shape))], 0)
    return ops.broadcast(constant(fixed[None]), shape)


def gelu(node: Node) -> Node:
    # SigLIP's is the tanh form. This one is faster, and differs by less than 0.0005.
    return ops.gelu(node, "erf")


class Transformer:
    def __init__(
        self, tensor: Callable[[str], np.ndarray], config: Mapping[str, Any], products: Products
    ) -> None:
        """`tensor` gives a weight by its name. The methods that take a `depth` use SigLIP's names."""
        # A config lists only what differs from the base size.
        self.depth, self.heads = config.get("num_hidden_layers", 12), config.get("num_attention_heads", 12)
        self.width, self._epsilon = config.get("hidden_size", 768), config.get("layer_norm_eps", 1e-6)
        self.tensor, self.products = tensor, products
        self.query_scale = (self.width / self.heads) ** -0.5

    def layer(self, name: str, after_norm: str | None = None, scale: float = 1) -> Linear:
        """`after_norm` names a layer norm whose scale and shift are multiplied into the weights."""
        weight, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        if after_norm:
            norm = self.layer(after_norm)
            weight, bias = weight * norm.weight, bias + weight @ norm.bias
        return Linear(weight * scale, bias * scale)

    def standardise(self, tokens: Node) -> Node:
        return ops.mvn(tokens, np.array([-1]), True, self._epsilon, "inside_sqrt")

    def norm(self, name: str, tokens: Node) -> Node:
        scale, shift = map(constant, self.layer(name))
        return ops.add(ops.multiply(self.standardise(tokens), scale), shift)

    def embed_patches(self, pixels: Node, shape: Preprocessing, positions: np.ndarray) -> Node:
        """Bytes [batch, height, width, 3] to [batch, patches, width]. The weights also scale the pixels."""
        kernel, bias = self.layer("embeddings.patch_embedding")
        side = kernel.shape[-1]
        rows, columns = shape.height // side, shape.width // side
        pixels = ops.slice(pixels, [0, 0], [rows * side, columns * side], [1, 1], [1, 2])
        patches = transpose(reshape(pixels, 0, rows, side, columns, 3 * side), 0, 1, 3, 2, 4)
        centred = ops.subtract(
            ops.convert(reshape(patches, 0, rows * columns, -1), np.float32), constant(128)
        )
        kernel = kernel.transpose(0, 2, 3, 1) / (255 * np.array(shape.std))
        bias = bias + (kernel * (128 - 255 * np.array(shape.mean))).sum((1, 2, 3))
        return Linear(kernel.reshape(self.width, -1), (bias + positions)[None])(centred)

    def project(self, depth: int, tokens: Node) -> list[Node]:
        """Queries, keys and values. The queries are already divided by the root of a head's width."""
        block, scales = f"encoder.layers.{depth}", {"q": self.query_scale, "k": 1, "v": 1}
        layers = [
            self.layer(f"{block}.self_attn.{part}_proj", f"{block}.layer_norm1", scale)
            for part, scale in scales.items()
        ]
        return self.products.linear(f"{depth}.qkv", self.standardise(tokens), layers)

    def split_heads(self, tokens: Node, length: int = -1) -> Node:
        """To [batch, heads, length, a head's width]. Without a `length`, the tokens are one sequence."""
        batch = 1 if length == -1 else -1
        return transpose(reshape(tokens, batch, length, self.heads, self.width // self.heads), 0, 2, 1, 3)

    def mix(self, queries: Node, keys: Node, values: Node, bias: Node = None) -> Node:
        scores = ops.matmul(queries, keys, False, True)
        shares = ops.softmax(scores if bias is None else ops.add(scores, bias), 3)
        return reshape(transpose(ops.matmul(shares, values, False, False), 0, 2, 1, 3), -1, self.width)

    def attend(self, depth: int, queries: Node, keys: Node, values: Node, bias: Node = None) -> Node:
        output = self.layer(f"encoder.layers.{depth}.self_attn.out_proj")
        return self.products.linear(f"{depth}.out", self.mix(queries, keys, values, bias), [output])[0]

    def mlp(self, depth: int, tokens: Node) -> Node:
        block = f"encoder.layers.{depth}"
        layers = self.layer(f"{block}.mlp.fc1", f"{block}.layer_norm2"), self.layer(f"{block}.mlp.fc2")
        return self.products.mlp(str(depth), self.standardise(tokens), *layers)

    def encode(self, sequences: Node, length: int) -> Node:
        """All blocks and the last norm, from and to [batch, length, width]."""
        tokens = reshape(sequences, -1, self.width)
        for depth in range(self.depth):
            parts = (self.split_heads(part, length) for part in self.project(depth, tokens))
            tokens = ops.add(tokens, self.attend(depth, *parts))
            tokens = ops.add(tokens, self.mlp(depth, tokens))
        return reshape(self.norm("post_layernorm", tokens), -1, length, self.width)
