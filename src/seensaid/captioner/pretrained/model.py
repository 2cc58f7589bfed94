"""A pretrained chat model with one prompt, run from cached image features."""

from __future__ import annotations

import inspect
from functools import cached_property
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor

from seensaid.base.devices import without_cudnn_attention
from seensaid.base.errors import InputError
from seensaid.base.progress import progress
from seensaid.captioner.pretrained.image_outputs import batched, flattened
from seensaid.features import Signature
from seensaid.features.preprocessing import Preprocessing
from seensaid.training import VisualSource
from seensaid.vlm.files import ModelFiles, load_network
from seensaid.vlm.local import dtype_on
from seensaid.vlm.prompting import Prompter

# One size for all pictures gives every prompt the same tokens. The model's own processor does the rest.
PICTURE = Preprocessing(512, 512, Image.Resampling.BICUBIC.value, mean=(0.0,) * 3, std=(1.0,) * 3)
MOST_TOKENS = 512
"""Of a caption that are trained on."""

_BEAMS_PER_BATCH = 16
# Of the logits' own spread. Rounding in bfloat16 moves them by a few hundredths of it.
_TOLERANCE = 0.15


class Tokens(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]
    """Of each token, in the caption's characters. Those of the end token are empty."""


class PretrainedModel:
    def __init__(self, files: ModelFiles, prompt: str, device: torch.device) -> None:
        """Raises InputError for a model whose language model cannot run from cached features."""
        self.files, self.device, self.prompter = files, device, Prompter(files)
        # Without the range of bfloat16, gradients underflow.
        self.dtype = torch.bfloat16 if dtype_on(device) == torch.bfloat16 else torch.float32
        self.network = network = load_network(files, self.dtype, device)
        self._text = self.prompter.text(prompt)
        self._before_answer, self._after_answer = self.prompter.around_answer(prompt)
        if network.config.is_encoder_decoder:
            raise self.refusal("it is an encoder-decoder model")
        if "mm_encoder_outputs" not in inspect.signature(network.forward).parameters:
            raise self.refusal("this transformers cannot run it from cached image features")
        try:
            agrees = self._cached_features_agree()
        except (RuntimeError, TypeError, ValueError, LookupError, AttributeError) as error:
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:120]}"
            raise self.refusal(f"it fails on cached image features ({cause})") from error
        if not agrees:
            raise self.refusal("cached image features change its answers")

    @property
    def signature(self) -> Signature:
        return Signature(
            backbone=self.files.name,
            revision=self.files.revision,
            preprocessing=f"{PICTURE}, then its processor with {self.prompter.image_options}",
            grid=1,
            precision=str(self.dtype).removeprefix("torch."),
        )

    @torch.no_grad()
    def image_features(self, picture: Image.Image) -> Tensor:
        """One row, of a picture that has the size of `PICTURE`."""
        most = torch.finfo(torch.float16).max
        return flattened(self._image_output(self._inputs(picture))).float().clamp(-most, most).half()

    def tokens(self, caption: str) -> Tokens:
        """As they stand after the prompt, with the end token unless the caption is cut."""
        start = len(self._text + self._before_answer) - (len(caption) - len(caption.lstrip()))
        whole = self.prompter.tokenizer(
            self._text + self._before_answer + caption.strip(),
            add_special_tokens=False,
            return_offsets_mapping=True,
        )
        # A caption may hold the text of a special token, such as an image's placeholder.
        own = [
            (token, (first - start, last - start))
            for token, (first, last) in zip(whole["input_ids"], whole["offset_mapping"], strict=True)
            if last > len(self._text) and token not in self._control_tokens
        ]
        own = [*own, (self.end_token, (0, 0))][:MOST_TOKENS]
        return Tokens([token for token, _ in own], [offsets for _, offsets in own])

    def logits(self, features: Tensor, tokens: Tensor) -> Tensor:
        """[rows, 1 + length, vocabulary]: after the prompt, and after each of `tokens` [rows, length]."""
        inputs = self._batch(features, tokens)
        with self._autocast():
            return self.network(**inputs, use_cache=False, logits_to_keep=tokens.shape[1] + 1).logits

    @torch.no_grad()
    @without_cudnn_attention()
    def captions(self, source: VisualSource, beams: int, max_tokens: int) -> list[str]:
        usual = self.network.generation_config.eos_token_id
        ends = sorted({self.end_token, *(usual if isinstance(usual, list) else [usual])} - {None})
        captions: list[str] = []
        with progress("Writing captions", len(source)) as advance:
            for visual in source.in_batches(max(1, _BEAMS_PER_BATCH // beams)):
                inputs = self._batch(visual.grid, torch.zeros_like(visual.grid[:, :0], dtype=torch.long))
                written = self._autocast()(self.network.generate)(
                    **inputs,
                    max_new_tokens=max_tokens,
                    num_beams=beams,
                    do_sample=False,
                    use_cache=True,
                    eos_token_id=ends,
                    pad_token_id=self.end_token,
                )[:, inputs["input_ids"].shape[1] :]
                advance(len(written))
                captions += self.prompter.tokenizer.batch_decode(written, skip_special_tokens=True)
        return [each.strip() for each in captions]

    def _autocast(self) -> torch.autocast:
        """An adapter's weights are in float32, and its products need not be."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    def _batch(self, features: Tensor, tokens: Tensor) -> dict[str, Any]:
        inputs, output = self._example
        rest = {}
        for name, value in inputs.items():
            rest[name] = value.repeat(len(features), *[1] * (value.ndim - 1))
            if value.shape == inputs["input_ids"].shape:
                # Attention is causal, so padding on the right changes no earlier token and needs no mask.
                more = tokens if name == "input_ids" else torch.full_like(tokens, name == "attention_mask")
                rest[name] = torch.cat([rest[name], more.to(value.dtype)], dim=1)
        return rest | {"mm_encoder_outputs": {"image": batched(features, output)}}

    @cached_property
    def _example(self) -> tuple[dict[str, Tensor], Any]:
        """The inputs that are the same for every picture, and the image encoder's output for one."""
        inputs = self._inputs(_trial_picture())
        with torch.no_grad():
            output = self._image_output(inputs)
        return {name: value for name, value in inputs.items() if not name.startswith("pixel_")}, output

    def _inputs(self, picture: Image.Image) -> Any:
        return self.prompter.inputs(picture, self._text).to(self.device, self.dtype)

    def _image_output(self, inputs: Any) -> Any:
        encode = self.network.base_model.get_image_features
        wanted = inspect.signature(encode).parameters
        return encode(**{name: inputs[name] for name in wanted if name in inputs}, return_dict=True)

    @torch.no_grad()
    def _cached_features_agree(self) -> bool:
        """With the model's own pass from pixels, for a picture in the second row of a batch."""
        picture, tokens = _trial_picture(), torch.tensor([self.tokens("A square.").ids] * 2)
        own = self.network(**self._inputs(picture), logits_to_keep=1).logits[0, -1].float()
        row = flattened(self._example[1])
        cached = self.logits(torch.stack([row.flip(0), row]), tokens.to(self.device))[1, 0].float()
        return bool((cached - own).std() <= _TOLERANCE * own.std())

    @cached_property
    def _control_tokens(self) -> set[int]:
        tokenizer = self.prompter.tokenizer
        added = {number for number, token in tokenizer.added_tokens_decoder.items() if token.special}
        return (added | set(tokenizer.all_special_ids)) - {tokenizer.unk_token_id}

    @cached_property
    def end_token(self) -> int:
        """The one that the template ends an answer with."""
        tokenizer = self.prompter.tokenizer
        after = tokenizer.encode(self._after_answer, add_special_tokens=False)
        return int(next((token for token in after if token in self._control_tokens), tokenizer.eos_token_id))

    def refusal(self, cause: str) -> InputError:
        return InputError(
            f"{self.files.name} cannot be fine-tuned here: {cause}. "
            "Choose a chat model such as SmolVLM, LLaVA, Qwen-VL or Gemma 3."
        )


def _trial_picture() -> Image.Image:
    return Image.radial_gradient("L").convert("RGB").resize((PICTURE.width, PICTURE.height))
