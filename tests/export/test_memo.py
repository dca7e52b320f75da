"""A memo is read back from its XML, as Word reads it."""

import zipfile
from datetime import date

import docx
import pytest
from lxml import etree

from preread import Preread, PrereadError
from preread.cli.main import main
from preread.export.chat import export_turns
from preread.export.markers import chat_markdown
from preread.library.chats import Finish
from preread.library.evidence import PageRun
from tests.turns import cited, doubted, quote, turn_of

W = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
RENT = quote("The rent is\n900 euros.", 3, label="iii")
TURNS = [
    turn_of(
        "What does the lease cost?",
        cited("The rent is **900 euros** a *month*.", RENT, quote("It is paid monthly.", 4)),
        "\n\n3. ",
        doubted("The deposit is 5 euros.", contradicted_by=(quote("The deposit is 2,700 euros.", 5),)),
        "\n   - ",
        doubted("Parking costs 77 euros.", missing=("77",)),
        "\n4. ",
        cited("Repairs cost 12.", "Repairs | 12", caveat="in thousands"),
        "\n\n| Item | Sum |\n|---|--:|\n| ",
        cited("Keys | 40", "Keys cost 40."),
        " |\n\n",
        cited("```sh\npay --all\n  now\n```", "pay --all now"),
        "\n\n",
        doubted("The rest", is_checked=False),
        finish=Finish.LENGTH,
        warnings=("lease.pdf has changed since it was added.",),
        pages_total=9,
        volumes_total=2,
        read=(PageRun("lease.pdf", 3, 4, "page", "digest"),),
    ),
    turn_of("Who signs?", cited("Tom signs with `pen`.", "Signed: Tom")),
]


class Memo:
    def __init__(self, path):
        self.document = docx.Document(path)
        with zipfile.ZipFile(path) as file:
            self.body, notes = (etree.fromstring(file.read(f"word/{name}.xml")) for name in ("document", "footnotes"))
            self.is_self_contained = all(
                b"External" not in file.read(n) for n in file.namelist() if n.endswith(".rels")
            )
        self.notes = ["".join(note.itertext()).strip() for note in notes.xpath("*[not(@w:type)]", namespaces=W)]
        self.lines = ["".join(map(self._shown, paragraph.iter())) for paragraph in self.find("//w:p")]

    def find(self, path):
        return self.body.xpath(path, namespaces=W)

    def _shown(self, node):
        name = etree.QName(node).localname
        signs = {"t": node.text, "br": "\n", "tab": "\t", "footnoteReference": f"<{next(iter(node.values()), '')}>"}
        return signs.get(name) or ""


