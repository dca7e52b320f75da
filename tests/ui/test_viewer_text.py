"""The viewer shows documents without pages: flowing text, mail and spreadsheets."""

import openpyxl
from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QTextCursor

from preread.ui.viewer.views import HIGHLIGHT
from tests.pdfs import filler
from tests.ui.reading import CTRL, LEFT, SHIFT, Key, Reader, marked

LEASE = """# Rent
It is **due** on the
first day. ~~Or never.~~

![plan](plan.png) <img src="plan.png"> [site](https://example.org)

| Item | Price |
|---|---|
| Flat \\| loft | 900 |

# Keys
- 🔑 There are two keys.
"""
MAIL = """From: Ann <ann@example.org>
To: bob@example.org
Subject: The <b>boiler</b>
MIME-Version: 1.0

It was serviced in March.
"""


def test_markdown_and_mail_read_as_documents_and_stay_text(user, tmp_path):
    (tmp_path / "lease.md").write_text(LEASE, "utf-8")
    (tmp_path / "a.eml").write_text(MAIL)
    (tmp_path / "t.md").write_text("| Part | Cost |\n|---|---|\n" + "".join(f"| P{n} | {n} |\n" for n in range(99)))
    reader = Reader(user, tmp_path / "lease.md", tmp_path / "a.eml", tmp_path / "t.md")
    viewer, flow = reader.viewer, reader.area.flow
    reader.cite("lease.md", "There are two keys.")
    found = flow.document().find
    assert not viewer.view.isVisible()
    assert marked(flow) == ["There are two keys."]
    assert viewer.tools.page_label.text() == "of 2 (Keys)"
    assert flow.toPlainText().startswith("Rent\nIt is due on the first day. [deleted: Or never.]\n")
    assert found("due").charFormat().fontWeight() == QFont.Weight.Bold
    assert found("never").charFormat().fontStrikeOut()
    assert found("900").currentTable().columns() == 2
    assert '![plan](plan.png) <img src="plan.png"> [site](https://example.org)' in flow.toPlainText()
    assert not any(each.isImageFormat() or each.toCharFormat().isAnchor() for each in flow.document().allFormats())
    cursor = found("Item")
    cursor.setPosition(found("900").selectionEnd(), QTextCursor.MoveMode.KeepAnchor)
    flow.setTextCursor(cursor)
    assert reader.copied(flow) == "Item\tPrice\nFlat | loft\t900"
    flow.setTextCursor(found("two keys"))
    reader.choose(flow, "Ask about this")
    assert reader.asked == [("lease.md", 2, "two keys")]
    reader.find("flat")
    assert marked(flow) == ["Flat"]
    size = flow.document().defaultFont().pointSizeF()
    reader.press("Zoom in")
    assert flow.document().defaultFont().pointSizeF() > size
    assert marked(flow) == ["Flat"]

    reader.cite("t.md", "| P70 | 70 |")
    assert marked(flow) == ["P70", "70"]
    assert flow.viewport().rect().contains(flow.cursorRect(flow.document().find("P70")))
    user.qtbot.keyClick(flow, Key.Key_End, SHIFT)
    assert reader.copied(flow) == "P70\t70"

    reader.cite("a.eml", "It was serviced in March.")
    found = flow.document().find
    fields = found("From:").currentTable()
    assert fields.cellAt(found("The <b>boiler</b>")).column() == 1
    assert fields.rows() == 3
    assert found("serviced").currentTable() is None
    assert marked(flow) == ["It was serviced in March."]


