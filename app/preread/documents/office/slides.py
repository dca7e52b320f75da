"""Parse each slide's text, tables, charts, diagrams and notes with python-pptx."""

from collections.abc import Iterator
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER

from preread.documents.cleaning import one_line
from preread.documents.flowing.formulas import linear
from preread.documents.flowing.grids import Cell, table_of
from preread.documents.flowing.looks import (
    HIDDEN_MARK,
    LEAST_POINTS,
    OBJECT_MARK,
    PICTURE_MARK,
    Look,
    are_alike,
    as_shown,
    without_marks,
)
from preread.documents.flowing.packages import attribute, parse_xml
from preread.documents.formats import check_page_count
from preread.documents.office.charts import chart_blocks, diagram_blocks
from preread.documents.office.slide_sight import SlideSight, colour_in
from preread.documents.source import Source
from preread.documents.text import NO_TEXT, DocumentText, Heading, OnPage, Page, Unit, page_warnings

_RUNNING = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)


def parse_slides(source: Source, on_page: OnPage) -> DocumentText:
    with source.open() as file:
        deck = Presentation(file)
    check_page_count(len(deck.slides))
    pages, outline, problems = [], [], []
    for number, slide in enumerate(deck.slides, start=1):
        is_hidden = slide.element.get("show") in ("0", "false")
        blocks = [without_marks(block) for block in ([HIDDEN_MARK] if is_hidden else _slide_blocks(slide, deck))]
        pages.append(Page(number, str(number), "\n\n".join(text for text, _ in blocks if text), Unit.SLIDE))
        if not is_hidden and slide.shapes.title is not None and blocks[0][0].startswith("# "):
            outline.append(Heading(blocks[0][0][2:], number, 0))
        causes = dict.fromkeys(cause for _, causes in blocks for cause in causes)
        problems += [(number, cause) for cause in (causes if pages[-1].text or is_hidden else [NO_TEXT, *causes])]
        on_page(number, len(deck.slides))
    core, warnings = deck.core_properties, page_warnings(problems, Unit.SLIDE)
    return DocumentText(tuple(pages), one_line(core.title), one_line(core.author), tuple(outline), warnings)


def _slide_blocks(slide: Any, deck: Any) -> Iterator[str]:
    for choice in list(slide.element.iter("{*}AlternateContent")):  # python-pptx passes over these
        kept = choice.find("{*}Choice" if choice.find(".//{*}oMath") is not None else "{*}Fallback")
        for child in list(kept if kept is not None else ()):
            choice.addprevious(child)
        choice.getparent().remove(choice)
    sight, title = SlideSight(slide, deck.slide_width, deck.slide_height), slide.shapes.title
    if title is not None:
        text = one_line(" ".join(_blocks([title], sight)))
        yield f"# {text}" if without_marks(text)[0] else text
    yield from _blocks([shape for shape in slide.shapes if shape != title], sight)
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None and notes.text.strip():
        yield f"Notes: {one_line(_text(slide.notes_slide.notes_placeholder.element))}"


def _blocks(shapes: Any, sight: SlideSight) -> Iterator[str]:
    # A slide template's order pairs each heading with its list.
    for shape in sorted(shapes, key=lambda s: (0, 0, 0) if s.is_placeholder else (1, s.top or 0, s.left or 0)):
        element = shape.element
        if shape.is_placeholder and shape.placeholder_format.type in _RUNNING:
            continue
        if not sight.shows(shape):
            yield HIDDEN_MARK if _text(element) or element.tag.endswith("graphicFrame") else ""
        elif hasattr(shape, "shapes"):
            yield from _blocks(shape.shapes, sight)
        elif shape.has_text_frame:
            yield _text(element, sight.ground_of(shape))
        elif getattr(shape, "has_table", False):
            yield _table(element)
        elif getattr(shape, "has_chart", False):
            yield from chart_blocks(parse_xml(shape.chart.part.blob))
        elif diagram := attribute(element.find(".//{*}relIds"), "dm"):
            yield from diagram_blocks(parse_xml(shape.part.related_part(diagram).blob))
        elif not element.tag.endswith("cxnSp"):  # a connecting line
            yield PICTURE_MARK if element.tag.endswith("pic") else OBJECT_MARK


def _table(frame: Any) -> str:
    grid: list[list[Cell]] = []
    for row in frame.iter("{*}tr"):
        grid.append(cells := list[Cell]())
        for cell in row.iterchildren("{*}tc"):
            if cell.get("hMerge") in ("1", "true") and cells:
                cells.append(cells[-1])
            elif cell.get("vMerge") in ("1", "true") and len(grid) > 1:
                cells.append(grid[-2][len(cells)])
            else:
                cells.append(Cell(one_line(_text(cell, colour_in(cell.find("{*}tcPr"))))))
    return table_of(grid)


def _text(holder: Any, ground: str | None = None) -> str:
    lines = (one_line(as_shown(_runs(paragraph, ground))) for paragraph in holder.iter("{*}p"))
    return "\n".join(filter(None, lines))


def _runs(paragraph: Any, ground: str | None) -> Iterator[tuple[str, Look]]:
    for run in paragraph.iterchildren("{*}r", "{*}fld", "{*}br", "{*}m"):
        text, settings = run.findtext("{*}t") or "", run.find("{*}rPr")
        if run.tag.endswith("}m"):
            yield linear(run[0]), Look()
        elif settings is None or run.tag.endswith("br"):
            yield text or " ", Look()
        else:
            is_tiny = int(settings.get("sz", "1000")) < 100 * LEAST_POINTS
            is_clear = settings.find("{*}noFill") is not None and settings.find("{*}ln") is None
            font = settings.find("{*}sym" if any("\uf000" <= each <= "\uf0ff" for each in text) else "{*}latin")
            yield (
                text,
                Look(
                    is_hidden=is_tiny or is_clear or are_alike(colour_in(settings), ground),
                    is_struck=settings.get("strike", "noStrike") != "noStrike",
                    is_raised=settings.get("baseline", "0").lstrip("0")[:1].isdigit(),
                    font=attribute(font, "typeface"),
                ),
            )
