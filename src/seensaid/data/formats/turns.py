"""The turns of a conversation, in the spellings of LLaVA, ShareGPT, OpenAI, LLaMA-Factory and Qwen."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from seensaid.data.formats.cells import as_text, packed_like, unpacked
from seensaid.data.formats.columns import match_column
from seensaid.data.formats.placeholders import IMAGE, around_placeholders, without_placeholders

_KNOWN_ROLES = {
    **dict.fromkeys(("gpt", "assistant", "model", "bot", "chatgpt", "ai"), "assistant"),
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("system", "developer", "tool", "function", "function_call", "observation"), "system"),
}
_ROLE_KEYS = ("from", "role", "speaker", "author")
_CONTENT_KEYS = ("value", "content", "text", "parts", "message")
_EXCHANGE_KEYS = (("user", "assistant"), ("human", "assistant"), ("human", "gpt"), ("question", "answer"))
_IMAGE_KEYS = ("image_url", "image", "image_path", "inline_data")
_KEYS_IN_AN_IMAGE_PART = (*_IMAGE_KEYS, "url", "path", "source", "value")
_MARKER = re.compile(rf"<img>(?P<name>[^<>\n]+)</img>|{IMAGE.pattern}")


@dataclass(frozen=True, eq=False)
class Turn:
    """It edits the message that it was read from."""

    role: str
    """`user`, `assistant` or `system`."""
    message: dict[str, Any]
    key: str
    """Of the content: text, or a list of parts."""

    @property
    def text(self) -> str:
        texts = (_MARKER.sub("<image>", as_text(holder[key])) for holder, key in self._texts())
        return " ".join(filter(None, map(without_placeholders, texts)))

    def set_text(self, text: str) -> None:
        places = self._texts()
        if not places:
            self.message[self.key].append({"type": "text", "text": text})
        for number, (holder, key) in enumerate(places):
            holder[key] = around_placeholders(as_text(holder[key]), "" if number else text)

    def images(self) -> list[Any]:
        """Each image's cell, or None for a placeholder of the next image in the record's own column."""
        found = [
            token["name"] for holder, key in self._texts() for token in _MARKER.finditer(as_text(holder[key]))
        ]
        return found + [part[key] if (key := _image_key(part)) else None for part in self._image_parts()]

    def change_images(self, change: Callable[[Any], Any]) -> None:
        def changed(token: re.Match[str]) -> str:
            return f"<img>{change(token['name'])}</img>" if token["name"] else token[0]

        for holder, key in self._texts():
            if isinstance(holder[key], str):
                holder[key] = _MARKER.sub(changed, holder[key])
        for part in self._image_parts():
            if key := _image_key(part):
                part[key] = change(part[key])

    def take_images_of(self, other: Turn) -> None:
        """For when the prompt that brought an image leaves the conversation, and the image stays."""
        texts = (as_text(holder[key]) for holder, key in other._texts())
        tokens = "".join(f"{token[0]}\n" for text in texts for token in _MARKER.finditer(text))
        for holder, key in self._texts()[:1]:
            holder[key] = tokens + as_text(holder[key])
        if parts := other._image_parts():
            content = self.message[self.key]
            own = content if isinstance(content, list) else [{"type": "text", "text": content}]
            self.message[self.key] = [*parts, *own]

    def _texts(self) -> list[tuple[Any, Any]]:
        """Where each piece of text is stored."""
        content = self.message[self.key]
        if not isinstance(content, list):
            return [(self.message, self.key)]
        places: list[tuple[Any, Any]] = []
        for number, part in enumerate(content):
            if isinstance(part, str):
                places.append((content, number))
            elif isinstance(part, dict) and (part.get("type") or "text").endswith("text"):
                places += [(part, key) for key in _CONTENT_KEYS if isinstance(part.get(key), str)][:1]
        return places

    def _image_parts(self) -> list[dict[str, Any]]:
        content = self.message[self.key]
        parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
        return [p for p in parts if ("image" in p["type"] if p.get("type") else any(map(p.get, _IMAGE_KEYS)))]


def _image_key(part: dict[str, Any]) -> str | None:
    return next(filter(part.get, _KEYS_IN_AN_IMAGE_PART), None)


def is_conversation(value: Any) -> bool:
    """A list of captions with their authors is none."""
    if not (isinstance(value, list) and value and all(isinstance(item, dict) for item in value)):
        return False
    return any(_role_of(message) in _KNOWN_ROLES or len(turns_of(message)) == 2 for message in value[:3])


def _role_of(message: dict[str, Any]) -> str | None:
    key = match_column(message, _ROLE_KEYS)
    return key and unicodedata.normalize("NFKC", str(message[key])).strip(" .:").lower()


def turns_of(message: dict[str, Any]) -> list[Turn]:
    """One for a message with a role, two for `{"user", "assistant"}`, and none for anything else."""
    if (role := _role_of(message)) and (content := match_column(message, _CONTENT_KEYS)):
        return [Turn(_KNOWN_ROLES.get(role, "user"), message, content)]
    for prompt, answer in _EXCHANGE_KEYS:
        if prompt in message and answer in message:
            return [Turn("user", message, prompt), Turn("assistant", message, answer)]
    return []


def messages_in(stored: Any) -> list[dict[str, Any]] | None:
    """A cell's messages, as copies that may be edited. None if it is plain text."""
    value = unpacked(stored)
    if _is_transposed(value):
        value = [dict(zip(value, row, strict=False)) for row in zip(*value.values(), strict=False)]
    elif isinstance(value, dict):
        value = [value]
    if isinstance(stored, str) and not is_conversation(value):
        return None
    if isinstance(value, list) and not all(isinstance(message, dict) for message in value):
        raise TypeError('expected turns like {"role": "user", "content": "Describe it."}')
    return _copied(value) if isinstance(value, list) else None


def stored_like(stored: Any, messages: list[dict[str, Any]]) -> Any:
    """Undoes `messages_in`."""
    value = unpacked(stored)
    if _is_transposed(value):
        return packed_like(stored, {key: [message[key] for message in messages] for key in value})
    return packed_like(stored, next(iter(messages), None) if isinstance(value, dict) else messages)


def _is_transposed(value: Any) -> bool:
    """`datasets` stores a sequence of messages as `{"from": [...], "value": [...]}`."""
    return isinstance(value, dict) and bool(value) and all(isinstance(each, list) for each in value.values())


def _copied(value: Any) -> Any:
    """Unlike `deepcopy`, this shares the images."""
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if isinstance(value, list) else value
