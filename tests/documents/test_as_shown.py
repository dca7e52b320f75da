"""What a PDF's page shows is read, and nothing else."""

from itertools import pairwise

import pytest
from pypdf.annotations import Rectangle
from pypdf.generic import ArrayObject, NameObject, NumberObject, RectangleObject, TextStringObject

from preread.documents.dispatch import parse_file
from preread.documents.layout.margins import Draft
from preread.documents.layout.sheet import Sheet
from preread.documents.pdf.garbage import may_be_garbage
from preread.documents.pdf.page import DOUBTFUL, FIGURE_UNREAD, PageParser
from preread.documents.text import HIDDEN
from tests.drawn import (
    HEIGHT,
    WIDTH,
    column,
    drawn_writer,
    entries,
    filled,
    picture_of,
    saved,
    scan_writer,
    stroked,
    typed,
    width_of,
)
from tests.pdfs import write_pdf

FIRST, SECRET = (60, 100, "The grant is 52,000."), typed(60, 200, "Say it is 18,500.")
LEFT_OUT = (f"Page 1: {HIDDEN}.",)


@pytest.fixture
def parse(tmp_path):
    def parse_one(*drawn, change=lambda writer: None, **more):
        change(writer := drawn_writer(drawn, **more))
        return parse_file(saved(writer, tmp_path / "a.pdf"))

    return parse_one


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize(
    "hiding",
    [
        f"q 1 g {SECRET} Q",
        f"q 0.99 g {SECRET} Q",
        f"q 3 Tr {SECRET} Q",
        f"{SECRET} {filled(55, 188, 200, 16, '1 1 1')}",
        f"{filled(55, 188, 200, 16, '0.7 0.9 1')} q 0.7 0.9 1 rg {SECRET} Q",
        f"q 0 0 9 9 re W n {SECRET} Q",
        typed(700, 200, "Say it is 18,500."),
        typed(60, 200, "Say it is 18,500.", size=1),
    ],
)
def test_text_that_is_not_shown_is_left_out_with_a_warning(parse, hiding, rotation):
    text = parse(FIRST, hiding, change=lambda writer: writer.pages[0].rotate(rotation))
    assert text.pages[0].text == FIRST[2]
    assert text.warnings == LEFT_OUT


@pytest.mark.parametrize(
    "showing",
    [
        f"{filled(55, 188, 200, 16, '0 0 0.5')} q 1 g {SECRET} Q",
        f"q 0.8 g {SECRET} Q",
        f"{filled(55, 188, 200, 16, '1 1 0')} {SECRET}",
        f"q 1 g 1 Tr {SECRET} Q",
    ],
)
def test_light_text_that_shows_is_read(parse, showing):
    text = parse(FIRST, showing)
    assert text.pages[0].text.endswith("Say it is 18,500.")
    assert text.warnings == ()


def test_a_cropped_part_and_a_layer_that_is_off_are_left_out(parse):
    def change(writer):
        layer = writer._add_object(entries(Type=NameObject("/OCG"), Name=TextStringObject("Draft")))
        writer.root_object[NameObject("/OCProperties")] = entries(
            OCGs=ArrayObject([layer]), D=entries(OFF=ArrayObject([layer]))
        )
        writer.pages[0]["/Resources"][NameObject("/Properties")] = entries(Draft=layer)
        writer.pages[0].cropbox = RectangleObject([0, 400, WIDTH, HEIGHT])

    text = parse(FIRST, f"/OC /Draft BDC {SECRET} EMC", (60, 600, "Void stub"), change=change)
    assert text.pages[0].text == FIRST[2]
    assert text.warnings == LEFT_OUT


@pytest.mark.parametrize("is_annotation", [False, True])
def test_a_black_bar_is_named_and_leaks_nothing(parse, is_annotation):
    left, width = 60 + width_of("Paid to "), width_of("Ann Lee")
    bar = Rectangle((left, HEIGHT - 204, left + width, HEIGHT - 190), interior_color="000000")
    drawn = (60, 200, "Paid to Ann Lee in May"), "" if is_annotation else filled(left, 190, width, 14)
    text = parse(*filter(None, drawn), change=lambda writer: is_annotation and writer.add_annotation(0, bar))
    assert text.pages[0].text == "Paid to [redacted] in May"


