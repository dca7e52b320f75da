"""Parse each slide's text, tables, charts and notes with python-pptx."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER

from preread.documents.cleaning import one_line
from preread.documents.flowing.sections import markdown_table
from preread.documents.formats import check_page_count
from preread.documents.text import NO_TEXT, DocumentText, Heading, OnPage, Page, Unit, page_warnings

_RUNNING = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)
_UNREAD = "the text was read, but not what the pictures or diagrams beside it show"


def parse_slides(path: Path, on_page: OnPage) -> DocumentText:
    with path.open("rb") as file:
        deck = Presentation(file)
    check_page_count(len(deck.slides))
    pages, outline, problems = [], [], []
    for number, slide in enumerate(deck.slides, start=1):
        title = one_line(slide.shapes.title.text) if slide.shapes.title is not None else ""
        blocks = [title and f"# {title}", *_blocks([shape for shape in slide.shapes if shape != slide.shapes.title])]
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None and notes.text.strip():
            blocks.append(f"Notes: {one_line(notes.text)}")
        pages.append(Page(number, str(number), "\n\n".join(filter(None, blocks)), Unit.SLIDE))
        outline += [Heading(title, number, 0)] if title else []
        if not pages[-1].text or None in blocks:
            problems.append((number, _UNREAD if pages[-1].text else NO_TEXT))
        on_page(number, len(deck.slides))
    core, warnings = deck.core_properties, page_warnings(problems, Unit.SLIDE)
    return DocumentText(tuple(pages), one_line(core.title), one_line(core.author), tuple(outline), warnings)


def _blocks(shapes: Any) -> Iterator[str | None]:
    """Give each shape's text, or None for a shape whose content is not parsed."""
    # A slide template's order pairs each heading with its list.
    for shape in sorted(shapes, key=lambda s: (0, 0, 0) if s.is_placeholder else (1, s.top or 0, s.left or 0)):
        if shape.is_placeholder and shape.placeholder_format.type in _RUNNING:
            continue
        if hasattr(shape, "shapes"):
            yield from _blocks(shape.shapes)
        elif shape.has_text_frame:
            yield "\n".join(filter(None, (one_line(paragraph.text) for paragraph in shape.text_frame.paragraphs)))
        elif getattr(shape, "has_table", False):
            yield markdown_table([[cell.text for cell in row.cells] for row in shape.table.rows])
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)
        elif not shape.element.tag.endswith("cxnSp"):  # a connecting line
            yield None


def _chart(chart: Any) -> Iterator[str | None]:
    if chart.has_title:
        yield one_line(chart.chart_title.text_frame.text)
    try:
        for plot in chart.plots:
            rows = [[series.name, *("" if v is None else f"{v:.12g}" for v in series.values)] for series in plot.series]
            yield markdown_table([["", *map(str, plot.categories)], *rows])
    except (ValueError, NotImplementedError):  # a kind of chart that python-pptx does not know
        yield None
