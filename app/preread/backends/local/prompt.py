"""The prompt's token ids come from the model's own chat template.

system text, documents | earlier turns | focus, question, instructions
saved on disk            kept in memory  dropped after the turn
"""

from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import xxhash

from preread.backends.protocol import Message
from preread.backends.template import SYSTEM_TEXT, THOUGHT_END, around_thought, frame_of
from preread.documents.text import Page
from preread.models.tokenizer_apart import AnyTokenizer
from preread.volumes.sizing import page_text, title_text

EMPTY_QUESTION = "What is it?"  # where the heads look for this, they look for anything


class Prompter:
    """It is thread-safe."""

    def __init__(self, tokenizer: AnyTokenizer, model: str) -> None:
        self.tokenizer = tokenizer
        frame = tokenizer.remembered("frame", lambda: _frame_ids(tokenizer, model))
        start, opening, to_answer, to_question, to_new_answer = frame["parts"]
        self._around_thought: list[list[int]] = frame["around_thought"]
        self._thought_end: list[int] = frame["thought_end"]
        self.can_think = bool(self._around_thought) and len(self._thought_end) == 1
        self.system_ids = [*start, *tokenizer.text_ids(SYSTEM_TEXT)]
        self.opening = opening  # from the documents' end to the first question
        self.end_ids = tokenizer.end_ids(to_question)
        self._to_answer, self._to_question, self._to_new_answer = to_answer, to_question, to_new_answer

    @cached_property
    def identity(self) -> str:
        """Two prompters with the same one give any document the same tokens."""
        return xxhash.xxh3_64_hexdigest(f"{self.tokenizer.identity}:{self.system_ids}".encode())

    def encode_document(self, name: str, pages: Iterable[Page]) -> Sequence[int]:
        texts = [title_text(name), *(page_text(page) for page in pages if page.text)]
        return array("I", (token for text in texts for token in self.tokenizer.text_ids(text)))

    def turn_ids(self, question: str, answer: str) -> list[int]:
        text_ids = self.tokenizer.text_ids
        return [*text_ids(question), *self._to_answer, *text_ids(answer), *self._to_question]

    def message_ids(self, text: str) -> list[int]:
        return [*self.tokenizer.text_ids(text), *self._to_new_answer]

    def asked_ids(self, message: Message) -> list[int]:
        """Give the message up to where the model writes on."""
        if not message.thought:
            return [*self.message_ids(message.text), *self.begun_ids(message)]
        thought = self.tokenizer.text_ids(message.thought)
        return [*self.thinking_ids(message.text), *thought, *self._around_thought[1], *self.begun_ids(message)]

    def thinking_ids(self, text: str) -> list[int]:
        return [*self.tokenizer.text_ids(text), *self._around_thought[0]]

    @property
    def thought_end_ids(self) -> frozenset[int]:
        return self.end_ids | frozenset(self._thought_end)

    def first_ids(self, choices: Iterable[str]) -> list[int]:
        return [self.tokenizer.text_ids(choice)[0] for choice in choices]

    def begun_ids(self, message: Message) -> Sequence[int]:
        return self.tokenizer.text_ids(message.begun) if message.begun_ids is None else message.begun_ids


def _frame_ids(tokenizer: AnyTokenizer, model: str) -> dict[str, Any]:
    frame = frame_of(tokenizer.render, model)
    return {
        "parts": [tokenizer.markup_ids(part) for part in frame],
        "around_thought": [tokenizer.markup_ids(part) for part in around_thought(frame)],
        "thought_end": tokenizer.markup_ids(THOUGHT_END),
    }
