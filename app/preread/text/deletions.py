"""Struck text stays in a document's text, marked so that neither a model nor a check takes it for what holds."""

import re
import textwrap

OPENING, CLOSING = "[deleted: ", "]"
_DELETED = re.compile(r"\[deleted: [^\[\]\n]*\]")
_MOST_CHARACTERS = 200  # of one mark, so that no cut of a long sentence needs to fall inside it
_BRACKETS = str.maketrans("[]", "()")


def as_deleted(text: str) -> str:
    """Mark the text, line by line. The white space around it stays outside."""

    def marked(line: re.Match[str]) -> str:
        pieces = textwrap.wrap(without_brackets(line[0]), _MOST_CHARACTERS, break_on_hyphens=False)
        return " ".join(f"{OPENING}{piece}{CLOSING}" for piece in pieces)

    return re.sub(r"\S(?:[^\r\n]*\S)?", marked, _DELETED.sub(lambda inner: inner[0][len(OPENING) : -1], text))


def without_brackets(text: str) -> str:
    return text.translate(_BRACKETS)


def without_deleted(text: str) -> str:
    """Give the text as it stands after the deletions."""
    return re.sub(r"  +", " ", _DELETED.sub("", text)).strip() if OPENING in text else text


def masked(text: str) -> str:
    """Give a text of the same length in which no sentence ends, and nothing pauses, inside a mark."""

    def mask(mark: re.Match[str]) -> str:
        return "X" + "x" * (len(mark[0]) - 2) + (mark[0][-2] if mark[0][-2] in ".!?" else "x")

    return _DELETED.sub(mask, text)
