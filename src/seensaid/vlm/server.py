"""A model behind an OpenAI-compatible server, such as vLLM or llama.cpp."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

import msgspec
import regex
from PIL import Image

from seensaid.base.errors import InputError
from seensaid.base.progress import log
from seensaid.vlm.connection import Connection, RejectedError
from seensaid.vlm.model import CUT_OFF, INSTRUCTION

# The log odds that an answer stands for, when the server gives no probabilities.
_PLAIN_ANSWER = 3.0
# Enough for a model that writes "**Yes**" or "Answer: no".
_ANSWER_TOKENS = 6
_ALTERNATIVES = 10
_YES_OR_NO = regex.compile(r"\W*(?:answer\W+)?(yes|no)\b", regex.IGNORECASE)


class _Alternative(msgspec.Struct):
    token: str
    logprob: float | None = None


class _Token(_Alternative):
    top_logprobs: list[_Alternative] | None = None


class _Logprobs(msgspec.Struct):
    content: list[_Token] | None = None


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


class _Listed(msgspec.Struct):
    id: str


class _Models(msgspec.Struct):
    data: list[_Listed]


class ServedModel:
    def __init__(self, url: str, name: str | None) -> None:
        """Without a `name`, the server must offer exactly one model."""
        self._connection = Connection(url)
        self.name = name or self._only_model()
        self.identity = f"{self._connection.address} {self.name}"
        self.concurrency = self._connection.concurrency
        self._gives_logprobs: bool | None = None

    def ask(self, image: Image.Image, questions: Sequence[str]) -> list[float | None]:
        """An image's questions go one after another, so that a server's prefix cache can reuse the image."""
        picture = _data_url(image)
        return [_log_odds(self._answer(picture, f"{question} {INSTRUCTION}")) for question in questions]

    def write(self, image: Image.Image, prompt: str, max_tokens: int) -> str | None:
        choice = self._complete(_data_url(image), prompt, max_tokens=max_tokens)
        if choice is None or choice.finish_reason == "content_filter":
            return None
        text = (choice.message.content or "").strip()
        return text + CUT_OFF if choice.finish_reason == "length" else text

    def _answer(self, picture: str, prompt: str) -> _Choice | None:
        """Some servers reject a request for probabilities. The first answer shows whether this one does."""
        for logprobs in (True, False) if self._gives_logprobs is None else (self._gives_logprobs,):
            wanted = {"logprobs": True, "top_logprobs": _ALTERNATIVES} if logprobs else {}
            if choice := self._complete(picture, prompt, max_tokens=_ANSWER_TOKENS, **wanted):
                self._gives_logprobs = logprobs
                return choice
        return None

    def _complete(self, picture: str, prompt: str, **settings: Any) -> _Choice | None:
        content = [{"type": "image_url", "image_url": {"url": picture}}, {"type": "text", "text": prompt}]
        request = {"model": self.name, "messages": [{"role": "user", "content": content}], "temperature": 0}
        try:
            return next(
                iter(self._connection.call("chat/completions", _Completion, request | settings).choices), None
            )
        except RejectedError as error:  # A filter may object to one picture, and the run goes on.
            log.warning("%s", error)
            return None

    def _only_model(self) -> str:
        names = [each.id for each in self._connection.call("models", _Models).data]
        if len(names) != 1:
            raise InputError(
                f"{self._connection.address} offers {len(names)} models "
                f"({', '.join(names[:8])[:400]}). Name one."
            )
        return names[0]


def _data_url(image: Image.Image) -> str:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=92)
    return "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()


def _log_odds(choice: _Choice | None) -> float | None:
    if choice is None or not (said := _YES_OR_NO.match(choice.message.content or "")):
        return None
    for token in (choice.logprobs and choice.logprobs.content) or []:
        offered = [each for each in token.top_logprobs or [] if each.logprob is not None]
        if _word(token) == said[1].lower() and len(offered) > 1:
            chances = [math.exp(min(each.logprob or 0, 0)) for each in offered]
            # A word that is not among the likeliest is no likelier than the last of them.
            yes, no = (
                sum(chance for each, chance in zip(offered, chances, strict=True) if _word(each) == word)
                or max(min(chances), 1e-12)
                for word in ("yes", "no")
            )
            return math.log(yes / no)
    return _PLAIN_ANSWER if said[1].lower() == "yes" else -_PLAIN_ANSWER


def _word(token: _Alternative) -> str:
    """Some servers show the tokenizer's own mark for a space."""
    return token.token.strip(" \n*Ġ▁").lower()
