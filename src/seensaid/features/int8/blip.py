"""`features.blip.Blip` as two OpenVINO graphs: one for an image, and one for a pack of questions about it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seensaid.features.blip import MERGED_SHARE, packs, renamed
from seensaid.features.int8.products import DynamicProducts
from seensaid.features.int8.runtime import compile_once
from seensaid.features.int8.transformer import (
    Linear,
    Node,
    Products,
    Transformer,
    constant,
    for_each_item,
    gelu,
    openvino,
    ops,
    reshape,
    take,
)
from seensaid.features.preprocessing import Preprocessing
from seensaid.features.weights import Weights

_MASKED = np.float32(-1e9)


class IntegerBlip:
    def __init__(self, config: Mapping[str, Any], shape: Preprocessing, folder: Path, cache: Path) -> None:
        """`folder` holds the checkpoint, and `cache` the compiled graphs."""
        self._weights, products = Weights(folder, renamed), DynamicProducts()
        graphs = {
            "blip-image": lambda: _image_graph(config, shape, Weights(folder), products),
            "blip-text": lambda: _text_graph(config, Weights(folder, renamed), products),
        }
        self._image, self._text = (
            compile_once(graph, cache / name, batched=False).create_infer_request()
            for name, graph in graphs.items()
        )

    def __call__(
        self, pixels: np.ndarray, questions: Sequence[Sequence[int]], answers: list[int]
    ) -> np.ndarray:
        """[questions, answers]: the logits of those tokens as each answer's first."""
        image, rows, states = self._image.infer([pixels[None]]).to_tuple(), self._weights.rows, []
        for owners, positions, tokens in packs(questions):
            embeddings = rows("encoder.word_embeddings.weight", tokens)
            embeddings += rows("encoder.position_embeddings.weight", positions)
            mask = np.where(owners[:, None] == owners, np.float32(0), _MASKED)
            states.append(self._text.infer([embeddings, mask, mask[positions == 0], *image])[0])
        table = (
            "vocabulary.weight" if "vocabulary.weight" in self._weights else "decoder.word_embeddings.weight"
        )
        return (
            np.concatenate(states) @ rows(table, np.array(answers)).T
            + self._weights["vocabulary.bias"][answers]
        )


def _image_graph(
    config: Mapping[str, Any], shape: Preprocessing, weights: Weights, products: Products
) -> Any:
    """Bytes to the log of each token's size, then the keys and the values that each text layer reads."""

    def tensor(name: str) -> np.ndarray:
        if parts := re.fullmatch(r"(.*)\.([qkv])_proj\.(.*)", name):
            return np.split(tensor(f"{parts[1]}.qkv.{parts[3]}"), 3)["qkv".index(parts[2])]
        return weights[f"vision_model.{name.replace('out_proj', 'projection')}"]

    tower, text = Transformer(tensor, config["vision_config"], products), config["text_config"]
    pixels = ops.parameter([1, shape.height, shape.width, 3], np.uint8)
    positions = tensor("embeddings.position_embedding")[0]
    first = constant(tensor("embeddings.class_embedding") + positions[:1])
    tokens = reshape(
        ops.concat([first, tower.embed_patches(pixels, shape, positions[1:])], 1), -1, tower.width
    )
    sizes, merged = constant(np.ones((len(positions), 1))), round(MERGED_SHARE * (len(positions) - 1))
    for depth in range(tower.depth):
        queries, keys, values = map(tower.split_heads, tower.project(depth, tokens))
        tokens = ops.add(tokens, tower.attend(depth, queries, keys, values, _log_sizes(sizes)))
        if merged:
            mean_keys = ops.reduce_mean(keys, np.array([0, 1]), False)
            tokens, sizes = _merge_tokens(tokens, sizes, mean_keys, merged)
        tokens = ops.add(tokens, tower.mlp(depth, tokens))
    reader = Transformer(weights.__getitem__, text, products)
    layers = [
        reader.layer(f"text_encoder.encoder.layer.{depth}.crossattention.self.{part}")
        for depth in range(reader.depth)
        for part in ("key", "value")
    ]
    sources = products.linear("image", tower.norm("post_layernorm", tokens), layers)
    return openvino.Model([_log_sizes(sizes), *map(reader.split_heads, sources)], [pixels])


def _log_sizes(sizes: Node) -> Node:
    return reshape(ops.log(sizes), 1, 1, 1, -1)


