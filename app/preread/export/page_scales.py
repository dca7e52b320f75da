"""A page may say "in thousands" far from the figure that is cited, which then gives a typed cell no value."""

from dataclasses import dataclass

from preread.errors import PrereadError
from preread.library.cells import Cell
from preread.library.documents import Documents
from preread.text.tables import page_scale


@dataclass(frozen=True)
class ScaledCell(Cell):
    """A figure that this cell gives without a scale may yet have one."""

    reason: str


def with_page_scale(documents: Documents, cell: Cell) -> Cell:
    """Give the cell as a `ScaledCell` if a page that it cites names a scale, and otherwise as it is."""
    for number in dict.fromkeys(citation.page for citation in cell.turn.evidence.support):
        try:
            [page] = documents.pages(cell.document, number, number)
        except PrereadError as error:
            return ScaledCell(cell.document, cell.turn, f"its page cannot be read for a scale ({error})")
        if scale := page_scale(page.text):
            reason = f"its page has figures in {scale}s, and the answer does not say whether this is one"
            return ScaledCell(cell.document, cell.turn, reason)
    return cell
