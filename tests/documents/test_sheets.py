"""Spreadsheets and CSV files give their values as shown, under their heads."""

import csv
import random
from html import escape

import pytest
import xlsxwriter
import xlwt
from openpyxl import Workbook

from preread.documents.dispatch import parse_file
from preread.documents.flowing.grids import markdown_row
from preread.documents.office.number_formats import as_formatted
from preread.documents.sheets import workbook, xlsx
from preread.documents.text import HIDDEN, UnreadableFile
from tests.offices import whole, write_open

FORMATS = ["xlsx", "xls", "ods"]
SHOWN = [
    (1234.5, '#,##0.00 "€"', "1,234.50 €"),
    (-1733, "#,##0;(#,##0)", "(1,733)"),
    (0.256, "0.0%", "25.6%"),
    (501, "00000", "00501"),
    (0.1 + 0.2, "General", "0.3"),
    (4012888888881, "General", "4012888888881"),
    (47911, "dd.mm.yyyy", "04.03.2031"),
    (47911.545139, "d mmm yy h:mm AM/PM", "4 Mar 31 1:05 PM"),
    (1.25, "[h]:mm", "30:00"),
    (2500000, '0.0,,"M"', "2.5M"),
]


def write(path, cells, hidden_rows=(), hidden_columns=()):
    """Write a sheet "Costs" of cells by their places from 0, and a hidden sheet."""
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
            sheet, old = book.add_worksheet("Costs"), book.add_worksheet("Old")
            for (row, column), (value, code, _) in cells.items():
                sheet.write(row, column, value, book.add_format({"num_format": code}))
            for row in hidden_rows:
                sheet.set_row(row, options={"hidden": True})
            for column in hidden_columns:
                sheet.set_column(column, column, options={"hidden": True})
            old.write(0, 0, "secret")
            old.hide()
    elif path.suffix == ".xls":
        book, styles = xlwt.Workbook(), {code: xlwt.easyxf(num_format_str=code) for _, code, _ in cells.values()}
        sheet, old = book.add_sheet("Costs"), book.add_sheet("Old")
        for (row, column), (value, code, _) in cells.items():
            sheet.write(row, column, value, styles[code])
        for line in [*map(sheet.row, hidden_rows), *map(sheet.col, hidden_columns)]:
            line.hidden = True
        old.write(0, 0, "secret")
        old.visibility = 1
        book.save(path)
    else:
        gone, width = ' table:visibility="collapse"', max(column for _, column in cells) + 1
        body = "".join(f"<table:table-column{gone * (column in hidden_columns)}/>" for column in range(width))
        for row in range(max(row for row, _ in cells) + 1):
            texts = (escape(cells.get((row, column), [""])[-1]) for column in range(width))
            body += f"<table:table-row{gone * (row in hidden_rows)}>"
            body += "".join(f"<table:table-cell><text:p>{text}</text:p></table:table-cell>" for text in texts)
            body += '<table:table-cell table:number-columns-repeated="16000"/></table:table-row>'
        body += '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
        old = "<table:table-row><table:table-cell><text:p>secret</text:p></table:table-cell></table:table-row>"
        body = (
            f'<table:table table:name="Costs">{body}</table:table><table:table table:name="Old" table:style-name="h">'
        )
        style = '<style:style style:name="h" style:family="table">'
        style += '<style:table-properties table:display="false"/></style:style>'
        write_open(path, "spreadsheet", f"{body}{old}</table:table>", style)
    return path


