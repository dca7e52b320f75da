"""A summary is ended when it has the length that was asked for, behind a whole sentence."""

from collections.abc import Iterator, Sequence

from preread.answering.intent import Length
from preread.citations.claims import claim_spans
from preread.text.sentences import has_ended

DEFAULT_LENGTH = Length(6, "sentence")
SENTENCE_TOKENS = 48


def is_full(text: str, piece: str, length: Length) -> bool:
    """Say whether the text has its length, and the next piece would begin a further sentence or point."""
    if not piece.strip() or not text.strip() or not (piece[0].isspace() or text[-1].isspace() or text[-1] in "。！？"):
        return False
    if length.unit == "point":
        return text.rstrip(" ").endswith("\n") and sum(1 for _ in _points(text)) >= length.count
    if not has_ended(text.rstrip()) or text.rstrip()[-1] in ":;":
        return False
    count = len(list(claim_spans(text)))
    if len(list(claim_spans(f"{text}{piece} …"))) == count and not text.endswith("\n"):  # as behind "Dr."
        return False
    return count >= length.count if length.unit == "sentence" else len(text.split()) >= 0.85 * length.count


def _points(text: str) -> Iterator[str]:
    return (line for line in text.splitlines() if line[:1] in tuple("-*•123456789"))


def within(length: Length, sentences: Sequence[str]) -> Length:
    """Ask for no more than these sentences hold: a model that must fill a length invents."""
    most = sum(len(each.split()) for each in sentences) if length.unit == "word" else len(sentences)
    return Length(min(length.count, most), length.unit)


def tokens_for(length: Length) -> int:
    """Give a limit that a text of this length stays under."""
    return SENTENCE_TOKENS + length.count * (2 if length.unit == "word" else SENTENCE_TOKENS + 12)
