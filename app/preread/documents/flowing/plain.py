"""Parse plain text, Markdown and CSV."""

import csv
import io
import re
from collections import Counter
from itertools import groupby
from pathlib import Path

from markdown_it import MarkdownIt

from preread.documents.decoding import decode
from preread.documents.flowing.sections import in_sections, markdown_table
from preread.documents.formats import MOST_MARKUP_BYTES, check_size
from preread.documents.text import DocumentText

_DELIMITERS = "\t;|,"  # of equals the first: a comma may be a decimal one
_SNIFFED_CHARACTERS = 65536
_MARKDOWN = MarkdownIt("zero").enable(["code", "fence", "heading"]).disable("inline")


def text_of(path: Path) -> tuple[str, list[str]]:
    check_size(path.stat().st_size, MOST_MARKUP_BYTES, "its text is")
    return decode(path.read_bytes())


def parse_text(path: Path) -> DocumentText:
    text, warnings = text_of(path)
    return in_sections(_blocks(text), warnings=warnings)


def _blocks(text: str) -> list[str]:
    """Part the text at blank lines and around headings, except inside fenced code."""
    lines = [line.rstrip() for line in text.split("\n")]
    spans = [(token.type, range(*token.map)) for token in _MARKDOWN.parse(text) if token.map]
    fenced = {number for kind, span in spans if kind == "fence" for number in span}
    headings = {span.start: span for kind, span in spans if kind == "heading_open"}
    runs = groupby(range(len(lines)), lambda number: headings.get(number) or number in fenced or lines[number] != "")
    return ["\n".join(lines[number] for number in run) for _, run in runs]


def parse_csv(path: Path) -> DocumentText:
    text, warnings = text_of(path)
    if named := re.match(r"sep=(.)\n", text, re.IGNORECASE):  # Excel's hint
        delimiter, text = named[1], text[named.end() :]
    else:  # csv.Sniffer and clevercsv are misled by a title line, ragged rows or commas in prose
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
    """Give the rows that hold text, without the empty cells at their ends."""
    csv.field_size_limit(MOST_MARKUP_BYTES)
    rows = []
    for row in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, **dialect):  # type: ignore[arg-type]
        while row and not row[-1].strip():
            row.pop()
        rows += [row] if row else []
    return rows


def _regularity(text: str, delimiter: str) -> int:
    """Count the rows that have the commonest number of cells, of those that have several."""
    counts = Counter(len(row) for row in csv.reader(io.StringIO(text), delimiter=delimiter) if len(row) > 1)
    return max(counts.values(), default=0)