def words(text):
    return text, "General", text


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("suffix", FORMATS)
def test_each_shown_row_of_a_random_sheet_is_found_under_its_head_by_its_number(tmp_path, suffix, seed):
    chance = random.Random(seed)
    top, left, head = chance.randint(2, 5), chance.randint(0, 2), ["Item", "Amount", "Secret", "Other"]
    cells = {(0, left): words("Costs in thousands"), **{(top, left + n): words(name) for n, name in enumerate(head)}}
    rows = sorted(chance.sample(range(top + 1, 200), 170))
    hidden, expected = set(chance.sample(rows, 5)), {}
    for row in rows:
        line = [
            words(chance.choice(["Zoë", "a|b", "=1+1", "Срок"])),
            chance.choice(SHOWN),
            words("secret"),
            chance.choice(SHOWN),
        ]
        line[1] = line[1] if chance.random() < 0.8 else words("")
        cells |= {(row, left + n): cell for n, cell in enumerate(line) if cell[0] != ""}
        expected |= {} if row in hidden else {f"Costs, row {row + 1}": markdown_row([line[n][2] for n in (0, 1, 3)], 3)}
    text, found = parse_file(write(tmp_path / f"a.{suffix}", cells, hidden, [left + 2])), {}
    for page in text.pages:
        before, body = page.text.split("\n\n| Item | Amount | Other |\n|---|---|---|\n")
        assert "in thousands" in before
        at = len(page.text) - len(body)
        for line in body.split("\n"):
            found[page.label_at(at, at + len(line))] = line
            at += len(line) + 1
    assert found == expected
    assert text.warnings == (f"Sheets Costs, Old: {HIDDEN}.",)


def test_a_row_of_dashes_does_not_shift_the_numbers_of_the_rows_above_it(tmp_path):
    rows = [["Item", "Sum"], ["Fuel", "5"], ["-", "-"], ["Oil", "7"]]
    cells = {(row, column): words(text) for row, texts in enumerate(rows) for column, text in enumerate(texts)}
    [page] = parse_file(write(tmp_path / "a.xlsx", cells)).pages
    assert page.label_at(page.text.index("Fuel"), page.text.index("Fuel") + 4) == "Costs, row 2"


def test_dates_from_1904_and_dates_out_of_range():
    assert as_formatted([(0, "yyyy-mm-dd")], 1462) == ["1904-01-01"]
    assert as_formatted([(-3, "d.m.yy"), (1e9, "d.m.yy"), (59, "d.m.yyyy")]) == ["-3", "1000000000", "28.2.1900"]


def test_merged_cells_struck_cells_comments_and_formulas_without_results(tmp_path):
    from openpyxl.comments import Comment
    from openpyxl.styles import Font

    sheet = (book := Workbook()).active
    for row in (["Zone", 2031], [None, "Units", "Value"], ["North", 1, 10], [None, 2, "=C3*2"], ["South", 3, 30]):
        sheet.append(row)
    for area in ("A1:A2", "B1:C1", "A3:A4"):
        sheet.merge_cells(area)
    sheet["B5"].font, sheet["C5"].font, sheet["C3"].comment = (
        Font(strike=True),
        Font(color="FFFFFF"),
        Comment("Net", ""),
    )
    book.save(tmp_path / "a.xlsx")
    text = parse_file(tmp_path / "a.xlsx")
    assert text.pages[0].text.split("\n")[2:] == [
        *["| Zone | 2031 Units | 2031 Value |", "|---|---|---|", "| North | 1 | 10 [Comment: Net] |"],
        *["| North | 2 | =C3*2 |", "| South | [deleted: 3] | |"],
    ]
    assert ["no saved results" in text.warnings[0], HIDDEN in text.warnings[1]] == [True, True]


