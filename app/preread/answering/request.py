"""A request is a question as every volume is asked it."""

from collections.abc import Sequence
from dataclasses import dataclass

from preread.backends.protocol import Message
from preread.library.chats import Turn
from preread.library.collections import DEFAULT_INSTRUCTIONS


@dataclass(frozen=True)
class Request:
    message: Message  # its text is the bare question
    instructions: str | None
    earlier: Sequence[Turn]
    dropped: int  # of those, how many the model no longer sees
    max_tokens: int | None
    focus: bool
    inherited: tuple[str, ...] = ()  # the contents whose words the earlier turns may hold
    think: bool = False
    takes_steps: bool = False  # it may be confirmed or calculated

    @property
    def text(self) -> str:
        return self.message.text


def message_text(question: str, instructions: str | None = None, restated: str = "") -> str:
    """Put the instructions last, since small models follow best what they read last."""
    told = DEFAULT_INSTRUCTIONS if instructions is None else instructions
    parts = [restated and f"Context: {restated}", f"Question: {question}" if restated or told else question, told]
    return "\n\n".join(filter(None, parts))
