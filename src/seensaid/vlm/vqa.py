"""A BLIP model for visual question answering, run in this process."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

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
from seensaid.features.blip import MERGED_SHARE, Blip, EncodedImage
from seensaid.features.integer_layers import with_integer_layers
from seensaid.vlm.files import ModelFiles

_SEPARATOR = "\0"
_MOST_TOKENS = 72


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

    @torch.inference_mode()
    @without_cudnn_attention()
    def ask(self, image: Image.Image, questions: Sequence[str]) -> list[float | None]:
        parts = [question.partition(_SEPARATOR) for question in questions]
        rows = {text: row for row, text in enumerate(dict.fromkeys(text for text, _, _ in parts))}
        words = list(dict.fromkeys(["yes", "no", *(answer for _, _, answer in parts if answer)]))
        answers = [self._tokenizer.encode(word, add_special_tokens=False).ids[0] for word in words]
        tokens = [each.ids for each in self._tokenizer.encode_batch(list(rows))]
        with (
            torch.autocast("cpu", enabled=False)
            if self._device.type == "cpu"
            else mixed_precision(self._device)
        ):
            logits = self._network.answer(self._encoded(image), tokens, answers).cpu().numpy()
        return [
            float(logits[rows[text], words.index(answer)] if answer else np.subtract(*logits[rows[text], :2]))
            for text, _, answer in parts
        ]

    def write(self, image: Image.Image, prompt: str, max_tokens: int) -> str | None:
        raise InputError(f"{self.name} answers questions, and writes no captions. Choose a chat model.")

    def _encoded(self, image: Image.Image) -> EncodedImage:
        resized = image.resize((self._side, self._side), Image.Resampling.BICUBIC)
        return self._network.vision(self._normalised(np.asarray(resized)).to(self._device))

    def _normalised(self, pixels: np.ndarray) -> torch.Tensor:
        mean, deviation = (
            np.array(self._preprocessing[name], np.float32) for name in ("image_mean", "image_std")
        )
        return torch.from_numpy((pixels / np.float32(255) - mean) / deviation).permute(2, 0, 1)

    @cached_property
    def _preprocessing(self) -> dict[str, list[float]]:
        return dict(read_json(self._files.folder / "preprocessor_config.json"))

    @cached_property
    def _config(self) -> dict[str, dict[str, int]]:
        from transformers import BlipConfig

        return dict(BlipConfig.from_pretrained(self._files.folder).to_dict())

    @property
    def _side(self) -> int:
        return self._config["vision_config"]["image_size"]

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self._files.folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(_MOST_TOKENS)
        return tokenizer

    @cached_property
    def _network(self) -> Blip:
        def load() -> Blip:
            return Blip.load(self._config, load_file(self._files.folder / "model.safetensors"))

        capability = torch.backends.cpu.get_cpu_capability()
        if self._device.type != "cpu" or not capability.startswith("AVX"):
            return load().to(self._device)
        examples = probes.images(self._side, self._side, count=1)
        chosen = agreeing_runner(
            {"torch-int8": lambda: _Probe(self, with_integer_layers(load()))},
            Reference(examples, lambda: _Probe(self, load())(examples), lambda: _Probe(self, load())),
            platform=f"{capability}, torch {torch.__version__}",
            tower=self._cache / "verifiers" / self._files.revision,
        )
        assert isinstance(chosen, _Probe)
        return chosen.network


class _Probe:
    """A network as `agreeing_runner` compares it: by its logits for fixed questions."""

    def __init__(self, model: VqaModel, network: torch.nn.Module) -> None:
        assert isinstance(network, Blip)
        self._model, self.network = model, network

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        tokenizer, image = self._model._tokenizer, self.network.vision(self._model._normalised(pixels[0]))
        questions = [each.ids for each in tokenizer.encode_batch(list(probes.TEXTS))]
        logits = self.network.answer(image, questions, list(range(tokenizer.get_vocab_size()))).numpy()
        return [image.tokens.mean(0, keepdim=True).numpy(), logits - logits.mean(1, keepdims=True)]