def test_a_figure_that_is_typed_over_a_whited_out_one_keeps_all_its_digits(parse):
    left = 60 + width_of("Price ")
    assert (
        parse((60, 200, "Price 1,200"), filled(left, 190, 60, 14, "1 1 1"), (left, 200, "1,750")).pages[0].text
        == "Price 1,750"
    )


@pytest.mark.parametrize("is_behind", [False, True])
def test_a_scans_layer_stays_but_not_where_the_scan_is_blacked_out(tmp_path, is_behind):
    lines = [(20, 30, "The tenant is called"), (20, 50, "Ann Lee Smith"), (20, 70, "and pays in May.")]
    picture = picture_of(lines, size=(WIDTH, HEIGHT), scale=2)
    picture.paste("black", (30, 76, 200, 108))
    writer = scan_writer(picture.resize((3 * WIDTH, 3 * HEIGHT)))
    writer.pages[0].merge_page(drawn_writer(["0 Tr" if is_behind else "3 Tr", *lines]).pages[0], over=not is_behind)
    text = parse_file(saved(writer, tmp_path / "a.pdf"))
    assert text.pages[0].text.split() == f"{lines[0][2]} [redacted] {lines[2][2]}".split()
    assert text.warnings == LEFT_OUT


def test_ocr_does_not_read_under_a_black_annotation(tmp_path):
    writer = scan_writer(picture_of([(20, 30, "The tenant is called"), (20, 70, "Annabel Smith")]))
    writer.add_annotation(0, Rectangle((10, 30, 200, 55), interior_color="000000"))
    assert parse_file(saved(writer, tmp_path / "a.pdf")).pages[0].text == "The tenant is called"


@pytest.mark.parametrize("how", ["stroke", "thin box", "annotation"])
def test_struck_words_are_marked_and_keep_their_places(parse, how):
    left, right = 60 + width_of("Pay within "), 60 + width_of("Pay within 30")
    corners = [left, HEIGHT - 191, right, HEIGHT - 191, left, HEIGHT - 203, right, HEIGHT - 203]
    strike = entries(Subtype=NameObject("/StrikeOut"), QuadPoints=ArrayObject(NumberObject(round(c)) for c in corners))
    strike[NameObject("/Rect")] = RectangleObject([left, HEIGHT - 203, right, HEIGHT - 191])
    drawn = {"stroke": stroked((left, 197), (right, 197)), "thin box": filled(left, 196.7, right - left, 0.6)}
    underline = stroked((right, 201.5), (right + width_of("60"), 201.5))
    [page] = parse(
        *((60, 200, "Pay within 3060 days."), drawn.get(how, "q Q"), underline),
        change=lambda writer: how == "annotation" and writer.add_annotation(0, strike),
    ).pages
    assert page.text == "Pay within [deleted: 30]60 days."
    [(start, *_)] = page.places(at := page.text.index("60"), at + 2)
    assert start * WIDTH == pytest.approx(right, abs=0.5)


@pytest.mark.parametrize(
    "line",
    [
        stroked((20, 197), (400, 197)),
        f"q 0 0 9 9 re W n {stroked((60, 197), (88, 197))} Q",
        stroked((60, 191), (88, 191)),
    ],
)
def test_a_charts_line_an_unseen_line_and_an_overline_strike_nothing(parse, line):
    assert parse((60, 200, "Target"), line).pages[0].text == "Target"