def test_a_memo_has_words_formatting_footnotes_and_every_doubt(tmp_path):
    export_turns(tmp_path / "m.docx", "docx", "Costs", TURNS, collection="Flat")
    memo, today = Memo(tmp_path / "m.docx"), date.today()
    assert memo.lines[:4] == [
        "Memo: Costs",
        f"Date:\t{today.day} {today:%B %Y}",
        "Collection:\tFlat",
        "Cited:\tlease.pdf",
    ]
    assert memo.lines[4].endswith("In doubt, and marked in brackets: 3 sentences.")
    assert list(filter(None, memo.lines[5:])) == [
        "What does the lease cost?",
        "The rent is 900 euros a month.<1>,<2>",
        "The deposit is 5 euros. [contradicted]<3>",
        "Parking costs 77 euros. [not in the documents: 77]",
        "Repairs cost 12. [in thousands]<4>",
        *("Item", "Sum", "Keys", "40 [<5>]"),
        "pay --all\n  now",
        "Source of the code:<6>",
        "The rest [not checked]",
        "The answer is unfinished.",
        "lease.pdf has changed since it was added.",
        "Read 2 of 9 pages (lease.pdf, pages 3-4).",
        "Who signs?",
        "Tom signs with pen.<7>",
        "Read 2 of 2 pages.",
    ]
    assert len(memo.notes) == 7
    assert memo.notes[0] == "lease.pdf, page 3 (numbered iii): “The rent is 900 euros.”"
    assert memo.notes[2] == "Contradicted by lease.pdf, page 5: “The deposit is 2,700 euros.”"
    styles = {paragraph.text: paragraph.style.name for paragraph in memo.document.paragraphs}
    assert styles["Who signs?"] == "Heading 1"
    assert styles["pay --all\n  now"] == "Code"
    assert "900 euros" in memo.find("//w:r[w:rPr/w:b]/w:t/text()")
    assert memo.find("//w:r[w:rPr/w:i]/w:t/text()") == ["month"]
    assert len(memo.document.tables[0].rows) == 2
    outer, inner, again = memo.find("//w:numId/@w:val")
    assert outer == again != inner
    start = f"w:abstractNum[@w:abstractNumId={outer}]//w:start/@w:val"
    assert memo.document.part.numbering_part.element.xpath(start) == ["3"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[here](https://a.example) ![x](a.png) <https://a.example> [^1] &#xFDD0;0&#xFDD1; a\\*b", None),
        ('</w:t><w:fldSimple w:instr="DDE"/> { HYPERLINK "a" } <b>&amp;', None),
        ("a\x00b\x13c\x1b\ufdd00\ufdd1\uffff\ud800\u202e", "a\ufffdb\ufffdc\ufffd\ufffd0" + "\ufffd" * 4),
        ("It is void.¹ So it says² of 5 m².", "It is void.^1 So it says^2 of 5 m²."),
    ],
)
def test_no_text_forges_a_footnote_becomes_a_link_or_breaks_the_file(tmp_path, text, shown):
    turn = turn_of(text, cited(text, quote(text, file=text)), "\n\n", doubted(text), warnings=(text,))
    export_turns(tmp_path / "m.docx", None, text * 9, [turn])
    memo, shown = Memo(tmp_path / "m.docx"), shown or text
    assert memo.lines[5:9] == [shown, f"{shown}<1>", f"{shown} [no support found]", shown]
    assert memo.notes == [f"{shown}, page 1: “{shown}”"]
    assert memo.find("//w:hyperlink | //w:fldSimple | //w:fldChar | //w:drawing") == []
    assert memo.is_self_contained


@pytest.mark.parametrize("before", ["| a |\n|---|\n| b | ", "> " * 30, "```\n", "`a ", "-\n- - ", "``` no language "])
def test_no_markdown_swallows_a_doubt(tmp_path, before):
    export_turns(tmp_path / "m.docx", "docx", "Flat", [turn_of("Why?", before, doubted("It is void."), " z`")])
    assert any("It is void. [no support found]" in line for line in Memo(tmp_path / "m.docx").lines)


def test_each_format_is_written_by_the_window_the_command_and_a_script(desk_with_chat, tmp_path, qapp, capsys):
    data = desk_with_chat.library.folder
    export_turns(tmp_path / "a.txt", "md", "Flat", TURNS)
    assert (tmp_path / "a.txt").read_text("utf-8") == chat_markdown("Flat", TURNS)
    export_turns(tmp_path / "a.pdf", "pdf", "Flat", TURNS)
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert main(["export", "c", "--data-dir", str(data), "-o", str(tmp_path / "b.DOCX")]) == 0
    assert Memo(tmp_path / "b.DOCX").lines[2] == "Collection:\tc"
    with Preread(data) as app:
        app.export("c", tmp_path / "c", format="docx")
        with pytest.raises(PrereadError, match="a file for the DOCX"):
            app.export("c", format="docx")
    assert len(Memo(tmp_path / "c").notes) == 7
    with pytest.raises(PrereadError, match="Preread's own files"):
        export_turns(data / "documents" / "m.docx", "docx", "Flat", TURNS)


@pytest.fixture
def desk_with_chat(open_desk):
    desk = open_desk()
    desk.library.chats.create(desk.collection.id, TURNS)
    return desk


def test_a_star_between_figures_is_no_emphasis(tmp_path):
    turns = [turn_of("How much?", cited("It is 2*3*4 euros."))]
    export_turns(tmp_path / "a.docx", None, "Memo", turns)
    assert any("2*3*4" in paragraph.text for paragraph in docx.Document(tmp_path / "a.docx").paragraphs)
    assert "2\\*3\\*4" in chat_markdown("Memo", turns)
