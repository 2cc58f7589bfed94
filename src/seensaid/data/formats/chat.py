"""A record that is a conversation. Its pairs are the assistant's descriptions of single images."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from seensaid.data.formats.cells import Record
from seensaid.data.formats.conversation import Conversation, Topic
from seensaid.data.formats.prompts import asks_for_caption, may_be_caption
from seensaid.data.formats.source import Slots
from seensaid.data.formats.structures import Part, Structure


class Chat(Structure):
    """A pair's slot is the place of its answer among the turns."""

    _viewed: tuple[Record, Conversation] | None = None

    def images(self, record: Record) -> list[Any]:
        return self._view(record).images

    def parts(self, record: Record) -> list[Part]:
        chat = self._view(record)
        return [
            Part(answer, topic.images[0], chat.turns[answer].text)
            for topic in chat.topics
            for answer in self._descriptions(chat, topic)
        ]

    def answer_count(self, record: Record) -> int:
        return sum(turn.role == "assistant" for turn in self._view(record).turns)

    def outlives_its_pairs(self, record: Record) -> bool:
        chat = self._view(record)
        return len(chat.topics) > 1 and any(
            chat.exchanges(topic) and not self._descriptions(chat, topic) for topic in chat.topics
        )

    def with_images(self, record: Record, change: Callable[[Any], Any]) -> Record:
        chat = self._read(record)
        for turn in chat.turns:
            turn.change_images(change)
        record = chat.record(without=set())
        return super().with_images(record, change) if self._has_image_column else record

    def edited(self, record: Record, slots: Slots) -> list[Record]:
        chat = self._read(record)
        gone: set[int] = set()
        unused: list[int] = []
        for topic in chat.topics:
            descriptions = self._descriptions(chat, topic)
            dropped = [answer for answer in descriptions if answer not in slots]
            if dropped and dropped == descriptions:  # its other answers are about a doubtful image too
                gone.update(topic.turns)
                unused += topic.in_column
            elif dropped:
                gone.update(_without_exchanges(chat, topic, dropped))
        for answer, text in slots.items():
            if text is not None:
                chat.turns[answer].set_text(text)
        return [self.without_images(chat.record(without=gone), unused)]

    @property
    def _has_image_column(self) -> bool:
        return self.columns.image not in (self.columns.caption, *self.columns.prompts)

    def _view(self, record: Record) -> Conversation:
        """Not to be edited. A reader asks several things of each record in turn."""
        if self._viewed is None or self._viewed[0] is not record:
            self._viewed = record, self._read(record)
        return self._viewed[1]

    def _read(self, record: Record) -> Conversation:
        cells = super().images(record) if self._has_image_column else []
        return Conversation(record, self.columns, [image for image in cells if image not in (None, "")])

    def _descriptions(self, chat: Conversation, topic: Topic) -> list[int]:
        if len(topic.images) != 1 or topic.is_mixed:
            return []
        return [
            answer
            for order, (answer, leading) in enumerate(chat.exchanges(topic).items())
            if answer >= chat.first_target
            and not chat.turns[answer].images()
            and (self.columns.every_answer or _is_description(chat, answer, leading, is_first=order == 0))
        ]


def _is_description(chat: Conversation, answer: int, leading: list[int], *, is_first: bool) -> bool:
    prompts = [chat.turns[number] for number in leading if chat.turns[number].role == "user"]
    prompt = "\n".join(turn.text for turn in prompts)
    return asks_for_caption(
        prompt, "" if prompt.strip() else chat.system, is_first=is_first
    ) and may_be_caption(" ".join(turn.stored_text for turn in prompts), chat.turns[answer].stored_text)


def _without_exchanges(chat: Conversation, topic: Topic, answers: list[int]) -> set[int]:
    exchanges = chat.exchanges(topic)
    gone = {number for answer in answers for number in (answer, *exchanges[answer])}
    next_prompt = next((n for n in topic.turns if n not in gone and chat.turns[n].role == "user"), None)
    if next_prompt is None:  # several answers followed one prompt, which they still need
        return set(answers)
    for number in sorted(gone):
        chat.turns[next_prompt].take_images_of(chat.turns[number])
    return gone
