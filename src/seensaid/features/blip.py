"""BLIP for visual question answering (Li et al. 2022), arranged to answer many questions about one image.

transformers' class projects the image's keys and values again for every question, and pads the questions.
Here they are projected once, the questions are packed into one sequence, and like patches are merged.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

MERGED_SHARE = 1 / 18
"""Of the patches, in each layer. The answers then correlate at 0.98 with the whole model's. A smaller input
would be faster still, but is far less accurate."""
_BASE_SIZE = {"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12}
BASE_CONFIG: dict[str, dict[str, Any]] = {
    "vision_config": _BASE_SIZE
    | {"num_attention_heads": 12, "layer_norm_eps": 1e-5, "image_size": 384, "patch_size": 16},
    "text_config": _BASE_SIZE
    | {
        "num_attention_heads": 8,
        "layer_norm_eps": 1e-12,
        "vocab_size": 30524,
        "max_position_embeddings": 512,
        "bos_token_id": 30522,
    },
}
"""What a checkpoint's config may leave out. Importing transformers to ask would take seconds."""
# Attention among packed questions costs the square of their tokens.
_PACKED_TOKENS = 256
# From the checkpoint's names to those of the modules here, in order.
_RENAMED = (
    ("vision_model.embeddings.", "vision."),
    ("vision_model.encoder.", "vision."),
    ("vision_model.", "vision."),
    ("self_attn.", ""),
    ("mlp.", ""),
    ("text_encoder.", "encoder."),
    ("text_decoder.bert.", "decoder."),
    ("text_decoder.cls.predictions.bias", "vocabulary.bias"),
    ("text_decoder.cls.predictions.decoder.", "vocabulary."),
    ("text_decoder.cls.predictions.transform.", "transform."),
    (".encoder.layer.", ".layers."),
    (".embeddings.", "."),
    (".self.", "."),
    ("attention.output.", "attention."),
    ("intermediate.dense", "intermediate"),
    (".output.", "."),
    ("LayerNorm", "norm"),
)


class EncodedImage(NamedTuple):
    tokens: Tensor
    sizes: Tensor
    """[tokens, 1]: how many patches each stands for."""


def renamed(name: str) -> str:
    for old, new in _RENAMED:
        name = name.replace(old, new)
    return name


def packs(questions: Sequence[Sequence[int]]) -> Iterator[np.ndarray]:
    """Each is [3, tokens]: a token's question, its position there, and its id."""
    rows: list[tuple[int, int, int]] = []
    for owner, tokens in enumerate(questions):
        if rows and len(rows) + len(tokens) > _PACKED_TOKENS:
            yield np.array(rows).T
            rows = []
        rows += [(owner, position, token) for position, token in enumerate(tokens)]
    yield np.array(rows).T


def _attend(query: Tensor, key: Tensor, value: Tensor, heads: int, mask: Tensor | None = None) -> Tensor:
    query, key, value = (each.unflatten(1, (heads, -1)).transpose(0, 1)[None] for each in (query, key, value))
    return functional.scaled_dot_product_attention(query, key, value, mask)[0].transpose(0, 1).flatten(1)


class _VisionLayer(nn.Module):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        width, hidden, epsilon = config["hidden_size"], config["intermediate_size"], config["layer_norm_eps"]
        self._heads = config["num_attention_heads"]
        self.layer_norm1, self.layer_norm2 = nn.LayerNorm(width, epsilon), nn.LayerNorm(width, epsilon)
        self.qkv, self.projection = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.fc1, self.fc2 = nn.Linear(width, hidden), nn.Linear(hidden, width)

    def forward(self, x: Tensor, sizes: Tensor, merged: int) -> tuple[Tensor, Tensor]:
        query, key, value = self.qkv(self.layer_norm1(x)).chunk(3, dim=1)
        x = x + self.projection(_attend(query, key, value, self._heads, sizes.log().T.to(query.dtype)))
        if merged:
            x, sizes = _merge_tokens(x, sizes, key.unflatten(1, (self._heads, -1)).float().mean(1), merged)
        return x + self.fc2(functional.gelu(self.fc1(self.layer_norm2(x)))), sizes


