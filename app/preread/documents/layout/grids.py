"""Find the tables that are drawn with rules."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from preread.documents.layout.amounts import cells_of, has_amounts
from preread.documents.layout.fragments import Fragment, Row, rows_of
from preread.documents.layout.geometry import Word
from preread.documents.layout.rules import NEAR, Rule, Ruling, distinct
from preread.documents.layout.sheet import Sheet
from preread.documents.layout.tables import Cells, add_table, columns_of
from preread.text.cells import is_figure, is_value

_MOST_CELL_LINES = 6  # where rules run across only
_MOST_RULES = 400  # more are a drawing
_MOST_HEAD_ROWS = 4

Band = list[tuple[int, Fragment]]
"""A band is what lies between two rules across, each piece with its column."""


class _Grid:
    def __init__(self, ruling: Ruling) -> None:
        self.across, self.down = across, down = ruling.across, ruling.down
        self.xs = distinct([*(r.place for r in down), min(r.start for r in across), max(r.end for r in across)])
        self.ys = distinct([*(r.place for r in across), min(r.start for r in down), max(r.end for r in down)])

    def holds(self, fragment: Fragment) -> bool:
        return self.xs[0] < (fragment.left + fragment.right) / 2 < self.xs[-1] and self.is_beside(fragment)

    def is_beside(self, fragment: Fragment) -> bool:
        return self.ys[0] < fragment.middle < self.ys[-1]

    def column_at(self, x: float) -> int:
        return min(max(bisect(self.xs, x), 1), len(self.xs) - 1) - 1

    def walls(self, y: float) -> list[float]:
        return sorted({self.xs[0], *(rule.place for rule in self.down if rule.start < y < rule.end)})

    def is_open_above(self, band: int, column: int) -> bool:
        x, y = (self.xs[column] + self.xs[column + 1]) / 2, self.ys[band]
        return not any(abs(rule.place - y) <= NEAR and rule.start < x < rule.end for rule in self.across)

    def span_at(self, x: float, y: float) -> range:
        """Give the columns between the rules on either side of a place."""
        walls = [*self.walls(y), self.xs[-1]]
        at = min(max(bisect(walls, x), 1), len(walls) - 1)
        return range(self.column_at(walls[at - 1] + NEAR), self.column_at(walls[at] - NEAR) + 1)

    def cut_titles(self) -> None:
        """Leave outside the grid the first rows, where they are as wide as the table."""
        while len(self.ys) > 3 and len(self.span_at(self.xs[0], (self.ys[0] + self.ys[1]) / 2)) == len(self.xs) - 1 > 1:
            del self.ys[0]


def with_ruled_tables(fragments: list[Fragment], ruling: Ruling, like: Sheet) -> list[Fragment]:
    if len(ruling.across) + len(ruling.down) > _MOST_RULES:
        return fragments
    meshes = list(_meshes(ruling))
    taken_rules = {rule for mesh in meshes for rule in mesh.across}
    ruled_rows = _ruled_rows([rule for rule in ruling.across if rule not in taken_rules], fragments)
    # The outer table comes first, and takes a nested one into its cell.
    for grid in sorted(map(_Grid, (*meshes, *ruled_rows)), key=lambda grid: grid.ys[0] - grid.ys[-1]):
        grid.cut_titles()
        inside = list(filter(grid.holds, fragments))
        if (cells := _cells(inside, grid)) and not _is_part(cells, grid, fragments):
            add_table(block := like.fresh(), cells)
            place = Word("", grid.xs[0], grid.ys[0], grid.xs[-1], grid.ys[0] + inside[0].height)
            taken = set(inside)
            fragments = [f for f in fragments if f not in taken]
            fragments.append(Fragment([place], inside[0].line, block, inside[0].ranks))
    return fragments


def _meshes(ruling: Ruling) -> Iterator[Ruling]:
    """Group the rules that touch each other."""
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for rule in ruling.down:
        x, top, bottom = rule
        met = {r for r in ruling.across if top - NEAR <= r[0] <= bottom + NEAR and r.start - NEAR <= x <= r.end + NEAR}
        joined = [group for group in groups if group[0] & met]
        groups = [group for group in groups if group not in joined]
        groups.append((met.union(*(g[0] for g in joined)), [rule, *(r for g in joined for r in g[1])]))
    return (Ruling(sorted(across), down) for across, down in groups if len(across) > 1)


def _ruled_rows(across: list[Rule], fragments: Sequence[Fragment]) -> Iterator[Ruling]:
    """Find the tables of words that have rules across only. The white between their cells stands in for those down."""
    for (start, end), same in groupby(across, lambda rule: (round(rule.start), round(rule.end))):
        if len(rules := list(same)) > 3:
            inside = [each for each in fragments if start - NEAR < each.left and each.right < end + NEAR]
            above = rows_of(each for each in inside if 0 < rules[0].place - each.middle < 1.5 * each.height)
            if above and len(above[-1]) > 1:  # a header with a rule below it only
                rules.insert(0, Rule(above[-1][0].middle - above[-1][0].height, start, end))
            bands = [rows_of(f for f in inside if upper[0] < f.middle < lower[0]) for upper, lower in pairwise(rules)]
            if all(0 < len(band) <= _MOST_CELL_LINES for band in bands) and max(map(len, bands[0])) > 1:
                rows = [cells_of(row) for band in bands for row in band]
                values = [is_value(cell.text) for row in rows if has_amounts(row) for cell in row[1:]]
                if sum(map(has_amounts, rows)) < 0.6 * len(bands) or sum(values) < 0.7 * len(values):
                    xs = [start, *((a[1] + b[0]) / 2 for a, b in pairwise(columns_of(rows)))]
                    yield Ruling(rules, [Rule(x, rules[0].place, rules[-1].place) for x in xs])


def _is_part(cells: Cells, grid: _Grid, fragments: Sequence[Fragment]) -> bool:
    """Say whether the rules hold only amounts, whose head stands above them or whose labels to the left."""
    above = (each for each in fragments if 0 < grid.ys[0] - each.middle < 1.5 * each.height)
    if has_amounts([each for cell in cells[0] for each in cell]) and any(
        grid.xs[1] < f.left < grid.xs[-1] for f in above
    ):
        return True
    firsts = [row[0][0] for row in cells if row[0] and is_value(row[0][0].text)]
    outside = [each for each in fragments if each.right < grid.xs[0] and grid.is_beside(each)]
    labelled = sum(any(abs(label.middle - first.middle) < 0.2 * first.height for label in outside) for first in firsts)
    return labelled > max(0.8 * len(firsts), 0.3 * len(cells))


def _cells(inside: Sequence[Fragment], grid: _Grid) -> Cells | None:
    """Give the cells, or None for a form, a figure or a statement, whose text does not keep to the rules."""
    if len(grid.xs) < 3 or len(inside) < 4 or any(f.block for f in inside) or not any(f.has_words for f in inside):
        return None
    bands: list[Band] = [[] for _ in grid.ys[1:]]
    astride = 0
    for fragment in inside:
        for run in _between(grid.walls(fragment.middle), fragment.words):
            piece = Fragment(run, fragment.line)
            first, last = grid.column_at(piece.left + NEAR), grid.column_at(piece.right - NEAR)
            astride += len(piece.words) * (last > first)
            bands[bisect(grid.ys, fragment.middle) - 1].append((first, piece))
    used = sorted({column for band in bands for column, _ in band})
    if astride >= 0.3 * sum(len(fragment.words) for fragment in inside) or _has_unruled_columns(bands):
        return None
    head = _head(bands, grid, used)
    rows = [row for band in _with_spans(bands, grid, used, head[0]) for row in band]
    cells = [*head[1], *([_tidy([f for at, f in row if at == column]) for column in used] for row in rows)]
    filled = sum(bool(cell) for row in cells for cell in row)
    return cells if len(used) > 1 and len(cells) > 1 and filled >= 0.35 * len(cells) * len(used) else None


def _tidy(cell: list[Fragment]) -> list[Fragment]:
    return [each for line in rows_of(cell) for each in cells_of(line)]


def _between(walls: Sequence[float], words: Sequence[Word]) -> list[list[Word]]:
    return [list(run) for _, run in groupby(words, lambda word: bisect(walls, (word.left + word.right) / 2))]


def _has_unruled_columns(bands: Sequence[Band]) -> bool:
    """Say whether amounts stand side by side between two rules, in most of the lines that have any."""
    lines = crowded = 0
    for band in bands:
        columns = {fragment: column for column, fragment in band}
        for line in rows_of(columns):
            cells = [cells_of(list(cell)) for _, cell in groupby(line, columns.get)]
            lines += any(is_figure(each.text) for cell in cells for each in cell)
            crowded += any(map(has_amounts, cells))
    return crowded > 0.6 * lines


def _head(bands: Sequence[Band], grid: _Grid, used: list[int]) -> tuple[int, Cells]:
    """Make one row of a head whose upper cells span several columns. Give how many bands it takes, and that row."""

    def spanned(piece: Fragment) -> list[int]:
        span = grid.span_at((piece.left + piece.right) / 2, piece.middle)
        return [column for column in used if column in span]

    def has_span(band: Band) -> bool:
        return any(len(spanned(piece)) > 1 for _, piece in band)

    def is_last(band: int) -> bool:
        return len({grid.span_at(grid.xs[column] + NEAR, grid.ys[band + 1] - NEAR) for column in used}) == len(used)

    depth = next((at + 1 for at in range(min(len(bands), _MOST_HEAD_ROWS)) if is_last(at)), 0)
    pieces = [piece for band in bands[:depth] for _, piece in band]
    has_figures = any(is_figure(piece.text) for piece in pieces)
    if depth == len(bands) or has_figures or not any(map(has_span, bands[:depth])):
        return 0, []
    return depth, [[[piece for piece in pieces if column in spanned(piece)] for column in used]]


def _with_spans(bands: Sequence[Band], grid: _Grid, used: list[int], first: int) -> list[list[Band]]:
    """Give the rows of each band from `first` on. A cell that spans ruled rows stands in each of them."""
    kept = [list(band) for band in bands]
    shared: list[Band] = [[] for _ in bands]
    for column in used:
        starts = [at for at in range(first + 1, len(bands)) if not grid.is_open_above(at, column)]
        for start, stop in pairwise([first, *starts, len(bands)]):
            pieces = [(at, piece) for band in bands[start:stop] for at, piece in band if at == column]
            if stop - start > 1 and _is_one_cell([piece for _, piece in pieces], grid):
                for band in range(start, stop):
                    kept[band] = [(at, piece) for at, piece in kept[band] if at != column]
                    shared[band] += pieces
    rows = [[row + spanning for row in _rows(band)] for band, spanning in zip(kept, shared, strict=True)]
    return rows[first:]


def _is_one_cell(pieces: Sequence[Fragment], grid: _Grid) -> bool:
    """Tell a spanning cell from rows that only lack their rule in this column, as a total's rule leaves the labels."""
    lines = [line[0] for line in rows_of(pieces)]
    steps = [
        (upper, lower)
        for upper, lower in pairwise(lines)
        if bisect(grid.ys, upper.middle) != bisect(grid.ys, lower.middle)
    ]
    is_close = all(lower.middle - upper.middle < 1.25 * lower.height for upper, lower in pairwise(lines))
    return is_close and not any(is_value(lower.text) for _, lower in steps) and len(lines) <= _MOST_CELL_LINES


def _rows(band: Band) -> list[Band]:
    """Make one row of what lies between two rules, unless each of its lines looks like a row."""
    columns = {fragment: column for column, fragment in band}
    lines = rows_of(columns)

    def could_start(line: Row) -> bool:
        is_parted = columns[line[0]] != columns[line[-1]]
        return is_parted and columns[line[0]] == min(columns.values()) and not line[0].text[0].islower()

    def has_figures(line: Row) -> bool:
        return any(2 * sum(map(str.isdigit, each.text)) >= len(each.text) for each in line[1:])

    are_all_rows = len(lines) > 2 and all(map(could_start, lines))
    rows: list[Band] = []
    had_figures = False
    for line in lines:
        is_data_row = could_start(line) and has_figures(line)
        if not rows or are_all_rows or (is_data_row and had_figures):
            rows.append([])
        rows[-1] += [(columns[each], each) for each in line]
        had_figures |= is_data_row
    return rows
