"""Put a page's fragments in reading order."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from preread.documents.layout.columns import column_band
from preread.documents.layout.fragments import Fragment, Row, in_logical_order, is_right_to_left, rows_of
from preread.documents.layout.geometry import UNSPACED, Word
from preread.documents.layout.gutters import gutters_of
from preread.documents.layout.rules import Rule
from preread.documents.layout.sheet import Sheet
from preread.documents.layout.statements import statement_in
from preread.documents.layout.tables import add_table, table_band

_JUMP = 2.5  # line heights upward: more than a formula does
_MOST_TRIED = 16


def add_in_order(sheet: Sheet, fragments: Sequence[Fragment], rules: Sequence[Rule] = ()) -> None:
    for is_block, run in groupby(_arranged(rows_of(fragments), sheet, rules), lambda item: isinstance(item, Sheet)):
        items = list(run)
        for block in (item for item in items if isinstance(item, Sheet)):
            sheet.part("\n\n")
            sheet.add_sheet(block)
        if not is_block:
            sheet.part("\n\n")
            sheet.add_lines([item for item in items if isinstance(item, list)])


def _arranged(rows: Sequence[Row], like: Sheet, rules: Sequence[Rule]) -> Iterator[list[Word] | Sheet]:
    gutters = gutters_of(rows)[:_MOST_TRIED] if len(rows) > 1 else []
    for gutter in gutters:
        if span := column_band(rows, gutter):
            band = list(chain(*rows[span.start : span.stop]))
            sides = [[f for f in band if f.right <= gutter.left], [f for f in band if f.right > gutter.left]]
            if is_right_to_left(" ".join(fragment.text for fragment in band)):
                sides.reverse()
            for part in (rows[: span.start], *map(rows_of, sides), rows[span.stop :]):
                yield from _arranged(part, like, rules)
            return
    if found := statement_in(rows, rules) or next(filter(None, (table_band(rows, each) for each in gutters)), None):
        add_table(table := like.fresh(), found[1])
        yield from _arranged(rows[: found[0].start], like, rules)
        yield table
        yield from _arranged(rows[found[0].stop :], like, rules)
        return
    for line in _lines(rows):
        for block, run in groupby(line, lambda fragment: fragment.block):
            yield block or in_logical_order([word for fragment in run for word in fragment.words])


def _jumps_back(last: Fragment, fragment: Fragment) -> bool:
    rise = (last.middle - fragment.middle) / last.height
    is_above = fragment.left < last.right and last.left < fragment.right
    return rise > _JUMP or (rise > 0.8 and is_above and all(map(_is_line, (last, fragment))))


def _is_line(fragment: Fragment) -> bool:
    return bool(fragment.block or len(fragment.text) > 4 or UNSPACED.match(fragment.text))


def _lines(rows: Sequence[Row]) -> Iterator[Row]:
    """Give the lines. Where the file draws from the top down its order is kept, which holds a formula together."""
    runs: list[list[Fragment]] = []
    for fragment in sorted(chain(*rows), key=lambda each: (each.line, each.ranks.start)):
        last = runs[-1][-1] if runs else None
        if last is None or last.line < 0 or _jumps_back(last, fragment):
            runs.append([])
        runs[-1].append(fragment)
    stacks: list[list[list[Fragment]]] = []  # runs that lie beside or between each other
    bottom = float("-inf")
    for run in sorted(runs, key=lambda run: min(each.middle for each in run)):
        if min(each.middle - each.height / 2 for each in run) > bottom:
            stacks.append([])
        stacks[-1].append(run)
        bottom = max(bottom, *(each.middle for each in run))
    for stack in stacks:
        if len(stack) > 1 and _are_text(stack):
            yield from rows_of(chain(*stack))
        else:
            drawn = chain(*sorted(stack, key=lambda run: run[0].line))
            yield from (list(line) for _, line in groupby(drawn, lambda each: each.line))


def _are_text(runs: Sequence[Sequence[Fragment]]) -> bool:
    """Tell text from the labels of a figure and the parts of a formula, which have no rows."""
    fragments = list(chain(*runs))
    return any(each.line < 0 for each in fragments) or sum(each.is_plain for each in fragments) > 0.75 * len(fragments)
