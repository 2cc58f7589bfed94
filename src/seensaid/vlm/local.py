"""Any instruction-tuned image-text-to-text model of transformers, run in this process."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from seensaid.base.devices import choose_device, has_bfloat16
from seensaid.base.errors import InputError
from seensaid.base.progress import log
from seensaid.features.backbone import quiet_transformers
from seensaid.vlm.files import locate
from seensaid.vlm.model import CUT_OFF, INSTRUCTION

_QUESTIONS_AT_ONCE = 16
# With less probability than this on yes and no together, the model was about to say something else.
_LEAST_MASS = 0.01
# In log odds. Rounding in bfloat16 moves an answer by up to 0.3.
_TOLERANCE = 0.75


class LocalModel:
    """The weights are loaded at the first question, so a run whose answers are all cached loads none."""

    concurrency = 1

    def __init__(self, name: str, device: str) -> None:
        self.name, self._folder, revision = locate(name)
        self._device = choose_device(device)
        usual = torch.float32 if self._device.type == "cpu" else torch.float16
        self._dtype = torch.bfloat16 if has_bfloat16(self._device) else usual
        self.identity = f"{revision} {self._dtype}"
        self._can_share: bool | None = None

    @torch.inference_mode()
    def ask(self, image: Image.Image, questions: Sequence[str]) -> list[float | None]:
        prompts = [f"{question} {INSTRUCTION}" for question in questions]
        if self._can_share is None:
            self._can_share = self._sharing_agrees(image, prompts[0])
        logits = self._shared(image, prompts) if self._can_share else self._separate(image, prompts)
        yes, no = self._yes_and_no(logits)
        is_answered = (yes.exp() + no.exp() >= _LEAST_MASS).tolist()
        return [odds if ok else None for odds, ok in zip((yes - no).tolist(), is_answered, strict=True)]

    @torch.inference_mode()
    def write(self, image: Image.Image, prompt: str, max_tokens: int) -> str | None:
        inputs = self._inputs(image, prompt)
        output = self._network.generate(**inputs, max_new_tokens=max_tokens, do_sample=False, use_cache=True)
        written = output[0, inputs["input_ids"].shape[1] :]
        text = self._processor.decode(written, skip_special_tokens=True).strip()
        return text + CUT_OFF if len(written) == max_tokens else text

    def _separate(self, image: Image.Image, prompts: Sequence[str]) -> Tensor:
        """[prompts, vocabulary]: the logits of each answer's first token."""
        return torch.stack([self._network(**self._inputs(image, each)).logits[0, -1] for each in prompts])

    def _shared(self, image: Image.Image, prompts: Sequence[str]) -> Tensor:
        """As `_separate`, but the image and the tokens before the prompt pass through the model once."""
        prefix, logits = self._prefix_cache(image), []
        for start in range(0, len(prompts), _QUESTIONS_AT_ONCE):
            suffixes = [
                torch.tensor(self._suffix(each)) for each in prompts[start : start + _QUESTIONS_AT_ONCE]
            ]
            cache = deepcopy(prefix)
            cache.reorder_cache(torch.zeros(len(suffixes), dtype=torch.long, device=self._device))
            # Attention is causal, so padding on the right changes no earlier token and needs no mask.
            tokens = pad_sequence(suffixes, batch_first=True).to(self._device)
            last = torch.tensor([len(each) for each in suffixes]) - tokens.shape[1] - 1
            logits.append(self._forward(cache, -int(last.min()), input_ids=tokens)[range(len(last)), last])
        return torch.cat(logits)

    def _prefix_cache(self, image: Image.Image) -> Any:
        """The keys and values of the tokens that every prompt about this image starts with."""
        from transformers import DynamicCache

        inputs = self._inputs(image, INSTRUCTION)
        shape = inputs["input_ids"].shape
        length = shape[1] - len(self._suffix(INSTRUCTION))
        cut = {
            name: value[:, :length] if isinstance(value, Tensor) and value.shape[:2] == shape else value
            for name, value in inputs.items()
        }
        cache = DynamicCache(config=self._network.config)
        self._forward(cache, 1, **cut)
        return cache

    def _forward(self, cache: Any, logits_to_keep: int, **inputs: Any) -> Tensor:
        # transformers is renaming this argument, model by model.
        name = (
            "cache" if "cache" in inspect.signature(self._network.forward).parameters else "past_key_values"
        )
        return self._network(**inputs, **{name: cache}, use_cache=True, logits_to_keep=logits_to_keep).logits

    def _sharing_agrees(self, image: Image.Image, prompt: str) -> bool:
        """It does not where the image follows the text, or where tokens attend to later ones."""
        yes, no = self._yes_and_no(self._separate(image, [prompt]))
        try:
            shared_yes, shared_no = self._yes_and_no(self._shared(image, [prompt, f"{prompt} {prompt}"])[:1])
            agrees = bool(abs((yes - no) - (shared_yes - shared_no)) < _TOLERANCE)
        except (RuntimeError, TypeError, ValueError, IndexError, AttributeError):
            agrees = False
        if not agrees:
            log.info("%s cannot share an image between questions, so it reads it again for each.", self.name)
        return agrees

    def _inputs(self, image: Image.Image, prompt: str) -> Any:
        inputs = self._processor.apply_chat_template(
            _conversation(image, prompt),
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )
        return inputs.to(self._device, self._dtype)

    def _tokens(self, prompt: str) -> list[int]:
        """With one placeholder for the image's tokens."""
        text = self._processor.apply_chat_template(_conversation(None, prompt), add_generation_prompt=True)
        return self._processor.tokenizer.encode(text, add_special_tokens=False)

    def _suffix(self, prompt: str) -> list[int]:
        return self._tokens(prompt)[self._prefix_length :]

    @cached_property
    def _prefix_length(self) -> int:
        tokens = zip(self._tokens("yes"), self._tokens("no"), strict=False)
        return next(n for n, (one, other) in enumerate(tokens) if one != other)

    def _yes_and_no(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The log probability of each, over its spellings."""
        log_probabilities = logits.float().log_softmax(-1)
        yes, no = (log_probabilities[:, tokens].logsumexp(-1) for tokens in self._answer_tokens)
        return yes, no

    @cached_property
    def _answer_tokens(self) -> list[list[int]]:
        tokenizer, found = self._processor.tokenizer, []
        for word in ("yes", "no"):
            spellings = [space + each for space in ("", " ") for each in (word, word.capitalize())]
            last = {tokenizer.encode(each, add_special_tokens=False)[-1] for each in spellings}
            found.append(sorted(token for token in last if tokenizer.decode(token).strip().lower() == word))
        return found

    @cached_property
    def _processor(self) -> Any:
        processor = _load(quiet_transformers().AutoProcessor, self.name, self._folder)
        if not (hasattr(processor, "image_processor") and processor.chat_template):
            raise InputError(
                f"{self.name} has no chat template for images. "
                "Choose an instruction-tuned vision-language model."
            )
        # Tiles cost up to 17 times as much as the whole image.
        images = processor.image_processor
        for option in ("do_image_splitting", "crop_to_patches", "do_pan_and_scan"):
            if getattr(images, option, False):
                setattr(images, option, False)
        if tile := getattr(images, "max_image_size", None):
            images.size = type(images.size)(**dict(tile))  # It would first be enlarged for the tiles.
        return processor

    @cached_property
    def _network(self) -> Any:
        log.info("Loading %s", self.name)
        loader = quiet_transformers().AutoModelForImageTextToText
        return _load(loader, self.name, self._folder, dtype=self._dtype, use_safetensors=True).to(
            self._device
        )


def _conversation(image: Image.Image | None, prompt: str) -> list[dict[str, Any]]:
    return [
        {"role": "user", "content": [{"type": "image", "image": image}, {"type": "text", "text": prompt}]}
    ]


def _load(loader: Any, name: str, folder: Path, **options: Any) -> Any:
    from safetensors import SafetensorError

    try:
        return loader.from_pretrained(folder, trust_remote_code=False, local_files_only=True, **options)
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        cause = str(error).strip().splitlines()[0][:200]
        raise InputError(
            f"{name} does not load as an image-text-to-text model ({cause}). "
            "Choose one with safetensors weights and no code of its own."
        ) from error
