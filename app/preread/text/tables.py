"""A Markdown table's row is read as cells, each under its own header, with the table's scale."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from preread.text.deletions import without_deleted
from preread.text.numbers import currencies_in
from preread.text.terms import CARDINALS

_TABLE = re.compile(r"^\|.*\n\|[ :|-]*-[ :|-]*$(?:\n\|.*)*", re.MULTILINE)
_BAR = re.compile(r"(?<!\\)\|")
_FIGURE = re.compile(r"\W*(?:[A-Z]{1,3}\W*)?\d[\d\s.,'’]*\W*[a-z]{0,3}")
_NEGATIVE_AMOUNT = re.compile(r"[^\d(]*(?:\([^()]*\d[^()]*\)|[-−–]\D?\d[\d\s.,'’]*)\W*")
_YEAR = re.compile(r"(?:FY\s?)?(?:19|20)\d\d(?:\s?[-–/]\s?\d{1,4})?(?:\s?\(\w\))*|FY\s?\d\d")
_SCALES = {
    "thousand": r"\bthousands?\b(?<!\d thousand)|['’`$€£]\s?000s?\b(?![,.]\d)|\(000s?\)|\b(?:TEUR|Tsd)\b|[$€£]\s?k\b",
    "million": r"\bmillions?\b(?<!\d million)|[$€£]\s?['’]?m{1,2}n?\b|\b(?:Mio|Millionen|millones)\b",
    "billion": r"\bbillions?\b(?<!\d billion)|[$€£]\s?bn\b|\b(?:Mrd|Milliarden)\b",
}
_SCALE = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _SCALES.items()), re.IGNORECASE)
_NO_HEADING = re.compile(  # "five million" and "millions of users" say nothing of the page's figures
    rf"(?:\b(?:{'|'.join(CARDINALS)}|hundred|a)|[\d)])[\s-]*(?:thousand|[mb]illion)\b"
    r"|(?<!\bin )(?<!\()\b(?:thousand|[mb]illion)s of",
    re.IGNORECASE,
)
_PHRASE = re.compile(r"\([^()]*\)|[^().\n]+")
_CAPTION_CHARACTERS = 200
_FOOT_CHARACTERS = 60


@dataclass(frozen=True)
class Cell:
    header: str  # without what all columns share
    text: str
    scale: str  # "thousand", "million", "billion" or nothing

    @property
    def is_negative(self) -> bool:
        return _NEGATIVE_AMOUNT.fullmatch(self.text) is not None


@dataclass(frozen=True)
class Row:
    start: int  # in the page's text
    end: int
    section: str  # the last row above it that has a label alone
    label: str
    cells: tuple[Cell, ...]

    @property
    def statement(self) -> str:
        """Put each cell behind its header: a small model loses count of the bars."""
        name = ", ".join(filter(None, [self.section, self.label]))
        said = (f"{cell.header}: {cell.text} {cell.scale}".strip(" :") for cell in self.cells if cell.text)
        return f"{name} - {'; '.join(said)}.".strip(" -")


@dataclass(frozen=True)
class Table:
    caption: str  # the end of the text before it
    header: str  # its rows as they are written
    rows: tuple[Row, ...]

    def may_lack_scale(self, row: Row, cell: Cell) -> bool:
        """Say whether this is an amount in a table that names no scale for any."""
        is_scaled = any(each.scale for other in self.rows for each in other.cells)
        return not is_scaled and _is_amount(cell.text, cell.header, row.label, row.section)

    def currency(self, row: Row, cell: Cell) -> str:
        """Give the sign that the row, the column or else the head names for an amount, if it names only one."""
        for text in (row.label, cell.header, self.header) if _is_amount(cell.text, cell.header, "", "") else ():
            if signs := currencies_in(text):
                return signs.pop() if len(signs) == 1 else ""
        return ""


@dataclass(frozen=True)
class Lead:
    """A lead is what each part of a table needs above it."""

    scale: str  # the caption's words for it, in brackets; or nothing
    head: str  # with its rule, and the end of that line

    @property
    def text(self) -> str:
        return f"{self.scale}\n\n{self.head}" if self.scale else self.head


def cells_in(line: str) -> list[str]:
    return [cell.strip() for cell in _BAR.split(line.strip().removesuffix("|"))[1:]] or [""]


def lead_at(text: str, place: int) -> Lead | None:
    """Give the lead of the table whose rows this place lies in or ends."""
    for match, before in _with_captions(text):
        head = "".join(match[0].splitlines(keepends=True)[:2])
        if match.start() + len(head) <= place <= match.end():
            return Lead(scale_note(before), head)
    return None


def _with_captions(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Give each table with the text before it. One right behind another shares that one's."""
    before, end = "", 0
    for match in _TABLE.finditer(text) if "|" in text else ():
        before, end = text[end : match.start()].strip() or before, match.end()
        yield match, before


