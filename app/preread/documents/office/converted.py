"""anydoc parses ODT and RTF. Its document is written as HTML, and so read like every other."""

from collections.abc import Iterable, Iterator
from html import escape

import anydoc

from preread.documents.flowing.looks import PICTURE_MARK
from preread.documents.flowing.markup import blocks_of, parse
from preread.documents.flowing.numbering import written
from preread.documents.text import UnreadableFile

_FORMS = {"lower_alpha": "lowerLetter", "upper_alpha": "upperLetter", "lower_roman": "lowerRoman"}
_FORMS |= {"upper_roman": "upperRoman"}


def converted_blocks(content: bytes, kind: "anydoc.Format") -> list[str]:
    try:
        document = anydoc.to_document(content, kind)
    except anydoc.ResourceLimitError as error:
        raise UnreadableFile(f"it is beyond a limit of its reader ({error}); split it, or save it as PDF") from error
    except anydoc.ConvertError as error:
        raise UnreadableFile(f"it is damaged ({error})") from error
    return blocks_of(parse("".join(_Html(document).body())), with_markers=False)


class _Html:
    def __init__(self, document: anydoc.Document) -> None:
        self._document, self._notes = document, {note.id: note for note in document.notes}
        self._numbers: dict[str, int] = {}
        self._waiting: list[str] = []

    def body(self) -> Iterator[str]:
        """Give each block, and behind it the notes that it refers to."""
        for block in self._document.blocks:
            yield self._block(block)
            while self._waiting:
                name = self._waiting.pop(0)
                yield self._led(f"[{self._numbers[name]}]", self._notes[name].blocks)

    def _blocks(self, blocks: Iterable[anydoc.Block] | None) -> str:
        return "".join(map(self._block, blocks or ()))

    def _block(self, block: anydoc.Block) -> str:
        if block.table is not None:
            cells = ((slot.cell for slot in row if slot.cell) for row in block.table.grid)
            return "<table>" + "".join(f"<tr>{''.join(map(self._cell, row))}</tr>" for row in cells) + "</table>"
        if (listing := block.list) is not None:
            form, items = _FORMS.get(listing.marker, ""), []
            for number, item in enumerate(listing.items, start=listing.start):
                label = "-" if listing.marker == "bullet" else item.marker_label or f"{written(number, form)}."
                items.append(f"<li>{self._led(label, item.blocks)}</li>")
            return f"<ul>{''.join(items)}</ul>"
        if block.kind == "block_quote":
            return self._blocks(block.blocks)
        tag = f"h{block.level}" if block.kind == "heading" else "pre" if block.kind == "code_block" else "p"
        return f"<{tag}>{escape(block.text or '')}{self._inlines(block.content)}</{tag}>"

    def _cell(self, cell: anydoc.Cell) -> str:
        return f'<td rowspan="{cell.row_span}" colspan="{cell.col_span}">{self._blocks(cell.blocks)}</td>'

    def _led(self, label: str, blocks: list[anydoc.Block]) -> str:
        """Put the label at the start of the first paragraph."""
        opening, bracket, rest = (self._blocks(blocks) or "<p></p>").partition(">")
        return f"{opening}{bracket}{escape(label)} {rest}"

    def _inlines(self, inlines: Iterable[anydoc.Inline] | None) -> str:
        return "".join(map(self._inline, inlines or ())).replace("</s><s>", "")

    def _inline(self, inline: anydoc.Inline) -> str:
        if (name := inline.note_id) in self._notes and name is not None:
            self._waiting += [] if name in self._numbers else [name]
            return f"[{self._numbers.setdefault(name, len(self._numbers) + 1)}]"
        signs = {"image": PICTURE_MARK, "line_break": "<br>", "checkbox": "[x] " if inline.checked else "[ ] "}
        text = signs.get(inline.kind, "") + escape(inline.text or "") + self._inlines(inline.content)
        return f"<s>{text}</s>" if inline.style and inline.style.strike else text