def _merge_tokens(tokens: Node, sizes: Node, keys: Node, count: int) -> tuple[Node, Node]:
    length, _ = tokens.get_output_shape(0)
    odd, even = np.arange(1, length, 2), np.arange(2, length, 2)
    keys, count = ops.normalize_l2(keys, np.array([1]), 1e-24, "max"), min(count, len(odd))
    best = ops.topk(ops.matmul(take(keys, odd), take(keys, even), False, True), 1, 1, "max", "value")
    likeness, partners = (reshape(each, -1) for each in best.outputs())
    chosen = ops.topk(likeness, count, 0, "max", "value").output(1)
    sources, targets = take(ops.constant(odd), chosen), take(ops.constant(even), take(partners, chosen))
    is_kept = ops.scatter_update(constant(np.ones(length)), sources, constant(np.zeros(count)), 0)
    kept = ops.topk(is_kept, length - count, 0, "max", "index").output(1)
    is_target = ops.equal(reshape(ops.convert(kept, np.int64), -1, 1), reshape(targets, 1, -1))

    def summed(rows: Node) -> Node:
        moved = ops.matmul(ops.convert(is_target, np.float32), take(rows, sources), False, False)
        return ops.add(take(rows, kept), moved)

    merged_sizes = summed(sizes)
    return ops.divide(summed(ops.multiply(tokens, sizes)), merged_sizes), merged_sizes


def _text_graph(config: Mapping[str, Any], weights: Weights, products: Products) -> Any:
    """A pack's embeddings, the masks of its tokens and answers, and the image, to each answer's state."""
    text = Transformer(weights.__getitem__, config["text_config"], products)
    head_shape = [1, text.heads, -1, text.width // text.heads]
    shapes = [-1, text.width], [-1, -1], [-1, -1], [1, 1, 1, -1], *[head_shape] * (2 * text.depth)
    inputs = [ops.parameter(shape, np.float32) for shape in shapes]
    embeddings, token_mask, answer_mask, log_sizes, *image = inputs

    def project(block: str, tokens: Node, *parts: str) -> list[Node]:
        scales = {"query": text.query_scale}
        layers = [text.layer(f"{block}.{part}", scale=scales.get(part, 1)) for part in parts]
        return list(map(text.split_heads, products.linear(block, tokens, layers)))

    def added(block: str, tokens: Node, inputs: Node, layer: Linear | None = None) -> Node:
        (output,) = products.linear(block, inputs, [layer or text.layer(f"{block}.dense")])
        return text.norm(f"{block}.norm", ops.add(tokens, output))

    def read(block: str, tokens: Node, source: Sequence[Node], bias: Node) -> Node:
        """Cross-attention, then the feed-forward layers."""
        (queries,), (keys, values) = project(f"{block}.crossattention", tokens, "query"), source
        tokens = added(f"{block}.crossattention", tokens, text.mix(queries, keys, values, bias))
        return added(
            block, tokens, gelu(*products.linear(block, tokens, [text.layer(f"{block}.intermediate")]))
        )

    x = text.norm("encoder.norm", embeddings)
    for depth in range(text.depth):
        block = f"encoder.layers.{depth}"
        queries, keys, values = project(f"{block}.attention", x, "query", "key", "value")
        x = added(f"{block}.attention", x, text.mix(queries, keys, values, token_mask))
        x = read(block, x, image[2 * depth : 2 * depth + 2], log_sizes)
    opening = weights.rows("decoder.word_embeddings.weight", np.array(config["text_config"]["bos_token_id"]))
    opening += weights["decoder.position_embeddings.weight"][0]
    y = text.norm("decoder.norm", for_each_item(opening, answer_mask))
    for depth in range(text.depth):
        block = f"decoder.layers.{depth}"
        # An answer's first token can attend only to itself, so two layers make one.
        value, dense = (text.layer(f"{block}.attention.{part}") for part in ("value", "dense"))
        y = added(
            f"{block}.attention",
            y,
            y,
            Linear(dense.weight @ value.weight, dense.weight @ value.bias + dense.bias),
        )
        y = read(block, y, project(f"{block}.crossattention", x, "key", "value"), answer_mask)
    return openvino.Model([text.norm("transform.norm", gelu(text.layer("transform.dense")(y)))], inputs)