def closing_lead(text: str) -> Lead | None:
    """Give the lead of the table that ends the text, but for a short line such as "continued"."""
    last = text.rfind("|")
    return lead_at(text, last + 1) if last >= 0 and len(text) - last < _FOOT_CHARACTERS else None


def scale_note(caption: str) -> str:
    """Give the words at the end of the text that name a scale, in brackets."""
    end = caption.rstrip().rpartition("|\n")[2][-_CAPTION_CHARACTERS:]
    phrases = (" ".join(phrase.split()) for phrase in reversed(_PHRASE.findall(end)))
    return next((f"({phrase.strip('():.# ')})" for phrase in phrases if scale_in(phrase)), "")


def tables(text: str) -> list[Table]:
    return [_table(match, before) for match, before in _with_captions(text)]


def _table(match: re.Match[str], before: str) -> Table:
    first, _, *others = re.finditer(r".+", match[0])
    lines = [first, *others]
    grid = [list(map(without_deleted, cells_in(line[0]))) for line in lines]
    has_figures = any(_is_figure(cell) for cells in grid[1:] for cell in cells[1:])
    depth = next((at for at, cells in enumerate(grid) if at and _is_body(cells)), 1) if has_figures else 1
    caption = " ".join(before.rpartition("\n\n")[2][-_CAPTION_CHARACTERS:].split())
    width = max(map(len, grid))
    heads = [[*cells, *[""] * width][:width] for cells in grid[:depth]]
    spread = [_spread(cells, heads[:at]) for at, cells in enumerate(heads)]
    telling = [cells for cells in spread if len(set(cells[1:])) > 1 or width < 3] or spread
    headers = [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*telling, strict=True)]
    common = [cells[0] for cells in spread] + [cells[-1] for cells in spread if cells not in telling]
    shared = scale_in(" ".join(common)) or scale_in(caption)
    rows, section = [], ""
    for line, (label, *texts) in zip(lines[depth:], grid[depth:], strict=True):
        if not any(texts):
            section = label.rstrip(":")
            continue
        cells = tuple(
            Cell(
                header,
                cell,
                scale_in(label) or scale_in(header) or shared if _is_amount(cell, header, label, section) else "",
            )
            for header, cell in zip(headers[1:], texts, strict=False)
        )
        rows.append(Row(match.start() + line.start(), match.start() + line.end(), section, label, cells))
    return Table(caption, "\n".join(line[0] for line in lines[:depth]), tuple(rows))


def scale_in(text: str) -> str:
    return (found.lastgroup or "") if (found := _SCALE.search(text)) else ""


def page_scale(text: str) -> str:
    """Give a scale that the page names for some of its figures, which need not be those of any one table."""
    return scale_in(_NO_HEADING.sub(" ", text))


def _is_figure(cell: str) -> bool:
    return _FIGURE.fullmatch(cell) is not None and not _YEAR.fullmatch(cell) and not re.fullmatch(r"\D*000s?\W*", cell)


def _is_body(cells: Sequence[str]) -> bool:
    return any(map(_is_figure, cells[1:])) or (bool(cells[0]) and not any(cells[1:]) and not scale_in(cells[0]))


def _is_amount(cell: str, header: str, label: str, section: str) -> bool:
    """A table's scale holds neither for percentages nor for amounts per share, which a section may name."""
    names = re.sub(r"(?i)except.*", "", f"{label} {header} {section if '.' in cell else ''}")
    return _is_figure(cell) and "%" not in cell + names and not re.search(r"(?i)\bper\b|percent", names)


def _spread(cells: list[str], above: Sequence[list[str]]) -> list[str]:
    """Carry a header over the empty cells behind it, until one above it begins a span. A lone one spans them all."""
    if len(named := [cell for cell in cells[1:] if cell]) == 1 and (len(cells) > 3 or not cells[1]):
        return [cells[0], *named * (len(cells) - 1)]
    spread = cells.copy()
    for at in range(2, len(cells) if len(named) > 1 else 0):
        if not cells[at] and not any(row[at] and any(row[1:at]) and not all(row[1:]) for row in above):
            spread[at] = spread[at - 1]
    return spread
