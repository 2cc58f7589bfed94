"""The default models with seeded weights, saved as the Hub's cache would hold them."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from gpu_parts.bench import Bench
from gpu_parts.pictures import WORDS
from seensaid.auditing.claims.documents import _WRITTEN
from seensaid.base import defaults
from seensaid.features.backbone import quiet_transformers

transformers = quiet_transformers()

_REVISION = "0" * 40
_MATCHING_COSINE = 0.2
_PAD, _START, _END, _IMAGE = range(4)
_SPECIAL = ["<pad>", "<s>", "<end_of_utterance>", "<image>", "<fake_token_around_image>", "<global-img>"]
_IDS = {"pad_token_id": _PAD, "bos_token_id": _START, "eos_token_id": _END}
_OTHER_WORDS = "yes no Yes No is there the what color photo containing of this image User Assistant".split()
_TEMPLATE = (
    "<s>User:<image>{{ messages[0].content[1].text }}<end_of_utterance>\nAssistant:"
    "{% if messages[1] %} {{ messages[1].content[0].text }}<end_of_utterance>\n{% endif %}"
)
_TINY_LAYER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
_TINY_VISION = _TINY_LAYER | {"image_size": 32, "patch_size": 8}
_TINY_TEXT = _TINY_LAYER | {"vocab_size": 512}


def backbone_config(is_real: bool) -> Any:
    if is_real:
        return transformers.SiglipConfig(text_config=_IDS | {"vocab_size": 256_000})
    # The shipped word vectors and mention head fit only outputs of the real width.
    text = _TINY_TEXT | _IDS | {"max_position_embeddings": 32, "projection_size": 768}
    vision = _TINY_VISION | {"hidden_size": 768, "patch_size": 16}
    return transformers.SiglipConfig(text_config=text, vision_config=vision)


def verifier_config(is_real: bool) -> Any:
    text, vision = ({"num_attention_heads": 12}, {}) if is_real else (_TINY_TEXT, _TINY_VISION)
    spread = {"initializer_range": 0.02 if is_real else 0.2}
    text = text | _IDS | spread | {"sep_token_id": _END}
    return transformers.BlipConfig(text_config=text, vision_config=vision | spread, **spread)


def chat_config(is_real: bool) -> Any:
    text = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30, "vocab_size": 49_280}
    text |= {"num_attention_heads": 9, "num_key_value_heads": 3}
    vision = {"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12}
    vision |= {"num_attention_heads": 12, "image_size": 512, "patch_size": 16}
    if not is_real:
        text, vision = _TINY_TEXT | {"initializer_range": 0.2}, _TINY_VISION | {"initializer_range": 0.2}
    return transformers.Idefics3Config(
        text_config=text | _IDS | {"model_type": "llama"},
        vision_config=vision,
        scale_factor=4,
        image_token_id=_IMAGE,
        pad_token_id=_PAD,
    )


def save_backbone(bench: Bench) -> None:
    config = backbone_config(bench.size.is_real)
    images = transformers.SiglipImageProcessor(size=_square(config), resample=2)
    model, tokenizer = _seeded(transformers.SiglipModel, config), _tokenizer(ends=True)
    _align_towers(bench, model, images, tokenizer)
    _save(bench, defaults.BACKBONE, model, images, tokenizer)


@torch.no_grad()
def _align_towers(bench: Bench, model: Any, images: Any, tokenizer: Any) -> None:
    """Fit the texts' component along the mean image, by least squares.

    Otherwise an audit would reject every pair, and might take the pictures for charts and check no claim.
    """
    rows = [json.loads(line) for line in bench.few_pairs.read_bytes().splitlines()]
    pixels = images([Image.open(bench.images / row["file_name"]) for row in rows], return_tensors="pt")
    image = torch.nn.functional.normalize(model.vision_model(**pixels).pooler_output.mean(0), dim=0)
    matching = ["a photo", *(row["caption"].lower() for row in rows)]
    length = model.config.text_config.max_position_embeddings
    tokens = tokenizer([*matching, *_WRITTEN], padding="max_length", max_length=length, return_tensors="pt")
    states, vectors = model.text_model(tokens["input_ids"], return_dict=False)[:2]
    cosines = torch.tensor([_MATCHING_COSINE] * len(matching) + [0] * len(_WRITTEN))
    lacking = cosines * vectors.norm(dim=1) - vectors @ image
    model.text_model.head.weight += image.outer(states[:, -1].pinverse() @ lacking)


def save_verifier(bench: Bench) -> None:
    config = verifier_config(bench.size.is_real)
    images = transformers.BlipImageProcessor(size=_square(config))
    parts = _seeded(transformers.BlipForQuestionAnswering, config), images, _tokenizer(ends=True)
    _save(bench, defaults.VERIFIER, *parts)


def save_chat_model(bench: Bench) -> None:
    config = chat_config(bench.size.is_real)
    side = config.vision_config.image_size
    processor = transformers.Idefics3Processor(
        transformers.Idefics3ImageProcessor(max_image_size={"longest_edge": side}),
        _tokenizer(ends=False),
        image_seq_len=(side // config.vision_config.patch_size // config.scale_factor) ** 2,
        chat_template=_TEMPLATE,
    )
    network = _seeded(transformers.Idefics3ForConditionalGeneration, config).bfloat16()
    _save(bench, defaults.TUNED_MODEL, network, processor)


def save_detector(bench: Bench) -> None:
    """The tests' own, at either size."""
    sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
    import tiny

    tiny.save_detector(snapshot(bench, defaults.DETECTOR))
    # transformers' settings for it are not read, but their absence marks a download as incomplete.
    transformers.DetrImageProcessor().save_pretrained(snapshot(bench, defaults.DETECTOR))


def snapshot(bench: Bench, name: str) -> Path:
    root = bench.hub / f"models--{name.replace('/', '--')}"
    (root / "refs").mkdir(parents=True, exist_ok=True)
    (root / "refs" / "main").write_text(_REVISION)
    return root / "snapshots" / _REVISION


def _save(bench: Bench, name: str, *parts: Any) -> None:
    for part in parts:
        part.save_pretrained(snapshot(bench, name))


def _seeded(kind: type, config: Any) -> Any:
    torch.manual_seed(0)
    return kind(config)


def _square(config: Any) -> dict[str, int]:
    return dict.fromkeys(("height", "width"), config.vision_config.image_size)


def _tokenizer(ends: bool) -> Any:
    """A word of the captions is one token, and any other is spelt out."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=_SPECIAL, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([*WORDS, *_OTHER_WORDS], trainer)
    if ends:
        end = _SPECIAL[_END]
        tokenizer.post_processor = processors.TemplateProcessing(f"$A {end}", special_tokens=[(end, _END)])
    names = {"pad_token": _SPECIAL[_PAD], "bos_token": _SPECIAL[_START], "eos_token": _SPECIAL[_END]}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **names)
