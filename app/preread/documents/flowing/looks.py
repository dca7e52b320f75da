"""What a run of text looks like decides how it is read. Marks in the text say where something was left out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from preread.documents.symbols import symbols_shown
from preread.documents.text import HIDDEN, PICTURES_UNREAD
from preread.text.deletions import as_deleted

# Unicode keeps these for a program's own use. They leave the text as it is parted into sections.
HIDDEN_MARK, PICTURE_MARK, OBJECT_MARK, TRACKED_MARK, FORMULA_MARK = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3", "\ufdd4"
_CAUSES = {
    HIDDEN_MARK: HIDDEN,
    PICTURE_MARK: PICTURES_UNREAD,
    OBJECT_MARK: "an embedded object, drawing or chart was not read",
    TRACKED_MARK: "tracked deletions were left out, so it reads as if the changes were accepted",
    FORMULA_MARK: "formulas have no saved results and stand as they are written; open the file and save it again",
}
_MARKS = re.compile("( ?)[\ufdd0-\ufdd4](?:[ \ufdd0-\ufdd4]*[\ufdd0-\ufdd4])?( ?)")
_EXPONENT = re.compile(r"[-−–+]?(?:\d+(?:[.,/]\d+)*|[nkx])|\(\d{1,2}\)")
_ALIKE = 24  # of 255, in each of red, green and blue

WHITE = "FFFFFF"
LEAST_POINTS = 1.5


@dataclass(frozen=True)
class Look:
    is_hidden: bool = False
    is_struck: bool = False
    is_raised: bool = False
    font: str = ""


def as_shown(runs: Iterable[tuple[str, Look]]) -> str:
    """Give the text of these runs as a reader takes it."""
    parts = []
    for look, alike in groupby(runs, lambda run: run[1]):
        text = symbols_shown("".join(text for text, _ in alike), look.font)
        if look.is_hidden and text.strip():
            parts.append(HIDDEN_MARK)
        else:
            text = as_raised(text) if look.is_raised else text
            parts.append(as_deleted(text) if look.is_struck else text)
    return "".join(parts)


def as_raised(text: str) -> str:
    """Mark an exponent or a note's number, since 10⁶ is not 106. An ordinal's letters need no mark."""
    return f"^{text.lstrip()}" if _EXPONENT.fullmatch(text.strip()) else text


def as_comment(author: str | None, text: str) -> str:
    return f" [Comment{f' by {author}' if author else ''}: {text.strip()}] "


def are_alike(colour: str | None, ground: str | None) -> bool:
    """Say whether text cannot be seen on its ground. Each is six hexadecimal digits, or else unknown."""
    if not (colour and ground and re.fullmatch("[0-9a-fA-F]{12}", colour + ground)):
        return False
    return all(abs(one - other) <= _ALIKE for one, other in zip(*map(bytes.fromhex, (colour, ground)), strict=True))


def without_marks(text: str) -> tuple[str, list[str]]:
    """Give the text, and the causes of the marks that it had."""
    if not (causes := [cause for mark, cause in _CAUSES.items() if mark in text]):
        return text, []
    lines = ((line, _MARKS.sub(lambda found: found[1] or found[2], line)) for line in text.split("\n"))
    kept: list[str] = []
    for line, rest in lines:
        is_empty_row = bool(kept) and kept[-1].startswith("|") and not rest.strip("| ")
        if rest == line or (rest.strip() and not is_empty_row):
            kept.append(rest if rest == line else rest.strip())
    return "\n".join(kept).strip(), causes
