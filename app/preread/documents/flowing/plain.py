"""Text, Markdown and CSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from preread.documents.flowing.decoding import decode
from preread.documents.flowing.sections import in_sections, markdown_table
from preread.documents.formats import MOST_MARKUP_BYTES, check_size
from preread.documents.text import DocumentText

_DELIMITERS = "\t;|,"  # of equals the first: a comma may be a decimal one
_SNIFFED_CHARACTERS = 65536


def text_of(path: Path) -> tuple[str, list[str]]:
    check_size(path.stat().st_size, MOST_MARKUP_BYTES, "its text is")
    return decode(path.read_bytes())


def read_text(path: Path) -> DocumentText:
    text, warnings = text_of(path)
    return in_sections(_blocks(text), warnings=warnings)


def _blocks(text: str) -> Iterator[str]:
    """Blank lines and headings part them, outside code."""
    lines: list[str] = []
    in_code = False
    for line in (line.rstrip() for line in text.split("\n")):
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        is_heading = not in_code and re.match("#{1,6} ", line)
        if is_heading or not (line or in_code):
            yield from ("\n".join(lines), line)
            lines = []
        else:
            lines.append(line)
    yield "\n".join(lines)


def read_csv(path: Path) -> DocumentText:
    text, warnings = text_of(path)
    if named := re.match(r"sep=(.)\n", text, re.IGNORECASE):  # Excel's hint
        delimiter, text = named[1], text[named.end() :]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _regularity(text[:_SNIFFED_CHARACTERS], each))
    try:
        rows = _rows(text, delimiter, strict=True)
    except csv.Error:
        rows = _rows(text, delimiter, quoting=csv.QUOTE_NONE)
        warnings.append("Its quotation marks do not pair up, so they were read as ordinary characters.")
    first = next((number for number, row in enumerate(rows) if len(row) > 1), 0)  # a title may stand above the table
    table = [markdown_table(rows[first:])] if rows else []
    return in_sections([*(row[0] for row in rows[:first]), *table], warnings=warnings)


def _rows(text: str, delimiter: str, **dialect: int) -> list[list[str]]:
    """Without empty rows, or empty cells at a row's end."""
    csv.field_size_limit(MOST_MARKUP_BYTES)
    rows = []
    for row in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, **dialect):  # type: ignore[arg-type]
        while row and not row[-1].strip():
            row.pop()
        rows += [row] if row else []
    return rows


def _regularity(text: str, delimiter: str) -> int:
    """How many rows have the commonest number of cells, if that is several."""
    counts = Counter(len(row) for row in csv.reader(io.StringIO(text), delimiter=delimiter) if len(row) > 1)
    return max(counts.values(), default=0)
