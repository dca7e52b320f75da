"""An answer that grows looks as it would if it were shown at once, and is not parsed whole for each piece."""

import pytest

from preread.ui.widgets import text_view
from preread.ui.widgets.text_view import TextView

ANSWERS = [
    "First *one*.\nStill the first.\n\nSecond **one**.\n\n# A heading\n\nThird, with <b> and ![a](b).",
    "Steps:\n\n1. Open it.\n2. Close it.\n\n3. Loose.\n\n   Inside.\n\nAfter.\n\n- a\n  - b\n\n> Quoted\n\nEnd.\n",
    "Code:\n\n```python\na = 1\n\nb = [2]\n```\n\nTitle\n=====\n\n---\n\n    indented\n\n    more\n\nEnd.",
    "| a | b |\n|---|---|\n| 1 | 2 |\n\nBetween 🦆.\n\n| c |\n|---|\n| 3 |\n\n## Last\n\nEnd.",
    "- one\n- two\n\nA line.\r\n\r\nAnother.\r\n\r\n5. five\n6. six\n",
]


def blocks(view):
    found, block = [], view.document().begin()
    while block.isValid():
        runs = [
            (run.start, run.length, run.format.fontWeight(), run.format.fontItalic()) for run in block.textFormats()
        ]
        shape, items = block.blockFormat(), block.textList()
        bullet = items and (items.itemText(block), items.format().indent())
        found.append((block.text(), runs, shape.headingLevel(), shape.leftMargin(), bullet))
        block = block.next()
    return found


@pytest.mark.parametrize("step", [1, 7])
@pytest.mark.parametrize("answer", ANSWERS)
def test_at_each_moment_it_looks_as_if_it_were_shown_at_once(qtbot, answer, step):
    growing, whole = TextView("growing"), TextView("whole")
    growing.show_growing("An earlier answer.\n\nIts end.\n")
    for end in range(1, len(answer) + step, step):
        growing.show_growing(answer[:end])
        whole.show_markdown(answer[:end])
        assert blocks(growing) == blocks(whole), answer[:end]


def test_only_the_last_paragraphs_are_parsed_again(qtbot, monkeypatch):
    parsed, inert, view = [], text_view.inert, TextView("growing")
    monkeypatch.setattr(text_view, "inert", lambda text: parsed.append(len(text)) or inert(text))
    paragraph = "The lease ends in March.\n\n"
    for end in range(0, 100 * len(paragraph), 5):
        view.show_growing((100 * paragraph)[:end])
    assert max(parsed) <= 3 * len(paragraph)
    assert view.document().blockCount() == 100