def test_a_long_text_scrolls_from_end_to_end_and_a_search_says_where_it_stops(user, tmp_path):
    (tmp_path / "book.md").write_text("\n".join(f"# Part {n}\n{filler(500, n)}" for n in range(1, 61)))
    reader = Reader(user, tmp_path / "book.md")
    viewer, flow = reader.viewer, reader.area.flow
    reader.open("book.md")
    assert reader.window.focusWidget() is flow
    assert "Part 40" not in flow.toPlainText()
    bar, numbers = flow.verticalScrollBar(), [1]
    while bar.value() < bar.maximum():
        bar.setValue(bar.value() + 200)
        numbers.append(viewer.page_box.value())
    assert numbers == sorted(numbers)
    assert set(numbers) == set(range(1, 61))
    viewer.toggle_outline()
    item = viewer.outline.topLevelItem(29)
    viewer.outline.setCurrentItem(item)
    user.qtbot.keyClick(viewer.outline, Key.Key_Return)
    assert item.text(1) == "section 30"
    assert 0 <= flow.cursorRect(flow.document().find("Part 30")).top() < 40
    viewer.go_back()
    assert "Part 60" in flow.toPlainText()
    reader.find("r")
    assert viewer.found.text().endswith(" of 10,000+")
    reader.find("no such words")
    assert viewer.found.text() == "0 of 0"


def test_sheets_show_as_grids_with_their_own_row_numbers(user, tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active["A1"] = "Nothing yet"
    sales = book.create_sheet("R&D")
    for row in (["Costs in thousands of euros"], [], ["Part", "Cost"], *([f"Pump {n}", n] for n in range(4, 400))):
        sales.append(row)
    sales.row_dimensions[5].hidden = True
    book.save(tmp_path / "a.xlsx")
    (tmp_path / "b.csv").write_text("Part,Cost\n" + "".join(f"<i>Valve|{n},{n}\n" for n in range(2, 400)))
    (tmp_path / "c.csv").write_text("\n".join(",".join(f"{n}{at}" for at in range(600)) for n in ("Item ", "9.", "8.")))
    reader = Reader(user, tmp_path / "a.xlsx", tmp_path / "b.csv", tmp_path / "c.csv")
    grid, table = reader.area.grid, reader.area.grid.table
    reader.open("b.csv")
    assert user.window.viewer.page_box.text() == "1"
    cells = table.model()

    def rows():
        return {
            int(cells.headerData(row, Qt.Orientation.Vertical)): [cells.index(row, at).data() for at in (0, 1)]
            for row in range(cells.rowCount())
        }

    def highlighted():
        every = (cells.index(row, at) for row in range(cells.rowCount()) for at in (0, 1))
        found = [index for index in every if index.data(Qt.ItemDataRole.BackgroundRole) == HIGHLIGHT]
        assert all(table.viewport().rect().contains(table.visualRect(index).center()) for index in found)
        return [index.data() for index in found]

    reader.cite("a.xlsx", "| Pump 350 | 350 |")
    assert grid.tabs.tabText(grid.tabs.currentIndex()) == "R&&D"
    body = {n: [f"Pump {n}", str(n)] for n in range(4, 400) if n != 5}
    assert rows() == {1: ["Costs in thousands of euros", ""], 3: ["Part", "Cost"]} | body
    assert cells.rowCount() == len(body) + 2
    assert highlighted() == ["Pump 350", "350"]
    assert cells.headerData(1, Qt.Orientation.Horizontal) == "Cost"
    user.qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.currentIndex()).center())
    for key in (Key.Key_Right, Key.Key_Down):
        user.qtbot.keyClick(table, key, SHIFT)
    assert reader.copied(table) == "Pump 350\t350\nPump 351\t351"
    user.qtbot.keyClick(table, Key.Key_Return, CTRL)
    assert reader.asked == [("a.xlsx", reader.citation("a.xlsx", "Pump 350").page, "Pump 350\t350\nPump 351\t351")]
    reader.find("pump 77")
    assert "(R&D, row 77)" in reader.viewer.hits.model().index(0).data()
    assert highlighted() == ["Pump 77"]
    reader.find("nothing")
    assert grid.tabs.currentIndex() == 0
    assert highlighted() == ["Nothing yet"]

    reader.cite("b.csv", "| <i>Valve\\|390 | 390 |")
    assert rows() == {1: ["Part", "Cost"]} | {n: [f"<i>Valve|{n}", str(n)] for n in range(2, 400)}
    assert highlighted() == ["<i>Valve|390", "390"]
    reader.cite("c.csv", "8.150")  # its sections end within rows, so a grid would put cells under wrong heads
    assert not grid.isVisible()
    assert marked(reader.area.flow) == ["8.150"]
