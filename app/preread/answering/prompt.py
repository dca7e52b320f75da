"""The prompt's token ids, from the model's own chat template.

system text, documents | earlier turns | focus, question, instructions
saved on disk            kept in memory  dropped after the turn
"""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import xxhash

from preread.documents.text import Page
from preread.errors import PrereadError, describe
from preread.models.vocabulary import Vocabulary

SYSTEM_TEXT = (
    "You answer questions about the documents below, using only what they say. If they do not hold the answer, say so."
)
DEFAULT_INSTRUCTIONS = "Answer directly and concisely, using the words of the text."
EMPTY_QUESTION = "What is it?"  # where the heads look for this, they look for anything

_SLOT = re.compile(r"@@(\w+)@@")


class Prompter:
    """The template is rendered once around placeholders, so a user's text never passes through it. Any thread's."""

    def __init__(self, vocabulary: Vocabulary, model: str) -> None:
        self.vocabulary = vocabulary
        head, opening, to_answer, to_question, to_new_answer = map(vocabulary.markup_ids, _frame(vocabulary, model))
        self.head = [*head, *vocabulary.text_ids(SYSTEM_TEXT)]
        self.opening = opening  # from the documents' end to the first question
        self.end_ids = vocabulary.end_ids(to_question)
        self._to_answer, self._to_question, self._to_new_answer = to_answer, to_question, to_new_answer

    @cached_property
    def identity(self) -> str:
        """Two prompters with the same one give any document the same tokens."""
        return xxhash.xxh3_64_hexdigest(f"{self.vocabulary.identity}:{self.head}".encode())

    @staticmethod
    def document_texts(name: str, pages: Iterable[Page]) -> Iterator[tuple[Page | None, str]]:
        """What is tokenised, piece by piece. A page's piece ends with the page's text."""
        yield None, f"\n\nDocument: {name}"
        yield from ((page, _page_text(page)) for page in pages if page.text)

    def encode_document(self, name: str, pages: Iterable[Page]) -> Sequence[int]:
        ids = array("I")
        for _, text in self.document_texts(name, pages):
            ids.extend(self.vocabulary.text_ids(text))
        return ids

    def page_ids(self, page: Page) -> list[int]:
        return self.vocabulary.text_ids(_page_text(page))

    def turn_ids(self, question: str, answer: str) -> list[int]:
        text_ids = self.vocabulary.text_ids
        return [*text_ids(question), *self._to_answer, *text_ids(answer), *self._to_question]

    def question_ids(self, instructions: str | None, question: str, focus: str = "") -> list[int]:
        """Small models follow best what they read last."""
        told = DEFAULT_INSTRUCTIONS if instructions is None else instructions
        parts = [focus and f"Context: {focus}", f"Question: {question}" if focus or told else question, told]
        return [*self.vocabulary.text_ids("\n\n".join(filter(None, parts))), *self._to_new_answer]


def _page_text(page: Page) -> str:
    return f"\n\n{page.with_heading()}"


def _frame(vocabulary: Vocabulary, model: str) -> list[str]:
    """The template's own text: before the documents, and behind them, a question, an answer and the last question."""
    chat = [("assistant", "@@answer@@"), ("user", "@@next@@")]
    in_system = [("system", "@@documents@@"), ("user", "@@question@@"), *chat]
    # Some templates refuse a system message, and some move it to the last turn, where it could not be saved.
    in_first_turn = [("user", "@@documents@@\n\n@@question@@"), *chat]
    cause = "it does not keep a chat's messages in order"
    for messages in (in_system, in_first_turn):
        try:
            parts = _SLOT.split(vocabulary.render(messages))
        except Exception as error:  # a template may raise anything
            cause = describe(error)
            continue
        if parts[1::2] == ["documents", "question", "answer", "next"]:
            return parts[::2]
    raise PrereadError(f"The chat template of {model} cannot be used: {cause}.")
