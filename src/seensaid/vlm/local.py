"""Any instruction-tuned image-text-to-text model of transformers, run in this process."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any, TypeVar

import torch
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from seensaid.base.devices import choose_device, has_bfloat16, without_cudnn_attention
from seensaid.base.errors import InputError
from seensaid.base.progress import log
from seensaid.vlm.files import load_network, locate
from seensaid.vlm.model import CUT_OFF, INSTRUCTION, TRIAL_PROMPT, trial_image
from seensaid.vlm.prompting import Prompter
from seensaid.vlm.reasoning import OPENING, answer_in, closing_of

Result = TypeVar("Result")

_QUESTIONS_AT_ONCE = 16
# With less probability than this on yes and no together, the model was about to say something else.
_LEAST_MASS = 0.01
# In log odds. Rounding in bfloat16 moves an answer by up to 0.3.
_TOLERANCE = 0.75
# A mark that opens reasoning may take several tokens.
_TRIAL_TOKENS = 6


def dtype_on(device: torch.device) -> torch.dtype:
    """bfloat16 where it can be had, since it has the range that most of these models were trained with."""
    if has_bfloat16(device) or (device.type == "mps" and torch.backends.mps.is_macos_or_newer(14, 0)):
        return torch.bfloat16
    return torch.float32 if device.type == "cpu" else torch.float16


class LocalModel:
    """The weights are loaded at the first question, so a run whose answers are all cached loads none."""

    concurrency = 1

    def __init__(self, name: str, device: str) -> None:
        self._files, self._device = locate(name), choose_device(device)
        self.name, self._dtype = self._files.name, dtype_on(self._device)
        self.identity = f"{self._files.revision} {self._dtype}"
        self._can_share: bool | None = None

    def ask(self, image: Image.Image, questions: Sequence[str]) -> list[float | None]:
        return self._without_overflow(lambda: self._ask(image, questions))

    def write(self, image: Image.Image, prompt: str, max_tokens: int) -> str | None:
        written = self._without_overflow(lambda: self._generate(self._inputs(image, prompt), max_tokens))
        tokenizer = self._prompter.tokenizer
        # The marks of reasoning may be special tokens, so those are removed after it is.
        text = answer_in(tokenizer.decode(written))
        for token in tokenizer.added_tokens_decoder.values():
            text = text.replace(token.content, "") if token.special else text
        is_cut = len(written) == max_tokens and written[-1] not in tokenizer.all_special_ids
        return text.strip() + CUT_OFF * is_cut if text.strip() else None

    @torch.inference_mode()
    @without_cudnn_attention()
    def _without_overflow(self, compute: Callable[[], Result]) -> Result:
        try:
            return compute()
        except FloatingPointError:
            if self._dtype == torch.float32:
                raise InputError(f"{self.name} gives no numbers, even in float32. Choose another.") from None
        log.info("%s overflows in %s, so it runs in float32.", self.name, self._dtype)
        self._dtype = torch.float32
        del self._network
        return self._without_overflow(compute)

    def _ask(self, image: Image.Image, questions: Sequence[str]) -> list[float | None]:
        prompts = [f"{question} {INSTRUCTION}" for question in questions]
        if self._can_share is None:
            self._can_share = self._sharing_agrees(image, prompts[0])
        logits = self._shared(image, prompts) if self._can_share else self._separate(image, prompts)
        yes, no = self._yes_and_no(logits)
        is_answered = (yes.exp() + no.exp() >= _LEAST_MASS).tolist()
        return [odds if ok else None for odds, ok in zip((yes - no).tolist(), is_answered, strict=True)]

    def _generate(self, inputs: Any, max_tokens: int) -> list[int]:
        output = self._network.generate(**inputs, max_new_tokens=max_tokens, do_sample=False, use_cache=True)
        return list(output[0, inputs["input_ids"].shape[1] :].tolist())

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
        return self._prompter.inputs(image, self._text(prompt)).to(self._device, self._dtype)

    def _text(self, prompt: str) -> str:
        return self._prompter.text(prompt) + self._empty_reasoning

    @cached_property
    def _empty_reasoning(self) -> str:
        """For a model that opens its reasoning itself, whatever its template says. Else nothing."""
        inputs = self._prompter.inputs(trial_image(), self._prompter.text(TRIAL_PROMPT))
        written = self._generate(inputs.to(self._device, self._dtype), _TRIAL_TOKENS)
        opened = OPENING.match(self._prompter.tokenizer.decode(written).lstrip())
        return f"{opened[0]}\n\n{closing_of(opened[0])}\n\n" if opened else ""

    def _tokens(self, prompt: str) -> list[int]:
        """With one placeholder for the image's tokens."""
        return list(self._prompter.tokenizer.encode(self._text(prompt), add_special_tokens=False))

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
        tokenizer, found = self._prompter.tokenizer, []
        for word in ("yes", "no"):
            spellings = [space + each for space in ("", " ") for each in (word, word.capitalize())]
            last = {tokenizer.encode(each, add_special_tokens=False)[-1] for each in spellings}
            found.append(sorted(token for token in last if tokenizer.decode(token).strip().lower() == word))
        return found

    @cached_property
    def _prompter(self) -> Prompter:
        return Prompter(self._files)

    @cached_property
    def _network(self) -> Any:
        network = load_network(self._files, self._dtype, self._device)
        network.get_output_embeddings().register_forward_hook(_require_finite)
        return network


def _require_finite(module: torch.nn.Module, inputs: Any, logits: Tensor) -> None:
    if not logits[..., -1, :].isfinite().all():
        raise FloatingPointError