@pytest.mark.parametrize("suffix", FORMATS)
def test_too_many_cells_are_refused(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(workbook, "MOST_CELLS", 3)
    with pytest.raises(UnreadableFile, match="more than 3 filled cells"):
        parse_file(write(tmp_path / f"a.{suffix}", {(row, 0): words("a") for row in range(4)}))


def test_large_sheets_are_refused_before_their_cells_are_made(tmp_path, monkeypatch):
    cell = '<table:table-cell table:number-columns-repeated="16000"><text:p>a</text:p></table:table-cell>'
    body = f'<table:table><table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row></table:table>'
    with pytest.raises(UnreadableFile, match="more than 2,000,000 filled cells"):
        parse_file(write_open(tmp_path / "a.ods", "spreadsheet", body))
    monkeypatch.setattr(workbook, "MOST_CELLS", 3)
    monkeypatch.setattr(xlsx, "add_numbers", None)
    with pytest.raises(UnreadableFile, match="more than 3 filled cells"):
        parse_file(write(tmp_path / "a.xlsx", {(row, 0): words("a") for row in range(4)}))
    monkeypatch.setattr(xlsx, "MOST_SHEET_BYTES", 100)
    monkeypatch.delattr(xlsx.openpyxl, "load_workbook")
    with pytest.raises(UnreadableFile, match="its sheets unpack to"):
        parse_file(write(tmp_path / "a.xlsx", {(0, 0): words("a")}))


@pytest.mark.parametrize("seed", range(20))
def test_a_random_csv_file_keeps_its_rows_under_the_right_head(tmp_path, seed):
    chance = random.Random(seed)
    above = chance.choice([[], [["Statement"]], [["Account:", "DE12 3456"], ["Period", "2031"], []]])
    head = chance.choice([[], ["Date", "Payee", "Debit", "Credit"]])
    payees = ["Pipe, steel", 'TV 55" wide', "Shop; two", "two\nlines"]
    rows = [
        [f"2031-01-{n % 28 + 1:02}", chance.choice(payees), f"{n}.50", chance.choice(["", "7.00"])] for n in range(200)
    ]
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=chance.choice(",;\t")).writerows([*above, *[head] * bool(head), *rows])
    text, lines = parse_file(tmp_path / "a.csv"), []
    for table in (page.text[page.text.index("|") :] for page in text.pages if "|" in page.text):
        assert table.split("\n")[0] == markdown_row(head, 4)
        lines += table.split("\n")[2:]
    assert lines == [markdown_row(row, 4) for row in rows]
    assert text.warnings == ()


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("amount\n950,50\n87,25", ["| amount |", "| 950,50 |", "| 87,25 |"]),
        (
            'item,size\n"Pipe, steel",1\n"TV 55" wide",2\n"Desk, oak",3',
            ["| item | size |", "| Pipe, steel | 1 |", '| TV 55" wide | 2 |', "| Desk, oak | 3 |"],
        ),
        ('item,size\n"Pipe,1\nNut,2\nTV 55",3', ["| item | size |", '| "Pipe | 1 |', "| Nut | 2 |", '| TV 55" | 3 |']),
        (
            ",2031,,2030\nZone,Units,Value,Units,Value\nNorth,1,2,3,4",
            ["| Zone | 2031 Units | 2031 Value | 2030 Units | 2030 Value |", "| North | 1 | 2 | 3 | 4 |"],
        ),
        ('id,note\n1,"one\ntwo, more"', ["| id | note |", "| 1 | one two, more |"]),
        ("Account,4711\nDate,Sum\n2031-01-01,5.00", ["Account 4711", "| Date | Sum |", "| 2031-01-01 | 5.00 |"]),
        ("1,2,3\n4,5,6", ["| 1 | 2 | 3 |", "| 4 | 5 | 6 |"]),
        ("a,b\n1,2\n\nc,d\n3,4", ["| a | b |", "| 1 | 2 |", "| c | d |", "| 3 | 4 |"]),
    ],
)
def test_a_csv_files_oddities_spoil_no_other_row(tmp_path, content, rows):
    (tmp_path / "a.csv").write_text(content)
    assert [line for line in whole(tmp_path / "a.csv").split("\n") if line.strip("|- ")] == rows


def test_a_row_that_a_stray_quotation_mark_spoils_is_named(tmp_path):
    (tmp_path / "a.csv").write_text('item,size\nNut,1\n"Pipe, steel,2\nBolt,3\n')
    assert parse_file(tmp_path / "a.csv").warnings[0].startswith("Line 3: a quotation mark has no partner")
    assert whole(tmp_path / "a.csv").endswith("| Bolt | 3 |")


@pytest.mark.parametrize("content", ["Item\tSum\nFuel\t12", "<table><tr><td>Item<td>Sum<tr><td>Fuel<td>12</table>"])
def test_an_export_that_is_only_named_xls(tmp_path, content):
    (tmp_path / "a.xls").write_text(content)
    assert whole(tmp_path / "a.xls") == "| Item | Sum |\n|---|---|\n| Fuel | 12 |"
