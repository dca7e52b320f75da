"""The model says how a question is to be answered."""

from enum import StrEnum

from preread.backends.primers import primer
from preread.backends.protocol import Backend
from preread.text.sentences import sentence_spans

_MOST_CHARACTERS = 400


class Kind(StrEnum):
    """The values are the words of the primer."""

    FIND = "find"  # the model writes the answer
    CONFIRM = "confirm"  # yes, no, or the documents do not say
    CALCULATE = "calculate"


def kind_of(backend: Backend, question: str) -> Kind:
    """Judge by what is asked, without the story that leads up to it. Several questions in one are left to the model."""
    sentences = [" ".join(question[start:end].split()) for start, end in sentence_spans(question)]
    if question.count("?") > 1 or len(sentences[-1]) > _MOST_CHARACTERS:
        return Kind.FIND
    kinds = list(Kind)
    return kinds[backend.weigh(primer("kind"), f"{sentences[-1]} =>", [f" {kind}" for kind in kinds]).argmax()]
