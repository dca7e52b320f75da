"""Parse a CSV file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from preread.documents.flowing.grids import Cell, markdown_table, texts_of
from preread.documents.flowing.plain import text_of
from preread.documents.flowing.sections import in_sections
from preread.documents.formats import MOST_MARKUP_BYTES
from preread.documents.sheets.heads import Row, tables_in
from preread.documents.source import Source
from preread.documents.text import DocumentText
from preread.text.cells import is_amount
from preread.units import format_ranges

_DELIMITERS = "\t;|,"  # of equals the first: a comma may be a decimal one
_SNIFFED_CHARACTERS = 65536
_MOST_CELL_LINES = 1000


def parse_csv(source: Source) -> DocumentText:
    csv.field_size_limit(MOST_MARKUP_BYTES)
    text, warnings = text_of(source)
    if named := re.match(r"sep=(.)\n", text, re.IGNORECASE):  # Excel's hint
        delimiter, text = named[1], text[named.end() - 1 :]
    else:  # csv.Sniffer and clevercsv are misled by a title line, ragged rows or commas in prose
        delimiter = max(_DELIMITERS, key=lambda each: _commonest(text[:_SNIFFED_CHARACTERS], each)[1])
    lines, width = text.split("\n"), _commonest(text[:_SNIFFED_CHARACTERS], delimiter)[0]
    if (
        delimiter == ","
        and (width == 2 or "," not in lines[0])
        and all(is_amount(line.strip()) for line in lines if "," in line)
    ):
        delimiter = "\t"  # one column of amounts
    rows, spoiled = [], []
    for number, (line, texts, is_sound) in enumerate(_records(lines, delimiter, width)):
        while texts and not texts[-1].strip():
            texts.pop()
        rows += [Row(number, [Cell(text.strip()) for text in texts])] if texts else []
        spoiled += [] if is_sound else [line]
    if spoiled:
        where = f"Line{'s' * (len(spoiled) > 1)} {format_ranges(spoiled)}"
        warnings.append(f"{where}: a quotation mark has no partner, so the cells there may be parted wrongly.")
    blocks = []
    for table in tables_in(rows):
        blocks += [" ".join(row.filled) for row in table.titles]
        blocks.append(markdown_table([table.head, *(texts_of(row.cells) for row in table.body)]))
    return in_sections(blocks, warnings=warnings)


def _records(lines: Sequence[str], delimiter: str, width: int) -> Iterator[tuple[int, list[str], bool]]:
    """Give each record's line and cells, and whether its quotation marks pair up. One that does not spoils its line."""
    at = 0
    while at < len(lines):
        following = (f"{lines[each]}\n" for each in range(at, min(len(lines), at + _MOST_CELL_LINES)))
        reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells, taken = next(reader), lines[at : at + reader.line_num]
            is_sound = len(taken) == 1 or not _are_rows([line.split(delimiter) for line in taken], width)
        except csv.Error:
            is_sound = False
        if not is_sound:
            cells, taken = _leniently(lines[at], delimiter, width), lines[at : at + 1]
        yield at + 1, cells, is_sound or len(cells) == width
        at += len(taken)


def _are_rows(lines: Sequence[Sequence[str]], width: int) -> bool:
    """Say whether the lines of one cell are whole rows with a column of figures, as between two stray marks."""
    if not all(len(cells) == width > 1 for cells in lines):
        return False
    return any(all(cell.strip('" ')[:1].isdigit() for cell in column) for column in zip(*lines, strict=True))


def _leniently(line: str, delimiter: str, width: int) -> list[str]:
    plain = [re.sub(r'^"(.*)"$', r"\1", cell) for cell in line.split(delimiter)]
    return plain if len(plain) <= width else next(csv.reader([line], delimiter=delimiter))


def _commonest(text: str, delimiter: str) -> tuple[int, int]:
    """Give the commonest number of cells in a line that has several, and how many lines have it."""
    rows = (row for line in io.StringIO(text) for row in csv.reader([line], delimiter=delimiter))
    return next(iter(Counter(len(row) for row in rows if len(row) > 1).most_common(1)), (0, 0))
