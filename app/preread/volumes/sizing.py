"""Planning knows a model only by its count of tokens and its limits."""

from collections.abc import Callable
from dataclasses import dataclass

from preread.documents.text import Page


@dataclass(frozen=True)
class Sizing:
    identity: str  # two with the same one count any document alike
    count_tokens: Callable[[str], int]
    system_tokens: int  # before a volume's first document
    context: int
    reserve: int  # of the context, kept for the chat
    context_limit: int  # of a volume's tokens, whatever the memory
    volume_limit: int  # the same, within the memory at hand
    ignores_memory: bool = False


def title_text(name: str) -> str:
    """Give the text that opens a document. It and each page are tokenised apart, so their counts add up."""
    return f"\n\nDocument: {name}"


def page_text(page: Page) -> str:
    return f"\n\n{page.with_heading()}"