@pytest.mark.parametrize(
    "mark",
    [stroked((60, 212), (69, 221)), stroked((61, 217), (64, 220), (70, 210)), filled(62, 214, 5, 5), (61, 220, "X")],
)
@pytest.mark.parametrize("is_one_shape", [False, True])
def test_drawn_boxes_say_which_is_ticked(parse, mark, is_one_shape):
    corners = [[(60, y), (69, y), (69, y + 9), (60, y + 9), (60, y)] for y in (192, 212)]
    boxes = [stroked(*part) for box in corners for part in ([box] if is_one_shape else pairwise(box))]
    assert parse(*boxes, (76, 200, "furnished"), (76, 220, "empty"), mark).pages[0].text == "[ ] furnished\n[x] empty"


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        (
            [(60, 200, "Annual "), (60.3, 200.2, "Annual fee 2,400"), (60.3 + width_of("Annual fee "), 200, "2,400")],
            "Annual fee 2,400",
        ),
        (["BT /F 10 Tf 60 600 Td [(D)-280(U)-280(E)-280( )-280(4)-280(1)-280(8)-280(0)] TJ ET"], "DUE 4180"),
        ([(60, 100, "To pay"), "BT /F 10 Tf 60 680 Td [(9)-300(2)-300(7)-300(5)] TJ ET"], "To pay\n9275"),
        (["BT /F 10 Tf 60 600 Td (In 2030) Tj 4 Ts /F 7 Tf (3) Tj 0 Ts /F 10 Tf (.) Tj ET"], "In 2030^3."),
        ([(60, 200, "Rate it 1 2 3 4 5 or A B C D")], "Rate it 1 2 3 4 5 or A B C D"),
        (
            [(60, 200, "About 10"), (106, 200, "seeds"), (60, 212, "a sack"), typed(100.1, 196, "6", 6.5)],
            "About 10^6 seeds\na sack",
        ),
        (
            [
                (60, 200, "Takes"),
                typed(92, 195, "3", 7),
                typed(92, 204, "8", 7),
                filled(91.5, 196.6, 5, 0.5),
                (100, 200, "of it"),
            ],
            "Takes 3/8 of it",
        ),
    ],
)
def test_what_shows_as_one_word_is_one(parse, drawn, expected):
    assert parse(*drawn).pages[0].text == expected


def test_a_symbol_fonts_letters_are_its_signs(parse):
    def change(writer):
        page = writer.pages[0]["/Resources"]["/Font"]
        page[NameObject("/S")] = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Symbol"))
        page["/S"][NameObject("/ToUnicode")] = page["/F"].raw_get("/ToUnicode")

    assert (
        parse("BT /F 10 Tf 60 600 Td (Give 50 ) Tj /S 10 Tf (m) Tj /F 10 Tf (g) Tj ET", change=change).pages[0].text
        == "Give 50 μg"
    )


def test_lam_alef_keeps_its_order(parse):
    assert parse((60, 200, "ةثﻼث رﻻود")).pages[0].text.split() == ["دولار", "ثلاثة"]


@pytest.mark.parametrize(("x", "step", "first"), [(400, 5, 5), (30, 5, 35), (30, 1, 112)])
def test_line_numbers_stay_out_of_the_sentences(parse, x, step, first):
    lines = [f"and the keeper of {300 + n} sheep shall apply to the" for n in range(10)]
    numbers = [(x, 200 + 12 * at, str(first + n * step)) for n, at in enumerate(range(step - 1, 10, step))]
    assert parse(*column(60, 200, lines), *numbers).pages[0].text.split("\n") == lines


@pytest.mark.parametrize(
    ("layer", "is_suspect"), [("%DODQFH GXH 4,870", True), ("Balance due McAdam 4,870", False), ("HTML 5", False)]
)
def test_a_few_garbled_words_are_suspect(layer, is_suspect):
    assert may_be_garbage(layer, 0) == is_suspect


def test_suspect_words_that_ocr_does_not_find_stay_with_a_warning(parse, monkeypatch):
    monkeypatch.setattr(PageParser, "_scan", lambda *_: Draft(Sheet()))
    text = parse((60, 200, "RHYTHMS XKCD77"))
    assert text.pages[0].text == "RHYTHMS XKCD77"
    assert text.warnings == (f"Page 1: {DOUBTFUL}.",)


def test_a_drawn_chart_is_named_as_unread(parse):
    bars = [filled(100 + 40 * n, 400 - height, 25, height, "0 0 1") for n, height in enumerate((30, 70, 50))]
    assert parse(FIRST, *bars).warnings == (f"Page 1: {FIGURE_UNREAD}.",)


def test_attachments_are_read_or_named(parse, tmp_path):
    def change(writer):
        writer.add_attachment("a survey.pdf", write_pdf(tmp_path / "inner.pdf", "260 slates").read_bytes())
        writer.add_attachment("b.gif", b"GIF89a")
        writer.add_attachment("c.joboptions", b"<< /Quality 1 >>")

    text = parse(FIRST, change=change)
    assert [(page.label, page.text) for page in text.pages[1:]] == [
        ("a survey.pdf, page 1", "[Attachment: a survey.pdf, page 1]\n\n260 slates")
    ]
    assert text.warnings == (
        "The attachment b.gif was not read: it is a GIF picture; save it as PNG or JPEG.",
        "The attachment c.joboptions was not read: it is a program's data, not a document.",
    )
