import openpyxl
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog

from preread.ui.state import table_values
from tests.turns import cell_of, cited, doubted

RENT = "What is the rent?"
SAID = {
    "a": [doubted("Who knows.")],
    "b": [cited("The rent is $1,200.")],
    "c": [cited("The rent is $7."), " ", doubted("It is void.")],
    "d": [cited("The rent is $900.")],
    "e": [cited("The rent is $1 or $2.")],
    "f": None,
    "g": [cited("The rent is $3.")],
}


def test_a_column_is_typed_sorted_totalled_kept_and_exported(user, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(table_values, "_SLICE_S", -1)  # each value then has a turn of its own, as in a large table
    for name in SAID:
        (tmp_path / f"{name}.txt").write_text(f"This is {name}." + " Sums are in millions." * (name == "g"))
    window = user.start(tiny(), [tmp_path / f"{name}.txt" for name in SAID])
    user.settle()
    library, table, page = window.state._facade.library, window.table, window.chat.table
    for document in window.workspace.documents:
        if parts := SAID[document.name[0]]:
            library.cells.save(cell_of(RENT, *parts, document=document, fingerprint=window.model.fingerprint))
    table.show(True)
    page.field.setPlainText(RENT)
    view, cells, answers = page.view, page.view.model(), dict(table.cells)

    def choose(key):
        assert view.menu.isVisible()
        user.qtbot.keyClick(view.menu, key)
        user.settle()

    def names():
        return "".join(cells.index(row, 0).data()[0] for row in range(len(SAID)))

    assert view.totals.isHidden()
    view.setCurrentIndex(cells.index(3, 1))
    user.qtbot.keyClick(view, Qt.Key.Key_Down, Qt.KeyboardModifier.AltModifier)
    choose("n")
    user.wait(view.totals.isVisible)
    assert page.field.toPlainText() == f"{RENT} [number]"
    assert table.cells == answers
    assert view.totals.model().index(0, 1).data() == "$2,100\nLeaves out 5 of 7 cells"

    heads = view.horizontalHeader()
    point = QPoint(heads.sectionViewportPosition(1) + 30, 8)
    user.qtbot.mouseClick(heads.viewport(), Qt.MouseButton.LeftButton, pos=point)
    choose("a")
    user.wait(lambda: names() == "dbcegaf")
    assert view.currentIndex().data() == "$900"
    assert page.note.toPlainText().startswith("The rent is $900. [page 1]")
    page.column_button.click()
    choose("d")
    user.wait(lambda: names() == "bdcegaf")
    signs = [cells.index(row, 1).data(Qt.ItemDataRole.DecorationRole) for row in range(4)]
    assert signs[:2] == [None, None]
    assert signs[2].cacheKey() != signs[3].cacheKey()
    view.setCurrentIndex(cells.index(3, 1))
    assert page.note.toPlainText().startswith("No value, because the answer gives several figures.")

    page.exports.actions()[0].trigger()
    dialog = window.findChild(QFileDialog)
    dialog.hide()
    dialog.selectFile(str(tmp_path / "t.xlsx"))
    dialog.accept()
    assert not page.export_button.isEnabled()
    user.settle()
    rows = list(openpyxl.load_workbook(tmp_path / "t.xlsx")["Answers"].values)
    assert rows[1:3] == [("b.txt", 1200), ("d.txt", 900)]
    assert ("Total", 2100) in rows
    assert page.export_button.isEnabled()

    table.save_list("Mine")
    assert table.saved_lists == {"Mine": f"{RENT} [number]"}
    table.show(False)
    table.show(True)
    assert page.field.toPlainText() == f"{RENT} [number]"
    user.wait(lambda: cells.index(1, 1).data() == "$1,200")
    assert user.problems() == []
    table.export(tmp_path / "absent" / "t.csv")
    user.settle()
    assert "The table was not exported: No such file" in user.problems()[0]
