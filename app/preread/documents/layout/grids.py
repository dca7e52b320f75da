"""Find the tables that are drawn with rules."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from preread.documents.layout.fragments import Fragment, Row, rows_of
from preread.documents.layout.geometry import Word
from preread.documents.layout.sheet import Sheet
from preread.documents.layout.tables import Cells, add_table, columns_of
from preread.documents.text import Box

_NEAR = 2.5  # points: rules this close touch, or are one
_MOST_CELL_LINES = 6  # where rules run across only
_MOST_RULES = 400  # more are a drawing


def with_ruled_tables(fragments: list[Fragment], rules: Sequence[Box], like: Sheet) -> list[Fragment]:
    across = _joined((top, left, right) for left, top, right, bottom in rules if right - left > bottom - top)
    down = _joined((left, top, bottom) for left, top, right, bottom in rules if right - left <= bottom - top)
    if len(across) + len(down) > _MOST_RULES:
        return fragments
    grids = list(_grids(across, down))
    taken_rules = {rule for grid_across, _ in grids for rule in grid_across}
    ruled_rows = _ruled_rows([rule for rule in across if rule not in taken_rules], fragments)
    for row_rules, column_rules in (*grids, *ruled_rows):
        xs = _distinct([x for x, *_ in column_rules] + [min(r[1] for r in row_rules), max(r[2] for r in row_rules)])
        ys = _distinct([y for y, *_ in row_rules] + [min(r[1] for r in column_rules), max(r[2] for r in column_rules)])
        inside = [f for f in fragments if xs[0] < (f.left + f.right) / 2 < xs[-1] and ys[0] < f.middle < ys[-1]]
        if cells := _cells(inside, xs, ys, column_rules):
            add_table(block := like.fresh(), cells)
            place = Word("", xs[0], ys[0], xs[-1], ys[0] + inside[0].height)
            taken = set(inside)
            fragments = [f for f in fragments if f not in taken]
            fragments.append(Fragment([place], inside[0].line, block, inside[0].ranks))
    return fragments


Rule = tuple[float, float, float]
"""A rule gives where it lies, and where along that line it starts and ends."""


def _distinct(places: Iterable[float]) -> list[float]:
    found: list[float] = []
    for place in sorted(places):
        if not found or place - found[-1] > _NEAR:
            found.append(place)
    return found


def _joined(pieces: Iterable[Rule]) -> list[Rule]:
    listed = list(pieces)
    lines = _distinct(place for place, *_ in listed)
    rules: list[Rule] = []
    for place, start, end in sorted((lines[bisect(lines, place) - 1], start, end) for place, start, end in listed):
        if rules and rules[-1][0] == place and start <= rules[-1][2] + _NEAR:
            rules[-1] = place, rules[-1][1], max(end, rules[-1][2])
        else:
            rules.append((place, start, end))
    return [rule for rule in rules if rule[2] - rule[1] > 3 * _NEAR]


def _grids(across: list[Rule], down: list[Rule]) -> Iterator[tuple[list[Rule], list[Rule]]]:
    """Group the rules that touch each other."""
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for x, top, bottom in down:
        met = {r for r in across if top - _NEAR <= r[0] <= bottom + _NEAR and r[1] - _NEAR <= x <= r[2] + _NEAR}
        joined = [group for group in groups if group[0] & met]
        groups = [group for group in groups if group not in joined]
        groups.append((met.union(*(g[0] for g in joined)), [(x, top, bottom), *(r for g in joined for r in g[1])]))
    return ((list(row_rules), column_rules) for row_rules, column_rules in groups if len(row_rules) > 1)


def _ruled_rows(across: list[Rule], fragments: Sequence[Fragment]) -> Iterator[tuple[list[Rule], list[Rule]]]:
    """Find the tables that have rules across only. The white between their cells stands in for the rules down."""
    for (start, end), same in groupby(across, lambda rule: (round(rule[1]), round(rule[2]))):
        if len(rules := list(same)) > 3:
            inside = [each for each in fragments if start - _NEAR < each.left and each.right < end + _NEAR]
            above = rows_of(each for each in inside if 0 < rules[0][0] - each.middle < 1.5 * each.height)
            if above and len(above[-1]) > 1:  # a header with a rule below it only
                rules.insert(0, (above[-1][0].middle - above[-1][0].height, start, end))
            bands = [rows_of(f for f in inside if upper[0] < f.middle < lower[0]) for upper, lower in pairwise(rules)]
            if all(0 < len(band) <= _MOST_CELL_LINES for band in bands) and max(map(len, bands[0])) > 1:
                columns = pairwise(columns_of([row for band in bands for row in band]))
                xs = [start, *((a[1] + b[0]) / 2 for a, b in columns)]
                yield rules, [(x, rules[0][0], rules[-1][0]) for x in xs]


def _cells(inside: Sequence[Fragment], xs: list[float], ys: list[float], down: list[Rule]) -> Cells | None:
    """Give the cells, or None for a form or a figure, whose text does not keep to the rules."""
    if len(xs) < 3 or len(inside) < 4 or any(f.block for f in inside) or not any(f.has_words for f in inside):
        return None
    bands: list[list[tuple[int, Fragment]]] = [[] for _ in ys[1:]]
    astride = 0
    for fragment in inside:
        walls = sorted({xs[0], *(x for x, top, bottom in down if top < fragment.middle < bottom)})
        for run in _between(walls, fragment.words):
            piece = Fragment(run, fragment.line)
            edges = piece.left + _NEAR, piece.right - _NEAR
            first, last = (min(max(bisect(xs, x), 1), len(xs) - 1) - 1 for x in edges)
            astride += len(piece.words) * (last > first)
            bands[bisect(ys, fragment.middle) - 1].append((first, piece))
    used = sorted({column for band in bands for column, _ in band})
    cells = [[[f for at, f in row if at == column] for column in used] for band in bands for row in _rows(band)]
    filled = sum(bool(cell) for row in cells for cell in row)
    is_table = len(used) > 1 and len(cells) > 1 and filled >= 0.35 * len(cells) * len(used)
    return cells if is_table and astride < 0.3 * sum(len(fragment.words) for fragment in inside) else None


def _between(walls: Sequence[float], words: Sequence[Word]) -> list[list[Word]]:
    return [list(run) for _, run in groupby(words, lambda word: bisect(walls, (word.left + word.right) / 2))]


def _rows(band: list[tuple[int, Fragment]]) -> list[list[tuple[int, Fragment]]]:
    """Make one row of what lies between two rules, unless each of its lines looks like a row."""
    columns = {fragment: column for column, fragment in band}
    lines = rows_of(columns)

    def could_start(line: Row) -> bool:
        return len(line) > 1 and columns[line[0]] == min(columns.values()) and not line[0].text[0].islower()

    def has_figures(line: Row) -> bool:
        return any(2 * sum(map(str.isdigit, each.text)) >= len(each.text) for each in line[1:])

    are_all_rows = len(lines) > 2 and all(map(could_start, lines))
    rows: list[list[tuple[int, Fragment]]] = []
    had_figures = False
    for line in lines:
        is_data_row = could_start(line) and has_figures(line)
        if not rows or are_all_rows or (is_data_row and had_figures):
            rows.append([])
        rows[-1] += [(columns[each], each) for each in line]
        had_figures |= is_data_row
    return rows
