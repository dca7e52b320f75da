"""Every amount of a PDF's table stands under its own head."""

import random

import pytest

from preread.documents.dispatch import parse_file
from preread.documents.flowing.grids import markdown_table
from preread.text.tables import tables
from tests.drawn import HEIGHT, WIDTH, drawn_writer, filled, flush, saved, stroked, typed, width_of
from tests.pdfs import filler

LABELS = ["Freight", "Fuel and oil", "Wages", "Sale of a vessel", "Harbour dues", "Storm repairs", "Other, net"]


@pytest.fixture
def parse(tmp_path):
    return lambda *pages, **more: parse_file(saved(drawn_writer(*pages, **more), tmp_path / "a.pdf")).pages


def centred(middle, y, text):
    return middle - width_of(text) / 2, y, text


def placed(rows, top=200, rights=(380, 440, 500, 560), step=14):
    for number, (label, *cells) in enumerate(rows):
        yield from [(60, top + step * number, label)] if label else []
        yield from (flush(x, top + step * number, cell) for x, cell in zip(rights, cells, strict=False) if cell)


@pytest.mark.parametrize("seed", range(40))
def test_a_random_statement_comes_out_as_it_was_set(parse, seed):
    chance = random.Random(seed)
    count, pitch, is_banded = chance.randint(2, 5), chance.randint(52, 70), chance.random() < 0.5
    rights, has_signs = [570 - pitch * n for n in reversed(range(count))], chance.random() < 0.7
    word, years = chance.choice(["", "Actual"]), [str(2031 - n) for n in range(count)]
    drawn = [(60, 160, f"{filler(9, seed)} (in thousands):")]
    drawn += [
        flush(x, y, text) for x, year in zip(rights, years, strict=True) for y, text in ((175, word), (186, year))
    ]
    rows = [["", *(f"{word} {year}".strip() for year in years)]]
    for number, label in enumerate(chance.sample(LABELS, chance.randint(3, 7))):
        y, full = 200 + 14 * number, chance.randrange(count)
        if is_banded and number % 2 == 0:
            drawn += [
                filled(55, y - 10, 515, 14, ".8 .93 1"),
                *(filled(x, y - 10, 1.3, 14, ".8 .93 1") for x in rights),
            ]
        drawn.append((60 + chance.choice([0, 9]), y, label))
        rows.append([label])
        for column, right in enumerate(rights):
            amount = chance.choice(["{:,}", "({:,})", "{:,}"]).format(chance.randint(1, 10 ** chance.randint(1, 5) - 1))
            amount = "" if number and column != full and chance.random() < 0.3 else amount
            sign = "$" * (has_signs and number in (0, 4) and bool(amount))
            drawn += [(right - pitch + 5, y, sign), flush(right, y, amount)]
            rows[-1].append(sign + amount)
    drawn += [(60, 215 + 14 * len(rows), filler(20, 1))]
    [page] = parse([each for each in drawn if each[-1]])
    assert page.text.split("\n\n")[1] == markdown_table(rows)
    assert {cell.scale for row in tables(page.text)[0].rows for cell in row.cells if cell.text} == {"thousand"}


@pytest.mark.parametrize("is_ruled", [False, True])
def test_a_head_over_several_columns_is_given_to_each(parse, is_ruled):
    rows = [
        ["", "2031", "2030", "2031", "2030"],
        ["Sales", "1,200", "1,100", "3,600", "3,300"],
        ["Fees", "", "7", "", "21"],
    ]
    above = [
        centred(x, y, text) for x, name in ((398, "Three"), (518, "Nine")) for y, text in ((174, name), (185, "months"))
    ]
    [page] = parse([*above, *placed(rows)], rules=[(335, 189, 442, 189), (455, 189, 562, 189)] * is_ruled)
    heads = [f"{span} months {year}" for span in ("Three", "Nine") for year in ("2031", "2030")]
    assert page.text == markdown_table([["", *heads], *rows[1:]])


def test_a_wrapped_label_is_one_row_and_a_sections_title_is_its_own(parse):
    rows = [
        ["", "2031", "2030"],
        ["Costs:"],
        ["Depreciation of ships and of"],
        ["harbour works", "12", "11"],
        ["Fuel", "4", "3"],
    ]
    [page] = parse(list(placed(rows)))
    assert page.text == markdown_table([*rows[:2], ["Depreciation of ships and of harbour works", "12", "11"], rows[4]])


def test_a_long_title_stays_apart_from_the_indented_row_below_it(parse):
    title, rows = "Adjustments to bring the earnings to cash", [["Fuel", "4", "3"], ["Oil", "2", "1"]]
    indented = [(x + 9 * (x == 60), y, text) for x, y, text in placed(rows, 228)]
    [page] = parse([*placed([["", "2031", "2030"], [title]]), *indented])
    assert page.text == markdown_table([["", "2031", "2030"], [title], *rows])


