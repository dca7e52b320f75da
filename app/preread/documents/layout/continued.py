"""A table that runs over a page gets its head and its scale again on the next."""

import re

from preread.documents.layout.sheet import Sheet
from preread.documents.text import BOX, BOX_SCALE
from preread.text.cells import is_figure, is_year
from preread.text.tables import cells_in, closing_lead

_OPENING = re.compile(r"(?P<before>(?:[^|\n][^\n]{0,80}\n+){0,2})(?P<row>\|.*\n)(?P<rule>\|[-|]+\n?)")
_CONTINUED = re.compile(r"(?i)\bcont(?:inued|'d|’d|\.)|\bfortsetzung|\bsuite\b")
_LOW = 0.75  # of the page: a table that ends higher was not cut by the page's end


def continued(before: Sheet, body: Sheet) -> Sheet:
    """Give the body, with what its first table lacks of the table that ends the page before."""
    if not (found := _OPENING.match(body.text)) or not (lead := closing_lead(before.text)):
        return body
    first, head = cells_in(found["row"]), cells_in(lead.head.partition("\n")[0])
    if len(first) != len(head) or not any(head) or (found["before"] and not _CONTINUED.search(found["before"])):
        return body
    scale = f"{lead.scale}\n\n" if lead.scale and lead.scale not in found["before"] else ""
    start, end = found.start("row"), found.end()
    if _without_digits(first) == _without_digits(head):  # the same head, perhaps for another year
        return body.spliced(start, start, scale)
    if not any(first):
        return body.spliced(start, end, scale + lead.head)
    last = next(cells_in(line) for line in reversed(before.text.split("\n")) if line.startswith("|"))
    is_cut = any(bottom > _LOW * BOX_SCALE for *_, bottom in BOX.iter_unpack(before.boxes[-20 * BOX.size :]))
    # Above amounts, a row of words is a head. Among words, only the place on the page tells.
    is_text = not _has_amounts(last) and not any(map(is_year, first[1:])) and not set(first) & set(head) - {""}
    if _has_amounts(first) or (is_cut and is_text):
        return body.spliced(found.start("rule"), end, "").spliced(start, start, scale + lead.head)
    return body


def _without_digits(cells: list[str]) -> list[str]:
    return [re.sub(r"\d", "0", cell) for cell in cells]


def _has_amounts(cells: list[str]) -> bool:
    return any(is_figure(cell) for cell in cells[1:])
