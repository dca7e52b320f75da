"""The model says how a question is to be answered."""

from enum import StrEnum

from preread.backends.primers import primer
from preread.backends.protocol import Backend
from preread.text.sentences import sentence_spans

_MOST_CHARACTERS = 400


class Kind(StrEnum):
    """The values are the words of the primer."""

    FIND = "find"  # the model writes the answer
    CONFIRM = "yes/no"  # yes, no, or the documents do not say
    CALCULATE = "calculate"


def what_is_asked(question: str) -> str:
    """Give its last sentence, without the story that leads up to it."""
    start, end = list(sentence_spans(question))[-1]
    return " ".join(question[start:end].split())


def kind_of(backend: Backend, question: str) -> Kind:
    """Several questions in one are left to the model."""
    asked = what_is_asked(question)
    if question.count("?") > 1 or len(asked) > _MOST_CHARACTERS:
        return Kind.FIND
    kinds = list(Kind)
    return kinds[backend.weigh(primer("kind"), f"{asked} =>", [f" {kind}" for kind in kinds]).argmax()]
