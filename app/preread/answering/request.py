"""A request is a question with all that its answer depends on."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from preread.answering.intent import Intent, Length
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
    continued: Turn | None = None  # its answer is written on, if that comes from the same source again
    is_thorough: bool = False  # the user has asked for every volume
    is_batched: bool = False
    intent: Intent = field(default_factory=Intent)
    length: Length | None = None  # of a summary

    @property
    def said_before(self) -> list[tuple[str, str]]:
        return [(turn.question, turn.answer) for turn in self.earlier]

    @property
    def text(self) -> str:
        return self.message.text


def message_text(question: str, instructions: str | None = None, restated: str = "") -> str:
    """Put the instructions last, since small models follow best what they read last."""
    told = DEFAULT_INSTRUCTIONS if instructions is None else instructions
    parts = [
        restated and f"Context:{'' if restated[0].isspace() else ' '}{restated}",
        f"Question: {question}" if restated or told else question,
        told,
    ]
    return "\n\n".join(filter(None, parts))
