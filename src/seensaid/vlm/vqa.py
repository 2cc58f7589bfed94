"""A BLIP model for visual question answering, run in this process."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from tokenizers import Tokenizer

from seensaid.base.devices import choose_device, mixed_precision, without_cudnn_attention
from seensaid.base.errors import InputError
from seensaid.base.files import read_json
from seensaid.features import probes
from seensaid.features.agreement import Reference, agreeing_runner
from seensaid.features.blip import BASE_CONFIG, MERGED_SHARE, Blip
from seensaid.features.int8 import runtime
from seensaid.features.preprocessing import Preprocessing
from seensaid.vlm.files import ModelFiles

_SEPARATOR = "\0"
_MOST_TOKENS = 72

_Network = Callable[[np.ndarray, Sequence[Sequence[int]], list[int]], np.ndarray]
"""From pixels, the tokens of questions and those of answers, to logits [questions, answers]."""


def is_vqa_model(files: ModelFiles) -> bool:
    config = files.folder / "config.json"
    return config.exists() and read_json(config).get("architectures") == ["BlipForQuestionAnswering"]


def _require_whole(files: ModelFiles) -> None:
    """The model is loaded only once the backbone has seen every image, which is too late to fail."""
    advice = "Choose a checkpoint like Salesforce/blip-vqa-base, or download it again."
    for name in ("model.safetensors", "tokenizer.json", "preprocessor_config.json"):
        if not (files.folder / name).is_file():
            raise InputError(f"The verifier {files.name} has no {name}. {advice}")
    try:
        safe_open(files.folder / "model.safetensors", "pt")
    except SafetensorError as error:
        raise InputError(
            f"The weights of the verifier {files.name} are damaged ({error}). {advice}"
        ) from error


def with_answer(question: str, answer: str) -> str:
    """What to ask a `VqaModel` for the logit of a one-word answer, in place of the log odds of yes."""
    return f"{question}{_SEPARATOR}{answer}"


class VqaModel:
    """The weights are loaded at the first question, so a run whose answers are all cached loads none."""

    concurrency = 1

    def __init__(self, files: ModelFiles, device: str, cache: Path) -> None:
        _require_whole(files)
        self._files, self._device, self._cache = files, choose_device(device), cache
        self.name = files.name
        self.identity = f"{files.revision} {self._device.type} {MERGED_SHARE:.3f}"

    @without_cudnn_attention()
    def ask(self, image: Image.Image, questions: Sequence[str]) -> list[float | None]:
        parts = [question.partition(_SEPARATOR) for question in questions]
        rows = {text: row for row, text in enumerate(dict.fromkeys(text for text, _, _ in parts))}
        words = list(dict.fromkeys(["yes", "no", *(answer for _, _, answer in parts if answer)]))
        answers = [self._tokenizer.encode(word, add_special_tokens=False).ids[0] for word in words]
        tokens = [each.ids for each in self._tokenizer.encode_batch(list(rows))]
        logits = self._network(self._shape.pixels(image), tokens, answers)
        return [
            float(logits[rows[text], words.index(answer)] if answer else np.subtract(*logits[rows[text], :2]))
            for text, _, answer in parts
        ]

    def write(self, image: Image.Image, prompt: str, max_tokens: int) -> str | None:
        raise InputError(f"{self.name} answers questions, and writes no captions. Choose a chat model.")

    @cached_property
    def _config(self) -> dict[str, dict[str, Any]]:
        stored = read_json(self._files.folder / "config.json")
        return {side: usual | (stored.get(side) or {}) for side, usual in BASE_CONFIG.items()}

    @cached_property
    def _shape(self) -> Preprocessing:
        stored, side = (
            read_json(self._files.folder / "preprocessor_config.json"),
            self._config["vision_config"]["image_size"],
        )
        return Preprocessing(side, side, Image.Resampling.BICUBIC, stored["image_mean"], stored["image_std"])

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self._files.folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(_MOST_TOKENS)
        return tokenizer

    @cached_property
    def _network(self) -> _Network:
        if not runtime.is_available(self._device):
            return self._in_torch()
        from seensaid.features.int8.blip import IntegerBlip

        folder = self._cache / f"{Path(self.name).name}-int8-{self._files.revision[:12]}"
        questions = [each.ids for each in self._tokenizer.encode_batch(list(probes.TEXTS))]
        answers = list(range(self._tokenizer.get_vocab_size()))
        examples = probes.images(self._shape.height, self._shape.width, count=1)

        def probed(network: _Network) -> list[np.ndarray]:
            logits = network(examples[0], questions, answers)
            return [logits - logits.mean(1, keepdims=True)]

        engines: dict[str, Callable[[], _Network]] = {
            "dynamic": lambda: IntegerBlip(self._config, self._shape, self._files.folder, folder)
        }
        reference = Reference(probed, lambda: probed(self._in_torch()), self._in_torch)
        return agreeing_runner(engines, reference, platform=runtime.platform(), tower=folder / "blip")

    def _in_torch(self) -> _Network:
        blip = Blip.load(self._config, load_file(self._files.folder / "model.safetensors")).to(self._device)
        mean, deviation = np.array([self._shape.mean, self._shape.std], np.float32)

        @torch.inference_mode()
        def run(pixels: np.ndarray, questions: Sequence[Sequence[int]], answers: list[int]) -> np.ndarray:
            scaled = torch.from_numpy((pixels / np.float32(255) - mean) / deviation).permute(2, 0, 1)
            with nullcontext() if self._device.type == "cpu" else mixed_precision(self._device):
                return blip.answer(blip.vision(scaled.to(self._device)), questions, answers).cpu().numpy()

        return run
