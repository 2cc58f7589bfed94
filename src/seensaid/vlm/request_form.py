"""Finding the fields that a server takes. Servers agree on little beyond the model and the messages."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from seensaid.vlm.connection import RejectedError
from seensaid.vlm.replies import Completion

Fields = dict[str, Any]

# Some servers ignore the newer name in silence, and the servers that need it reject the older one.
LENGTH_FIELDS = ("max_tokens", "max_completion_tokens")
# Each line lists its choices, best first. OpenAI takes the last two lines only once reasoning is off.
_WANTED: tuple[tuple[Fields, ...], ...] = (
    tuple({"reasoning_effort": effort} for effort in ("none", "minimal", "low")),
    ({"chat_template_kwargs": {"enable_thinking": False, "thinking": False}},),
    ({"enable_thinking": False},),
    ({"temperature": 0},),
    tuple({"logprobs": True, "top_logprobs": count} for count in (10, 5, 2)),
)
_PROBABILITY_FIELDS = ("logprobs", "top_logprobs")


@dataclass(frozen=True, kw_only=True)
class RequestForm:
    length_field: str = LENGTH_FIELDS[0]
    optional: Fields = field(default_factory=dict)
    users: Fields
    """They overrule the rest. A field that is None is left out."""

    def fields(self, max_tokens: int, with_probabilities: bool) -> Fields:
        has_length = any(self.users.get(name) is not None for name in LENGTH_FIELDS)
        fields = ({} if has_length else {self.length_field: max_tokens}) | self.optional | self.users
        left_out = () if with_probabilities and fields.get("logprobs") else _PROBABILITY_FIELDS
        return {name: value for name, value in fields.items() if value is not None and name not in left_out}


def negotiate(
    send: Callable[[RequestForm, bool], Completion], users: Fields
) -> tuple[RequestForm, Completion]:
    """The fullest form that the server takes, and its reply to it.

    `send` makes the trial request, and is told whether a failure may be due to a field that can be spared.
    Error messages are not read, since each server has its own.
    """
    fullest = RequestForm(optional={k: v for line in _WANTED for k, v in line[0].items()}, users=users)
    try:
        return fullest, send(fullest, True)
    except RejectedError:
        form, reply = _minimal(send, users)
    for line in _WANTED:
        for choice in line:
            fuller = replace(form, optional=form.optional | choice)
            try:
                form, reply = fuller, send(fuller, True)
                break
            except RejectedError:
                continue
    return form, reply


def _minimal(
    send: Callable[[RequestForm, bool], Completion], users: Fields
) -> tuple[RequestForm, Completion]:
    older, newer = (RequestForm(length_field=name, users=users) for name in LENGTH_FIELDS)
    try:
        return older, send(older, False)
    except RejectedError:
        return newer, send(newer, False)
