"""An exported table has real values, their sources and no formula."""

import csv
import json
import zipfile
from datetime import datetime

import openpyxl
import pytest

from preread.api.model_facade import ModelFacade, session_of
from preread.cli.main import main
from preread.export.table import export_table
from tests.scripted import ScriptedBackend
from tests.turns import cell_of, cited, document_of, doubted, quote

LINES = ["Rent? [number]", "End? [date]", "Pets? [yes/no]", "=Who?"]
NAMES = ["a.pdf", "=b.pdf", "<r>&</r>", "d.pdf"]
DOCUMENTS = [document_of(number, name) for number, name in enumerate(NAMES)]
SAID = {
    (0, "Rent?"): [cited("It is $1.5 million.", quote("=The rent is $1.5 million.", 3, "a.pdf"))],
    (1, "Rent?"): [cited("It is -$500.25.")],
    (2, "Rent?"): [cited("It is 7.2%.")],
    (3, "Rent?"): [cited("=1+1 is $2."), " ", doubted("It is $9.", contradicted_by=(quote("It is\x01 $8."),))],
    (0, "End?"): [cited("It ends on 31 March 2031.")],
    (1, "End?"): [cited("It ends on 03/04/2024.")],
    (0, "Pets?"): [cited("Yes. “Pets are welcome.”")],
    (1, "Pets?"): [cited("No. “Pets are banned.”")],
    (2, "Pets?"): [doubted("Perhaps.")],
    (0, "=Who?"): [cited("{=A1} https://a.example")],
}
CELLS = {place: cell_of(place[1], *parts, document=DOCUMENTS[place[0]]) for place, parts in SAID.items()}


def test_a_workbook_has_values_totals_and_a_source_for_each_cell(tmp_path):
    export_table(tmp_path / "t.xlsx", DOCUMENTS, LINES, CELLS)
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    answers = book["Answers"]
    names, rents, ends, pets, _ = (
        [each for each in column if each != ""] for column in zip(*answers.values, strict=True)
    )
    assert [each.strip() for each in names if each] == ["Document", *NAMES, "Total"]
    assert rents[:4] == ["Rent?", 1_500_000, -500.25, 0.072]
    assert rents[4] == "=1+1 is $2. [page 1] It is $9. [contradicted by page 1]"
    assert rents[6:] == [1_499_499.75, "Leaves out 2 of 4 cells. Percentages are not added"]
    assert ends[1:3] == [datetime(2031, 3, 31), "It ends on 03/04/2024. [page 1]"]
    assert [answers["D2"].value, answers["D3"].value] == [True, False]
    assert answers["D2"].data_type == "b"
    assert "1 yes, 1 no. Leaves out 2 of 4 cells" in pets
    assert answers["B3"].number_format == '"$"#,##0.00;-"$"#,##0.00'
    assert answers["B2"].comment.text == "It is $1.5 million. [page 3]\n[1] a.pdf, page 3: “=The rent is $1.5 million.”"
    assert answers["C3"].comment.text.startswith("No value, because 03/04/2024 can be read as two days.")
    head, first, *others = book["Sources"].values
    assert head == ("Document", "Question", "Answer", "Page", "Quote", "Remark")
    assert first[:5] == ("a.pdf", "Rent?", "It is $1.5 million.", "page 3", "=The rent is $1.5 million.")
    assert len({row[:2] for row in (first, *others)}) == len(CELLS)
    assert others[-1][5] == "The quote contradicts the answer"
    with zipfile.ZipFile(tmp_path / "t.xlsx") as file:
        sheets = file.read("xl/worksheets/sheet1.xml") + file.read("xl/worksheets/sheet2.xml")
    assert b"<f" not in sheets
    assert b"<hyperlink" not in sheets


def test_csv_has_each_value_beside_its_unit_and_its_answer(tmp_path):
    export_table(tmp_path / "t.csv", DOCUMENTS, LINES, CELLS)
    head, first, second, _, last = csv.reader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines())
    assert head[:6] == ["Document", "Rent?", "Rent? (unit)", "Rent? (answer)", "End?", "End? (answer)"]
    assert head[-1] == "'=Who?"
    assert first[:5] == ["a.pdf", "1500000", "$", "It is $1.5 million. [page 3]", "2031-03-31"]
    assert second[:2] == ["'=b.pdf", "-500.25"]
    assert second[6] == "no"
    assert last[1] == ""
    assert last[3].startswith("'=1+1")
    assert last[3].endswith("[no value, because a part of the answer is in doubt]")


def test_the_command_takes_a_type_that_the_model_never_sees(open_desk, tiny, tmp_path, monkeypatch, capsys):
    desk = open_desk()
    desk.add("lease.pdf", "The rent is 900 euros.")
    backends = []

    def scripted(facade, collection_id):
        backends.append(ScriptedBackend(facade.library))
        backends[-1].replies["rent"] = "The rent is 900 euros."
        return session_of(facade.library, backends[-1])

    monkeypatch.setattr(ModelFacade, "_session", scripted)
    options = "--each", "--json", "-o", tmp_path / "t.xlsx", "--data-dir", desk.library.folder, "--model", tiny()
    assert main(["ask", "c", "What is the rent? [number]", *map(str, options)]) == 0
    row = json.loads(capsys.readouterr().out)
    assert row["question"] == "What is the rent?"
    assert [row["type"], row["value"], row["unit"]] == ["number", pytest.approx(900), "€"]
    [message] = {opened.message for opened in backends[-1].opened}
    assert "What is the rent?" in message
    assert "[number]" not in message
    assert openpyxl.load_workbook(tmp_path / "t.xlsx")["Answers"]["B2"].value == 900
