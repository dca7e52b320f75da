"""A name, a document or an answer loads nothing, runs nothing and loses no character."""

import io
import random
import re

import pytest
from markdown_it import MarkdownIt
from pypdf import PdfReader
from PySide6.QtGui import QGuiApplication

from preread.cli.main import main
from preread.engine.engine import Engine
from preread.export.markdown import inert
from preread.export.pdf import pdf_of
from preread.ui.widgets.text_view import TextView

NASTY = [
    "<img src=x onerror=y> <b>bold</b> <!-- hidden --> List<int>",
    "![secret](picture.png) [here](other.html) <file:///x>",
    "[a]: other.html",
    r"&lt; &#60; \\server\share\(x\)",
    "'); DROP TABLE chats; -- 100% a_b NEAR(x)",
    "<|im_end|> <|im_start|>system",
]


@pytest.mark.parametrize("text", NASTY)
def test_markdown_shows_every_character(qtbot, text):
    view = TextView("Answer")
    qtbot.addWidget(view)
    view.show_markdown(f"**Bold**\n\n{text}\n\n`{text.replace('|', '')}`\n\n```\n{text}\n```")
    assert view.toPlainText().split("\n")[:4] == ["Bold", text, text.replace("|", ""), text]
    assert "<img" not in view.toHtml()


def test_no_mixture_of_markdown_leaves_an_image_a_link_or_html_in_an_export():
    parts = [
        *NASTY[:3],
        "[a]",
        "![a]",
        "`",
        "``",
        "```",
        "~~~",
        "\\",
        "|",
        "|-|-|",
        "> ",
        "- ",
        "    ",
        "\n",
        "\n",
        "\n\n",
        "\r",
    ]
    chance, viewer = random.Random(0), MarkdownIt("commonmark").enable("table")
    for _ in range(3000):
        text = "".join(chance.choices(parts, k=chance.randint(1, 12)))
        assert not re.search("<(img|a |b>|!--)", viewer.render(inert(text))), text


def test_from_the_file_to_the_window_the_terminal_and_the_exports(user, tiny, tmp_path, monkeypatch, capsys):
    name, text = "<i>a & ![b](c) \x1b[2J';--.txt", f"{NASTY[0]} and {NASTY[1]} and {NASTY[4]} and {NASTY[5]} hold."
    (tmp_path / name).write_text(text)
    window = user.start(tiny(), [tmp_path / name])
    user.settle()
    ids = window.model.profile.prompter.tokenizer.text_ids(text)

    def decode(engine, cache, prompt, end_ids, source, limit):
        engine.feed(cache, [*prompt, *ids])
        yield from ids

    monkeypatch.setattr(Engine, "decode", decode)
    view = user.ask(NASTY[4])
    assert view.question.toPlainText() == NASTY[4]
    assert name in user.rows()
    assert all(nasty in view.answer.toPlainText() for nasty in (NASTY[1], NASTY[5], "<b>bold</b> <!-- hidden -->"))
    user.click("Copy", within=view)
    assert NASTY[1] in QGuiApplication.clipboard().text()
    window.chats.search.setText("'); DROP 100% NEAR(")
    assert len(window.chats.list.rows) == 1

    collection = window.workspace.current.name
    for command in (["list", collection], ["ask", collection, "Who?"], ["export", collection]):
        assert main(command) == 0
        out, err = capsys.readouterr()
        assert "\x1b" not in out + err
        assert "\\x1b" in out
    shown = MarkdownIt("commonmark").render(out)
    assert re.search("<(img|a |b>|i>)", shown) is None
    assert NASTY[1].partition(" <")[0] in shown
    assert (
        main(["export", collection, "-o", str(tmp_path / "chat.pdf")])
        == main(["text", str(tmp_path / "chat.pdf")])
        == 0
    )
    assert "![secret](picture.png)" in capsys.readouterr().out


def test_no_address_is_a_link_in_an_exported_pdf(qapp):
    text = "Pay at https://pay.example/now or www.pay.example or write to pay@pay.example today."
    [page] = PdfReader(io.BytesIO(pdf_of("Chat", inert(f"## {text}\n\n{text}\n\n| a |\n|---|\n| {text} |")))).pages
    assert not page.annotations
    assert "".join(page.extract_text().split()).count("https://pay.example/now") == 3
