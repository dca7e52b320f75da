"""A page may say "in thousands" far from the row that is cited, where the check of an answer does not look."""

import re
from dataclasses import dataclass

from preread.errors import PrereadError
from preread.library.cells import Cell
from preread.library.documents import Documents
from preread.text.tables import scale_in
from preread.text.terms import CARDINALS

_NO_HEADING = re.compile(  # "five million" and "millions of users" say nothing of the page's figures
    rf"(?:\b(?:{'|'.join(CARDINALS)}|hundred|a)|[\d)])[\s-]*(?:thousand|[mb]illion)\b"
    r"|(?<!\bin )(?<!\()\b(?:thousand|[mb]illion)s of",
    re.IGNORECASE,
)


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
        if scale := scale_in(_NO_HEADING.sub(" ", page.text)):
            reason = f"its page has figures in {scale}s, and the answer does not say whether this is one"
            return ScaledCell(cell.document, cell.turn, reason)
    return cell
