"""A spreadsheet's stored sections are put together again as sheets of numbered rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from preread.documents.text import Page
from preread.text.tables import scale_note

Span = tuple[int, int]

_CELL = re.compile(r"(?<=\|) ?((?:\\\||[^|])*?) ?(?<!\\)\|")
_RULE = re.compile(r"\|(?: *:?-+:? *\|)+")


class Line(NamedTuple):
    """A line of a section stands for a row of its sheet. A head that each section repeats stands for one row."""

    page: int
    start: int
    text: str
    row: int


@dataclass
class StoredSheet:
    name: str
    rows: list[Line] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # of each row in the file, or 0 for a text box
    heads: list[int] = field(default_factory=list)  # the rows that head a table
    titles: list[int] = field(default_factory=list)  # the rows that are no part of a table
    lines: dict[int, list[Line]] = field(default_factory=dict)  # by section
    width: int = 1


def is_rule(line: str) -> bool:
    return _RULE.fullmatch(line) is not None


def cell_spans(line: str) -> list[Span]:
    """Give where each cell of a table's row stands in it. Any other line is one cell."""
    return [cell.span(1) for cell in _CELL.finditer(line)] if is_row(line) else [(0, len(line))]


def is_row(line: str) -> bool:
    return len(line) > 2 and line[0] == line[-1] == "|"


def cell_texts(line: str) -> list[str]:
    return [line[start:end].replace("\\|", "|") for start, end in cell_spans(line)]


def sheets_of(pages: Iterable[Page], only_sheet: str | None) -> list[StoredSheet]:
    """A CSV file has an `only_sheet`, whose rows are counted. A workbook's sections name their sheet and rows."""
    sheets: list[StoredSheet] = []
    for page in pages:
        if only_sheet is not None and _has_cut_rows(page.text):
            return []  # in a grid, its cells would stand under the wrong heads
        name = only_sheet or page.text.partition("\n")[0].removeprefix("# ")
        if not sheets or sheets[-1].name != name:
            sheets.append(StoredSheet(name))
        _add(sheets[-1], page, is_counted=only_sheet is not None)
    return [sheet for sheet in sheets if sheet.rows]


def _has_cut_rows(text: str) -> bool:
    """Say whether a row lacks cells or a head, as where a very wide CSV file's section ends within a row."""
    lines, width = [line for line in text.split("\n") if line.startswith("|")], 0
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        width = following.count("|") if is_rule(following) else width
        if line.count("|") - line.count("\\|") != width:
            return True
    return False


def _add(sheet: StoredSheet, page: Page, is_counted: bool) -> None:
    found = list(re.finditer(r".+", page.text))[0 if is_counted else 1 :]
    rules = {at for at, line in enumerate(found) if at and is_rule(line[0]) and " " not in line[0]}
    kept = [(at, line) for at, line in enumerate(found) if at not in rules and line[0].strip("| ")]
    listed = [] if is_counted or not rules else list(_listed(page.label))
    if is_counted:
        repeated = _repeated(sheet, [line[0] for line in found], min(rules, default=0))
        repeated = sum(at < repeated for at, _ in kept)
    else:
        repeated = max(len(kept) - len(listed), 0) if listed else 0
    lines = sheet.lines[page.number] = []
    for count, (at, line) in enumerate(kept):
        is_head = at + 1 in rules
        if count < repeated and sheet.rows:
            earlier = sheet.heads if is_head else sheet.titles
            lines += [Line(page.number, line.start(), line[0], row) for row in earlier[-1:]]
            continue
        lines.append(Line(page.number, line.start(), line[0], len(sheet.rows)))
        sheet.heads += [len(sheet.rows)] if is_head else []
        sheet.titles += [] if is_row(line[0]) else [len(sheet.rows)]
        sheet.rows.append(lines[-1])
        is_listed = bool(listed) and count >= repeated
        sheet.numbers.append(len(sheet.rows) if is_counted else listed[count - len(kept)] if is_listed else 0)
    sheet.width = max([sheet.width, *(found[at][0].count("|") - 1 for at in rules)])


def _repeated(sheet: StoredSheet, lines: Sequence[str], rule: int) -> int:
    """Count the first lines of a CSV file's section that only repeat its table's scale and head."""
    goes_on = bool(sheet.rows) and rule in (1, 2) and (rule == 1 or scale_note(lines[0]) == lines[0])
    head = sheet.rows[sheet.heads[-1]].text if sheet.heads else ""
    return rule if goes_on and (lines[rule - 1] == head or not lines[rule - 1].strip("| ")) else 0


def _listed(label: str) -> Iterator[int]:
    for first, last in re.findall(r"(\d+)(?:-(\d+))?", label.rpartition(", row")[2]):
        yield from range(int(first), int(last or first) + 1)
