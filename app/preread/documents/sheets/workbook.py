"""A workbook's sheets become sections, each labelled with its sheet and its rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from preread.documents.cleaning import one_line
from preread.documents.flowing.grids import Cell, markdown_row, markdown_table, texts_of
from preread.documents.flowing.looks import HIDDEN_MARK, without_marks
from preread.documents.flowing.sections import SECTION_CHARACTERS
from preread.documents.formats import check_page_count
from preread.documents.sheets.heads import Row, Table, tables_in
from preread.documents.text import DocumentText, Heading, Page, Unit, UnreadableFile, rows_label
from preread.text.tables import scale_note

MOST_CELLS = 2_000_000  # that hold something, in a workbook
_MOST_RUNS = 6  # of rows in a section's label


@dataclass
class Worksheet:
    """Rows and columns count from 1."""

    name: str
    is_hidden: bool = False
    texts: dict[tuple[int, int], str] = field(default_factory=dict)  # by row and column, as they are shown
    merged: list[tuple[range, range]] = field(default_factory=list)  # rows and columns
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    beside: list[str] = field(default_factory=list)  # text boxes, and marks for what else lies over the cells


def check_cell_count(count: int) -> None:
    if count > MOST_CELLS:
        raise UnreadableFile(f"it has more than {MOST_CELLS:,} filled cells, which is the limit; split it")


def workbook_text(sheets: Sequence[Worksheet], title: str = "", author: str = "") -> DocumentText:
    pages: list[Page] = []
    outline, names = [], defaultdict(list)
    for sheet in sheets:
        name, causes = one_line(sheet.name), list[str]()
        rows = _rows(sheet, causes)
        sections = [section for table in tables_in(rows) for section in _sections(name, table)]
        beside, more = without_marks("\n\n".join(sheet.beside)) if not sheet.is_hidden else ("", [])
        sections += [(name, f"# {name}\n\n{beside}")] if beside else []
        outline += [Heading(name, len(pages) + 1, 0)] if sections else []
        pages += [Page(n, label, text, Unit.SECTION) for n, (label, text) in enumerate(sections, start=len(pages) + 1)]
        for cause in dict.fromkeys([*causes, *more]):
            names[cause].append(name)
    check_page_count(len(pages))
    warnings = (f"Sheet{'s' * (len(each) > 1)} {', '.join(each)}: {cause}." for cause, each in names.items())
    return DocumentText(tuple(pages), title, author, tuple(outline), tuple(warnings))


def _rows(sheet: Worksheet, causes: list[str]) -> list[Row]:
    """Give the rows that show something, with the columns that do. `causes` gathers what is left out."""
    cells: dict[int, dict[int, Cell]] = defaultdict(dict)
    for (row, column), written in sheet.texts.items():
        is_hidden = sheet.is_hidden or row in sheet.hidden_rows or column in sheet.hidden_columns
        text, found = without_marks(HIDDEN_MARK if is_hidden and written.strip() else one_line(written))
        causes += [cause for cause in found if cause not in causes]
        if text:
            cells[row][column] = Cell(text)
    columns = sorted({column for row in cells.values() for column in row})
    for rows, spanned in sheet.merged:
        if (cell := cells.get(rows.start, {}).get(spanned.start)) is not None:
            for row in (row for row in min(rows, cells, key=len) if row in rows and row in cells):
                cells[row].update((column, cell) for column in columns if column in spanned)
    places = {column: at for at, column in enumerate(columns)}
    return [
        Row(number, [row.get(column) or Cell() for column in columns[: places[max(row)] + 1]])
        for number, row in sorted(cells.items())
    ]


def _sections(name: str, table: Table) -> Iterator[tuple[str, str]]:
    """Give each section's label and text. Each has the table's scale and head, and ends with the rows of its label."""
    head, titles = table.head, [" ".join(row.filled) for row in table.titles]
    width = max([len(head), *(len(row.cells) for row in table.body)])
    opening = markdown_table([head + [""] * (width - len(head))])
    above, numbers = titles, [row.number for row in (*table.titles, *table.head_rows[-1:])]
    scale = next(filter(None, map(scale_note, reversed(titles))), "")
    lines: list[str] = []
    length = runs = 0

    def section() -> tuple[str, str]:
        return rows_label(name, numbers), "\n\n".join([f"# {name}", *above, "\n".join([opening, *lines])])

    for row in table.body:
        line = markdown_row(texts_of(row.cells), width)
        runs += bool(numbers) and row.number > numbers[-1] + 1
        if lines and (length + len(line) > SECTION_CHARACTERS or runs >= _MOST_RUNS):
            yield section()
            above, numbers, lines, length, runs = [scale] if scale else [], [], [], 0, 0
        lines.append(line)
        numbers.append(row.number)
        length += len(line)
    yield section()
