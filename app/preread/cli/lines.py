"""A file gives a command one question or text on each line."""

from collections.abc import Callable
from pathlib import Path

from preread.documents.decoding import decode
from preread.documents.text import UnreadableFile
from preread.errors import PrereadError


def read_lines(path: Path, what: str, warn: Callable[[str], object]) -> list[str]:
    try:
        text, warnings = decode(path.read_bytes())
    except UnreadableFile as error:
        raise PrereadError(f"{path} cannot be read: {error}.") from None
    for warning in warnings:
        warn(f"{path}: {warning}")
    if lines := [line.strip() for line in text.splitlines() if line.strip()]:
        return lines
    raise PrereadError(f"{path} holds no {what}.")