def test_an_amounts_highlight_is_its_own_place_and_a_heads_is_the_heads(parse):
    [page] = parse(
        [centred(398, 186, "Year ended"), *placed([["", "2031", "2030"], ["Fuel", "", "77"], ["Oil", "5", "6"]])]
    )
    [(_, top, right, _)] = page.places(at := page.text.index("77"), at + 2)
    assert right * WIDTH == pytest.approx(440, abs=1)
    assert top * HEIGHT == pytest.approx(205, abs=2)
    first, second = page.text.index("ended"), page.text.rindex("ended")
    assert first < second
    assert page.places(first, first + 5) == page.places(second, second + 5)


def test_a_table_that_runs_over_a_page_has_its_scale_and_head_again(parse):
    head, rows = ["Site", "2031", "2030"], [[f"Plant {name}", "10", "20"] for name in "ABCDEF"]
    first, second = parse(
        [(60, 680, "Costs (in millions)"), *placed([head, *rows[:3]], 700)], list(placed(rows[3:], 80))
    )
    assert first.text.endswith("| Plant C | 10 | 20 |")
    assert second.text == f"(in millions)\n\n{markdown_table([head, *rows[3:]])}"
    [(left, *_)] = second.places(at := second.text.index("Plant D"), at + 5)
    assert left * WIDTH == pytest.approx(60, abs=1)


def test_a_table_with_its_own_head_takes_none_from_the_page_before(parse):
    tail = [["", "North", "South"], ["Ships", "1", "2"], ["Crew", "3", "4"]]
    pages = parse(
        list(placed([["", "2031", "2030"], ["Fuel", "5", "6"], ["Oil", "7", "8"]], 700)), list(placed(tail, 80))
    )
    assert pages[1].text == markdown_table(tail)


def test_ruled_cells_that_span_rows_or_columns_stand_in_each(parse):
    texts = [(64, 220, "Zone"), (200, 212, "Price"), (164, 230, "Small"), (244, 230, "Large"), (64, 257, "Mainland")]
    texts += [(164, 248, "6"), (244, 248, "11"), (164, 266, "7"), (244, 266, "12")]
    rules = [(60 if y in (200, 236, 272) else 160, y, 320, y) for y in range(200, 273, 18)]
    rules += [(x, 218 if x == 240 else 200, x, 272) for x in (60, 160, 240, 320)]
    rows = [["Zone", "Price Small", "Price Large"], ["Mainland", "6", "11"], ["Mainland", "7", "12"]]
    assert parse(texts, rules=rules)[0].text == markdown_table(rows)


@pytest.mark.parametrize("turn", ["0.9 0.42 -0.42 0.9", "1 0 0 1"])
def test_a_watermark_stays_out_of_the_cells(parse, turn):
    rows = [["Fund", "March", "April"], ["Bonds", "1.4", "0.8"], ["Shares", "2.6", "5.1"]]
    mark = f"q 0.85 g {turn} 340 {HEIGHT - 232} cm {typed(0, HEIGHT, 'COPY 08', 40)} Q"
    assert parse([mark, *placed(rows)])[0].text == f"{markdown_table(rows)}\n\n[Watermark: COPY 08]"


@pytest.mark.parametrize(
    "rows",
    [
        [["", "2031", "2030", "2029"], ["Ships", "5", "", "3"], ["Crew", "7", "", "1"]],
        [["", "2031", "2030", "2029"], ["Ships", "", "4", "3"], ["Crew", "", "2", "1"]],
        [["Name", "Units", "Built"], ["Alpha", "12", "1998"], ["Beta", "", "2004"], ["Gamma", "1950", "2010"]],
    ],
)
def test_an_empty_column_and_a_row_of_years_keep_their_places(parse, rows):
    assert parse(list(placed(rows)))[0].text == markdown_table(rows)


def test_a_head_above_the_rules_belongs_to_the_table(parse):
    rows = [["", "Total", "Due"], ["Debt", "16", "1"], ["Leases", "13", "3"]]
    rules = [(55, y, 445, y) for y in (204, 218, 232)] + [(x, 204, x, 232) for x in (55, 330, 385, 445)]
    assert parse(list(placed(rows)), rules=rules)[0].text == markdown_table(rows)


def test_a_totals_rule_is_no_fraction_and_no_strike(parse):
    rows = [["", "2031"], ["Fuel", "12"], ["Oil", "30"], ["Total", "42"]]
    assert parse([*placed(rows), stroked((368, 231), (381, 231))])[0].text == markdown_table(rows)


def test_the_real_filings_amounts_stand_under_their_heads(real_documents, tmp_path):
    import pypdfium2

    with pypdfium2.PdfDocument(real_documents.parent / "filings" / "LOCKHEEDMARTIN_2022_10K.pdf") as source:
        (part := pypdfium2.PdfDocument.new()).import_pages(source, [81, 87, 92])
        part.save(tmp_path / "a.pdf")
        part.close()
    rows = (row for page in parse_file(tmp_path / "a.pdf").pages for table in tables(page.text) for row in table.rows)
    cells = {(row.label, cell.header, cell.text) for row in rows for cell in row.cells}
    assert ("Customer programs", "2021 Accumulated Amortization", "$(1,431)") in cells
    assert ("Interest cost", "Retiree Medical and Life Insurance Plans 2021", "(53)") in cells
    assert ("Total", "December 31, 2021 Total", "$37,361") in cells