def _merge_tokens(x: Tensor, sizes: Tensor, keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Token merging (Bolya et al. 2023): the `count` odd tokens most like an even one are averaged into it.

    `sizes` is [tokens, 1], the patches that each stands for. The first token is the class token, and stays.
    """
    keys = functional.normalize(keys, dim=1)
    likeness, partners = (keys[1::2] @ keys[2::2].T).max(1)
    sources = likeness.topk(min(count, len(likeness))).indices
    is_kept = torch.ones(len(x), dtype=torch.bool, device=x.device).index_fill(0, 1 + 2 * sources, False)
    sums = torch.cat([x * sizes, sizes], dim=1)
    sums = sums.index_add(0, 2 + 2 * partners[sources], sums[1 + 2 * sources])[is_kept]
    return (sums[:, :-1] / sums[:, -1:]).to(x.dtype), sums[:, -1:]


class _Vision(nn.Module):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        width, patch = config["hidden_size"], config["patch_size"]
        self.class_embedding = nn.Parameter(torch.empty(1, 1, width))
        self.position_embedding = nn.Parameter(
            torch.empty(1, 1 + (config["image_size"] // patch) ** 2, width)
        )
        self.patch_embedding = nn.Conv2d(3, width, patch, patch)
        self.layers = nn.ModuleList(_VisionLayer(config) for _ in range(config["num_hidden_layers"]))
        self.post_layernorm = nn.LayerNorm(width, config["layer_norm_eps"])

    def forward(self, pixels: Tensor, merged_share: float = MERGED_SHARE) -> EncodedImage:
        """`pixels` is [3, side, side]."""
        patches = self.patch_embedding(pixels).flatten(1).T
        x = torch.cat([self.class_embedding[0], patches]) + self.position_embedding[0]
        sizes = torch.ones(len(x), 1, device=x.device)
        for layer in self.layers:
            x, sizes = layer(x, sizes, round(merged_share * len(patches)))
        return EncodedImage(self.post_layernorm(x), sizes)


class _Attention(nn.Module):
    def __init__(self, config: Mapping[str, Any], source_width: int) -> None:
        super().__init__()
        width, self._heads = config["hidden_size"], config["num_attention_heads"]
        self.query, self.dense = nn.Linear(width, width), nn.Linear(width, width)
        self.key, self.value = nn.Linear(source_width, width), nn.Linear(source_width, width)
        self.norm = nn.LayerNorm(width, config["layer_norm_eps"])

    def project(self, source: Tensor) -> tuple[Tensor, Tensor]:
        return self.key(source), self.value(source)

    def forward(self, x: Tensor, source: tuple[Tensor, Tensor], mask: Tensor | None) -> Tensor:
        return self.norm(x + self.dense(_attend(self.query(x), *source, self._heads, mask)))

    def alone(self, x: Tensor) -> Tensor:
        """Self-attention of sequences of one token, each of which can attend only to itself."""
        return self.norm(x + self.dense(self.value(x)))


class _TextLayer(nn.Module):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        width, hidden = config["hidden_size"], config["intermediate_size"]
        self.attention = _Attention(config, width)
        self.crossattention = _Attention(config, config["encoder_hidden_size"])
        self.intermediate, self.dense = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.norm = nn.LayerNorm(width, config["layer_norm_eps"])

    def feed_forward(self, x: Tensor) -> Tensor:
        return self.norm(x + self.dense(functional.gelu(self.intermediate(x))))


class _Text(nn.Module):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        width = config["hidden_size"]
        self.word_embeddings = nn.Embedding(config["vocab_size"], width)
        self.position_embeddings = nn.Embedding(config["max_position_embeddings"], width)
        self.norm = nn.LayerNorm(width, config["layer_norm_eps"])
        self.layers: Any = nn.ModuleList(_TextLayer(config) for _ in range(config["num_hidden_layers"]))

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        return self.norm(self.word_embeddings(tokens) + self.position_embeddings(positions))


class Blip(nn.Module):
    def __init__(self, config: Mapping[str, Any]) -> None:
        """`config` is that of transformers' `BlipForQuestionAnswering`."""
        super().__init__()
        text, width = config["text_config"], config["text_config"]["hidden_size"]
        text = {"encoder_hidden_size": config["vision_config"]["hidden_size"], **text}
        self.vision, self.encoder, self.decoder = _Vision(config["vision_config"]), _Text(text), _Text(text)
        self.transform = nn.ModuleDict(
            {"dense": nn.Linear(width, width), "norm": nn.LayerNorm(width, text["layer_norm_eps"])}
        )
        self.vocabulary = nn.Linear(width, text["vocab_size"])
        self._opening = text["bos_token_id"]

    @classmethod
    def load(cls, config: Mapping[str, Any], checkpoint: Mapping[str, Tensor]) -> Blip:
        weights = {renamed(name): tensor for name, tensor in checkpoint.items()}
        weights.setdefault("vocabulary.weight", weights["decoder.word_embeddings.weight"])
        with torch.device("meta"):
            model = cls(config)
        model.load_state_dict({name: weights[name].float() for name in model.state_dict()}, assign=True)
        return model.eval().requires_grad_(False)

    def answer(self, image: EncodedImage, questions: Sequence[Sequence[int]], answers: list[int]) -> Tensor:
        """[questions, answers]: the logits of those tokens as each answer's first."""
        sources = [layer.crossattention.project(image.tokens) for layer in self.encoder.layers]
        log_sizes = image.sizes.log().T.to(sources[0][0].dtype)
        x = torch.cat([self._answer_packed(sources, log_sizes, pack) for pack in packs(questions)])
        x = self.transform["norm"](functional.gelu(self.transform["dense"](x)))
        with torch.autocast(x.device.type, enabled=False):
            return functional.linear(
                x.float(), self.vocabulary.weight[answers], self.vocabulary.bias[answers]
            )

    def _answer_packed(
        self, sources: list[tuple[Tensor, Tensor]], log_sizes: Tensor, pack: np.ndarray
    ) -> Tensor:
        owners, positions, tokens = torch.from_numpy(pack).to(self.vocabulary.weight.device)
        x, same_question = self.encoder.embed(tokens, positions), owners[:, None] == owners
        for layer, source in zip(self.encoder.layers, sources, strict=True):
            x = layer.attention(x, layer.attention.project(x), same_question)
            x = layer.feed_forward(layer.crossattention(x, source, log_sizes))
        firsts = torch.from_numpy(np.flatnonzero(pack[1] == 0)).to(x.device)
        y = self.decoder.embed(torch.full_like(tokens[firsts], self._opening), positions[firsts])
        for layer in self.decoder.layers:
            y = layer.attention.alone(y)
            source = layer.crossattention.project(x)
            y = layer.feed_forward(layer.crossattention(y, source, same_question[firsts]))
        return y
