import textwrap

import pytest
from pypdf.annotations import Text
from pypdf.generic import ArrayObject, NameObject, RectangleObject, TextStringObject

from preread.documents.dispatch import parse_file
from preread.documents.flowing.grids import markdown_table
from preread.documents.layout.fragments import in_logical_order
from preread.documents.layout.geometry import Word
from tests.drawn import HEIGHT, WIDTH, column, drawn_writer, entries, saved
from tests.pdfs import filler

TABLE = [["Item", "Count", "Unit price"], ["Bolts", "", "0.25"], ["Hex nuts", "400", ""], ["Washers", "75", "0.05"]]
MARKDOWN = (
    "| Item | Count | Unit price |\n|---|---|---|\n| Bolts | | 0.25 |\n| Hex nuts | 400 | |\n| Washers | 75 | 0.05 |"
)


@pytest.fixture
def parse(tmp_path):
    return lambda *pages, **more: parse_file(saved(drawn_writer(*pages, **more), tmp_path / "a.pdf")).pages


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("row_by_row", [False, True])
def test_columns_come_in_reading_order(parse, count, row_by_row):
    columns = [textwrap.wrap(filler(80, seed), 100 // count)[: 9 - 2 * seed] for seed in range(count)]
    placed = [each for n, lines in enumerate(columns) for each in column(40 + n * 540 // count, 150, lines)]
    if row_by_row:
        placed.sort(key=lambda each: (each[1], each[0]))
    title, end = filler(19, 7), filler(20, 8)
    [page] = parse([(40, 130, title), *placed, (40, 270, end)])
    assert page.text.split("\n") == [title, *(line for lines in columns for line in lines), end]


@pytest.mark.parametrize("drawing", ["by rows", "by columns", "ruled", "rotated"])
def test_tables_keep_rows_columns_and_empty_cells(tmp_path, drawing):
    cells = [(60 + 90 * c, 200 + 16 * r, text) for r, row in enumerate(TABLE) for c, text in enumerate(row) if text]
    across, down = ([(55, y, 325, y) for y in range(189, 254, 16)], [(x, 189, x, 253) for x in range(55, 326, 90)])
    texts = [(60, 170, filler(15)), *(sorted(cells) if drawing == "by columns" else cells), (60, 280, filler(15, 1))]
    writer = drawn_writer(texts, rules=across + down if drawing == "ruled" else ())
    writer.pages[0].rotate(90 * (drawing == "rotated"))
    [page] = parse_file(saved(writer, tmp_path / "a.pdf")).pages
    assert page.text.split("\n\n") == [filler(15), MARKDOWN, filler(15, 1)]


def test_a_ruled_cell_of_several_lines_is_one_cell(parse):
    rules = [(55, y, 355, y) for y in (189, 205, 245)] + [(x, 189, x, 245) for x in (55, 205, 355)]
    left, right = ["The tenant pays for", "all minor repairs."], ["Within thirty days of", "Notice."]
    [page] = parse(
        [(60, 200, "Duty"), (210, 200, "When"), *column(60, 218, left), *column(210, 218, right)], rules=rules
    )
    assert page.text.split("\n")[2:] == [f"| {' '.join(left)} | {' '.join(right)} |"]


def test_lists_and_stretched_lines_are_no_tables(parse):
    items = [
        each for n in range(4) for each in ((60, 200 + 12 * n, f"({'abcd'[n]})"), (90, 200 + 12 * n, filler(6, n)))
    ]
    [page] = parse([*items, (60, 260, "Wide"), (100, 260, "spaces"), (60, 272, "stretch"), (108, 272, "lines")])
    assert page.text.split("\n") == [
        *(f"({'abcd'[n]}) {filler(6, n)}" for n in range(4)),
        "Wide spaces",
        "stretch lines",
    ]


def test_running_heads_stand_once_and_printed_numbers_become_labels(parse):
    def page(n):
        return [
            (60, 40, "Acme Lease"),
            (400, 40, "Draft"),
            (60, 150, filler(9, n)),
            (300, 760, f"- {n + 12} -"),
        ]

    pages = parse(*map(page, range(4)))
    assert [each.label for each in pages] == ["12", "13", "14", "15"]
    assert [each.text for each in pages] == ["Acme Lease Draft\n\n" * (n == 0) + filler(9, n) for n in range(4)]


def test_a_reference_to_another_page_is_not_taken_for_the_pages_number(parse):
    def page(n):
        last = "(Section 3.2 [Pipelines], page 10)" if n == 5 else filler(5, 50 + n)
        return [(500, 40, str(n + 21)), (60, 150, filler(9, n)), (60, 760, last)]

    pages = parse(*map(page, range(9)))
    assert [each.label for each in pages] == [str(n) for n in range(21, 30)]


def test_what_changes_from_page_to_page_is_no_running_head(parse):
    lines = [
        [f"Invoice no. {1001 + n}", str(2021 + n), filler(9), "Total 120.00", "Due" if n == 1 else "Paid"]
        for n in range(4)
    ]
    pages = parse(*([(60, y, line) for y, line in zip((30, 60, 200, 730, 760), texts, strict=True)] for texts in lines))
    assert [(page.label, page.text.split("\n\n")) for page in pages] == [
        (str(n + 1), texts) for n, texts in enumerate(lines)
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [["Q1", "Q2", "Q3"], ["10", "", "30"]],
        [["Package", "Version", "Licence"], ["numpy", "1.26", "BSD"], ["pandas", "", "bsd"]],
        [["Package", "Version", "Licence"], ["pandas", "", "bsd"], ["numpy", "1.26", "BSD"], ["scipy", "1.9", "BSD"]],
        [
            ["Party that does the repairs", "The landlord at his cost"],
            ["Notice for ending the lease", "Three months in writing"],
            ["Deposit held by the agent", "Two months of the rent"],
        ],
    ],
)
def test_small_tables_at_the_top_of_a_page(parse, rows):
    [page] = parse(
        [(60 + 170 * c, 60 + 13 * r, text) for r, row in enumerate(rows) for c, text in enumerate(row) if text]
    )
    assert page.text == markdown_table(rows)


def test_rules_across_alone_join_a_cells_lines(parse):
    cells = [
        (60, 200, "Item"),
        (150, 200, "Description"),
        (60, 220, "A1"),
        *column(150, 220, ["Steel beams for", "London Road"]),
    ]
    [page] = parse(
        [*cells, (60, 252, "B2"), (150, 252, "Paint")], rules=[(55, y, 300, y) for y in (189, 206, 239, 258)]
    )
    assert page.text.split("\n")[2:] == ["| A1 | Steel beams for London Road |", "| B2 | Paint |"]


def test_a_raised_figure_does_not_join_its_number(parse):
    assert parse([(60, 200, "Up to 10"), (97.3, 196, "6"), (106, 200, "cells")])[0].text.split() == [
        "Up",
        "to",
        "10^6",
        "cells",
    ]


def test_a_transcripts_line_numbers_stay_out_of_its_sentences(parse):
    numbers = [(40, 100 + 24 * n, str(n + 1)) for n in range(25)]
    lines = [filler(8, n) for n in range(10)]
    assert parse([*numbers, *((90, 100 + 24 * n, line) for n, line in enumerate(lines))])[0].text.split("\n") == lines


def test_hyphens_are_mended_and_ligatures_opened(parse):
    lines = [
        "A third-party ﬁle on the termi-",
        "nation of the Anglo-",
        "Saxon third-",
        "party pre-",
        "and post-war lease",
    ]
    assert parse(column(60, 200, lines))[0].text.split() == [
        *["A", "third-party", "file", "on", "the", "termination", "of", "the", "Anglo-Saxon", "third-party"],
        *["pre-", "and", "post-war", "lease"],
    ]


@pytest.mark.parametrize("text", ["租赁期限为五年", "임대 기간은 오년", "Срок аренды пять лет"])
def test_other_scripts(parse, text):
    assert parse([(60, 200, text)])[0].text == text


def test_vertical_japanese_runs_down_and_to_the_left(parse):
    lines = ["契約は五年間です", "毎年更新されます"]
    placed = [(300 - 16 * n, 200 + 10 * i, c) for n in (1, 0) for i, c in enumerate(lines[n])]
    assert parse(placed)[0].text.split("\n") == lines


@pytest.mark.parametrize("word_by_word", [False, True])
def test_arabic_comes_in_logical_order(parse, word_by_word):
    logical = ["مدة", "الإيجار", "25", "سنة", "من", "التوقيع"]
    visual = [word if word.isdigit() else word[::-1] for word in reversed(logical)]
    starts = [100 + sum((11 if w.isdigit() else 10 * len(w)) + 3 for w in visual[:n]) for n in range(len(visual))]
    placed = [(x, 200, word) for x, word in zip(starts, visual, strict=True)]
    assert parse(placed[::-1] if word_by_word else [(100, 200, " ".join(visual))])[0].text.split() == logical


def test_a_latin_name_in_arabic_keeps_its_order():
    words = [Word(text, 0, 0, 0, 0) for text in ("هنا", "Windows", "11", "Pro", "نظام", "تستخدم", "الشركة")]
    assert [word.text for word in in_logical_order(words)] == [
        "الشركة",
        "تستخدم",
        "نظام",
        "Windows",
        "11",
        "Pro",
        "هنا",
    ]


def test_filled_fields_stand_by_their_labels_and_comments_follow(tmp_path):
    writer = drawn_writer([(60, 200, "Tenant:"), (80, 250, "Pets allowed"), (60, 300, "Signed in Oslo.")])
    widget = {"Type": NameObject("/Annot"), "Subtype": NameObject("/Widget")}
    name = entries(FT=NameObject("/Tx"), T=TextStringObject("f1_01"), V=TextStringObject("Zoë Lind"), **widget)
    name[NameObject("/Rect")] = RectangleObject([100, HEIGHT - 204, 200, HEIGHT - 188])
    tick = entries(
        FT=NameObject("/Btn"), T=TextStringObject("pets"), V=NameObject("/Yes"), AS=NameObject("/Yes"), **widget
    )
    tick[NameObject("/Rect")] = RectangleObject([60, HEIGHT - 252, 72, HEIGHT - 240])
    tick[NameObject("/AP")] = entries(N=entries(Yes=entries()))
    fields = [writer.add_annotation(0, field).indirect_reference for field in (name, tick)]
    writer.root_object[NameObject("/AcroForm")] = entries(Fields=ArrayObject(fields))
    writer.add_annotation(0, Text(rect=(300, 500, 320, 520), text="Check the date", title_bar="Ann"))
    text = parse_file(saved(writer, tmp_path / "a.pdf")).pages[0].text
    assert text == "Tenant: [Zoë Lind]\n[x] Pets allowed\nSigned in Oslo.\n\n[Comment by Ann: Check the date]"


def test_words_keep_their_places_through_reordering(parse):
    [page] = parse([(60, 400, "Second line"), (60, 200, "First line")])
    [(left, top, right, bottom)] = page.places(page.text.index("Second"), page.text.index("Second") + 6)
    assert left * WIDTH == pytest.approx(60, abs=1)
    assert right * WIDTH == pytest.approx(94, abs=1)
    assert top * HEIGHT < 394
    assert 400 < bottom * HEIGHT < 404
