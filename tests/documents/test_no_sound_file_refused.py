"""A fault of Preread's costs at most a page's layout, and is never called the file's damage."""

import re

import pytest

from preread.documents.dispatch import parse_file
from preread.documents.flowing import plain
from preread.documents.layout import margins
from preread.documents.layout.margins import LAYOUT_FAILED
from preread.documents.pdf import page
from preread.documents.text import UnreadableFile
from tests.drawn import column, drawn_writer, saved
from tests.pdfs import write_pdf


def prose(side, count):
    return [f"the {side} column goes on with its line number {number}" for number in range(count)]


def test_a_column_may_begin_with_a_ruled_table(tmp_path):
    rows = [("Berth", "Depth", "Fee"), ("North", "4.2", "18"), ("South", "3.1", "12")]
    cells = [(55 + 75 * x, 113 + 18 * y, text) for y, row in enumerate(rows) for x, text in enumerate(row)]
    rules = [(50, 100 + 18 * y, 275, 100 + 18 * y) for y in range(4)]
    rules += [(50 + 75 * x, 100, 50 + 75 * x, 154) for x in range(4)]
    texts = [*cells, *column(50, 170, prose("left", 7)), *column(320, 110, prose("right", 12))]
    text = parse_file(saved(drawn_writer(texts, rules=rules), tmp_path / "a.pdf"))
    assert text.warnings == ()
    assert "| North | 4.2 | 18 |" in text.pages[0].text
    assert "\n".join(prose("right", 12)) in text.pages[0].text


@pytest.mark.parametrize(("module", "step"), [(margins, "add_in_order"), (page, "drawings_of")])
def test_a_page_whose_analysis_fails_keeps_its_words(tmp_path, monkeypatch, module, step):
    sound, calls = getattr(module, step), []

    def failing_once(*given):
        calls.append(given)
        return ""[0] if len(calls) == 2 else sound(*given)

    monkeypatch.setattr(module, step, failing_once)
    text = parse_file(write_pdf(tmp_path / "a.pdf", "One.", "The rent is\n900 euros.", "Three."))
    assert [each.text for each in text.pages] == ["One.", "The rent is\n900 euros.", "Three."]
    assert text.warnings == (f"Page 2: {LAYOUT_FAILED}.",)


def test_a_parsers_own_fault_is_not_called_damage(tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("Sound.")
    monkeypatch.setattr(plain, "_blocks", lambda text: ""[0])
    with pytest.raises(UnreadableFile, match=r"IndexError.*the fault is Preread") as raised:
        parse_file(tmp_path / "a.txt")
    assert "damaged" not in str(raised.value)


@pytest.mark.parametrize("count", [1000, 5000])
@pytest.mark.parametrize("tags", ["<div>", "<b>", "<font size=2><p>", "<ul><li>", "<table><tr><td>", "<div><span><i>"])
def test_tags_that_are_never_closed_cost_no_word(tmp_path, tags, count):
    words = [f"w{number}" for number in range(count)]
    end = "<p hidden>unseen</p><script>if (a < b) unseen()</script><p>a &lt; b</p>"
    end += "<table><tr><th>Year<th>Rent<tr><td>2031<td>900</table>"
    (tmp_path / "a.html").write_text("<html><body>" + "".join(f"{tags}{word} " for word in words) + end)
    text = "\n".join(each.text for each in parse_file(tmp_path / "a.html").pages)
    assert re.findall(r"w\d+", text) == words
    assert "a < b" in text
    assert "unseen" not in text
    assert "| 2031 | 900 |" in text or "<table>" in tags
