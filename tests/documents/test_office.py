"""Word, PowerPoint, ODT, RTF and HTML are read as they are shown."""

import random
from html import escape

import pytest
from lxml import etree
from pptx import Presentation
from pptx.dml.color import RGBColor

from preread.documents.dispatch import parse_file
from preread.documents.text import HIDDEN, UnreadableFile
from tests.offices import M, W, whole, word_run, write_docx, write_open

LOOKS = {  # in Word, OpenDocument, RTF, CSS and on a slide
    "plain": ("", "", "", "", {}),
    "struck": (
        "<w:dstrike/>",
        'style:text-line-through-style="solid"',
        r"\strike",
        "text-decoration: line-through",
        {"strike": "sngStrike"},
    ),
    "hidden": ("<w:vanish/>", 'text:display="none"', r"\v", "display:none", {"sz": "100"}),
    "white": ('<w:color w:val="FFFFFF"/>', 'fo:color="#ffffff"', r"\cf1", "color: #FFF", {}),
    "raised": (
        '<w:vertAlign w:val="superscript"/>',
        'style:text-position="super 58%"',
        r"\super",
        "vertical-align: super",
        {"baseline": "30000"},
    ),
    "symbol": ('<w:rFonts w:ascii="Symbol"/>', 'fo:font-family="Symbol"', r"\f1", "font-family: Symbol", {}),
}
FORMATS = ["docx", "odt", "rtf", "html", "pptx"]
RTF = r"{\rtf1\ansi{\fonttbl{\f0 Arial;}{\f1\fcharset2 Symbol;}}{\colortbl;\red255\green255\blue255;}"
FRACTION = (
    "<m:oMath {}><m:f><m:num><m:r><m:t>a+3</m:t></m:r></m:num><m:den><m:r><m:t>8</m:t></m:r></m:den></m:f></m:oMath>"
)


def write(path, runs):
    """Write one paragraph of runs, each a text and the name of its look."""
    column = FORMATS.index(path.suffix[1:])
    looks = {name: each[column] for name, each in LOOKS.items()}
    if path.suffix == ".docx":
        write_docx(path, "<w:p>" + "".join(word_run(text, looks[look]) for text, look in runs) + "</w:p>")
    elif path.suffix == ".odt":
        styles = (
            f'<style:style style:name="{n}" style:family="text"><style:text-properties {s}/></style:style>'
            for n, s in looks.items()
        )
        spans = "".join(f'<text:span text:style-name="{look}">{escape(text)}</text:span>' for text, look in runs)
        write_open(path, "text", f"<text:p>{spans}</text:p>", "".join(styles))
    elif path.suffix == ".rtf":
        spelt = (
            ("".join(c if c.isalnum() and c.isascii() else rf"\u{ord(c)}?" for c in text), look) for text, look in runs
        )
        path.write_text(RTF + "".join(rf"{{\plain{looks[look]} {text}}}" for text, look in spelt) + r"\par}")
    elif path.suffix == ".html":
        sheet = "".join(f".{name} {{ {style} }}" for name, style in looks.items())
        spans = "".join(f'<span class="{look}">{escape(text)}</span>' for text, look in runs)
        path.write_text(f"<html><style>{sheet}</style><p>{spans}</p>", "utf-8-sig")
    else:
        deck = Presentation()
        paragraph = (
            deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(9, 9, 99, 99).text_frame.paragraphs[0]
        )
        for text, look in runs:
            run = paragraph.add_run()
            run.text, run.font.name = text, "Symbol" if look == "symbol" else "Arial"
            run.font.color.rgb = RGBColor(*[255 * (look == "white")] * 3)
            run.font._element.attrib.update(looks[look])
        deck.save(path)
    return path


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("suffix", FORMATS)
def test_random_runs_read_as_they_look(tmp_path, suffix, seed):
    chance, runs, expected = random.Random(seed), [], []
    for look in chance.choices(list(LOOKS), k=8):
        word = chance.choice(["Zoë", "Срок", "a*b_c", "<b>", "{x}", "C:\\n", "&amp;", "5%"])
        text = {"raised": str(chance.randint(1, 99)), "symbol": "m"}.get(look, f"w{chance.randint(0, 999)}")
        runs += [(f"{word} 10", "plain"), (text, look), ("g ", "plain")]
        shown = {"plain": text, "struck": f"[deleted: {text}]", "raised": f"^{text}", "symbol": "μ"}.get(look, "")
        expected.append(f"{word} 10{shown}g")
    text = parse_file(write(tmp_path / f"a.{suffix}", runs))
    assert text.pages[0].text == " ".join(expected)
    assert [HIDDEN in each for each in text.warnings] == [True] * any(look in ("hidden", "white") for _, look in runs)


def test_white_words_on_a_dark_ground_are_read(tmp_path):
    white = word_run("Head", LOOKS["white"][0])
    cell = f'<w:tc><w:tcPr><w:shd w:val="clear" w:fill="002060"/></w:tcPr><w:p>{white}</w:p></w:tc>'
    assert whole(write_docx(tmp_path / "a.docx", f"<w:tbl><w:tr>{cell}</w:tr></w:tbl>")) == "Head"
    (tmp_path / "a.html").write_text('<div style="background: navy"><b style="color: white">Head</b></div>')
    assert whole(tmp_path / "a.html") == "Head"


def test_words_notes_comments_formulas_charts_and_inserted_files(tmp_path):
    note = f'<w:footnotes {W}><w:footnote w:id="7"><w:p>{word_run("Half price.")}</w:p></w:footnote></w:footnotes>'
    comment = (
        f'<w:comments {W}><w:comment w:id="1" w:author="Ann"><w:p>{word_run("Why?")}</w:p></w:comment></w:comments>'
    )
    series = '<ser><tx><v>Tonnes</v></tx><cat><pt idx="0"><v>Apples</v></pt></cat><val><formatCode>0%</formatCode>'
    chart = f'<space><plotArea><barChart>{series}<pt idx="0"><v>0.47</v></pt></val></ser></barChart></plotArea></space>'
    body = f'<w:p>{word_run("A dinghy.")}<w:r><w:footnoteReference w:id="7"/></w:r></w:p>'
    body += f'<w:p>{FRACTION.format("")}<w:r><w:commentReference w:id="1"/></w:r></w:p>'
    body += '<w:p><w:r><w:drawing><chart r:id="chart"/></w:drawing></w:r></w:p><w:altChunk r:id="aFChunk"/>'
    body += "<w:p><w:r><w:object/></w:r></w:p>"
    parts = {"footnotes": ("footnotes.xml", note), "comments": ("comments.xml", comment), "chart": ("chart.xml", chart)}
    text = parse_file(write_docx(tmp_path / "a.docx", body, **parts, aFChunk=("in.htm", "<html><p>Inserted.")))
    assert text.pages[0].text.split("\n\n") == [
        *["A dinghy.[1]", "[1] Half price.", "(a+3)/8 [Comment by Ann: Why?]"],
        *["| | Apples |\n|---|---|\n| Tonnes | 47% |", "Inserted."],
    ]
    assert text.warnings == ("Section 1: an embedded object, drawing or chart was not read.",)


def test_a_slides_unshown_shapes_are_left_out_and_its_equation_is_read(tmp_path):
    deck = Presentation()
    slide, skipped = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2))
    boxes = [slide.shapes.add_textbox(x, 1000 * n, 900, 900) for n, x in enumerate([0, 0, -5000, 0, 0])]
    for box, text in zip(boxes, ["Shown", "Hidden", "Aside", "Covered", "Share "], strict=True):
        box.text = text
    boxes[1].element.find("*/{*}cNvPr").set("hidden", "1")
    slide.shapes.add_shape(1, 0, 2950, 1000, 1000).fill.solid()
    formula = f'<m xmlns="http://schemas.microsoft.com/office/drawing/2010/main">{FRACTION.format(M)}</m>'
    boxes[4].element.find(".//{*}p").append(etree.fromstring(formula))
    choice = '<AlternateContent xmlns="http://schemas.openxmlformats.org/markup-compatibility/2006">'
    choice += "<Choice/></AlternateContent>"
    boxes[4].element.addprevious(holder := etree.fromstring(choice))
    holder[0].append(boxes[4].element)
    skipped.shapes.add_textbox(0, 0, 9, 9).text = "Old"
    skipped.element.set("show", "0")
    deck.save(tmp_path / "a.pptx")
    text = parse_file(tmp_path / "a.pptx")
    assert [page.text for page in text.pages] == ["Shown\n\nShare (a+3)/8", ""]
    assert text.warnings == (f"Slides 1-2: {HIDDEN}.",)


def test_rtf_changes_tables_notes_and_margins(tmp_path):
    body = r"{\header Draft 3\par}Rent {\deleted 900}950 \'80{\footnote Net.}\par"
    body += r"\trowd\cellx1\cellx2 A\cell B\cell\row\trowd\cellx1\cellx2\cell 5\cell\row}"
    (tmp_path / "a.doc").write_text(RTF + body)
    text = parse_file(tmp_path / "a.doc")
    assert text.pages[0].text.split("\n\n")[0] == "Rent 950 €[1]"
    assert text.pages[0].text.split("\n\n")[-2:] == ["| A | B |\n|---|---|\n| | 5 |", "Draft 3"]
    assert "tracked deletions" in text.warnings[0]
    (tmp_path / "a.rtf").write_text(RTF + body[:-9])
    with pytest.raises(UnreadableFile, match="cut off"):
        parse_file(tmp_path / "a.rtf")


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<input value=Keller><input type=hidden value=x><select><option>A<option selected>B</select>", "[Keller] [B]"),
        ("<table><tr><td>a<td>b<tr><td><img src=c><td><tr><td>d<td>e</table>", "| a | b |\n|---|---|\n| d | e |"),
        ("<math><mn>2</mn><mfrac><mn>1</mn><mn>2</mn></mfrac><msup><mi>x</mi><mn>2</mn></msup></math>", "2 1/2 x^2"),
        ("<main><p>Total 950</main><footer>Pay by 1 June</footer>", "Total 950\n\nPay by 1 June"),
        ("<table><tr><td>Duty<td><ol><li>Sweep<li>Clear</ol></table>", "| Duty | 1. Sweep 2. Clear |\n|---|---|"),
        (
            "<table><tr><td>Van<td><td>65<tr><td>Lorry<table><tr><td>Short<td>7<tr><td>Long<td>12</table><td>1<td>2</table>",
            "| Van | | 65 |\n|---|---|---|\n| Lorry Short, 7; Long, 12 | 1 | 2 |",
        ),
        (
            "<table><tr><td><td colspan=7>Year<tr><td><td colspan=3>2031<td><td colspan=3>2030"
            "<tr><td>Sales<td>$<td>12<td><td><td>$<td>(7<td>)"
            "<tr><td>Fees<td colspan=2><td><td><td colspan=2>3<td></table>",
            "| | Year 2031 | Year 2030 |\n|---|---|---|\n| Sales | $12 | $(7) |\n| Fees | | 3 |",
        ),
    ],
)
def test_html_forms_footers_and_tables(tmp_path, html, expected):
    (tmp_path / "a.html").write_text(html)
    assert whole(tmp_path / "a.html") == expected


def test_markdowns_strike_is_a_deletion_outside_code(tmp_path):
    (tmp_path / "a.md").write_text("Pay ~~640~~715, see `~~x~~`.\n\n```\n~~y~~\n```")
    assert whole(tmp_path / "a.md") == "Pay [deleted: 640]715, see `~~x~~`.\n\n```\n~~y~~\n```"


def test_each_section_of_a_long_table_has_its_scale(tmp_path):
    (tmp_path / "a.md").write_text("Costs, in millions:\n\n| Site | 2031 |\n|---|---|\n" + "| Plant | 100 |\n" * 600)
    pages = parse_file(tmp_path / "a.md").pages
    assert len(pages) > 2
    assert all("(Costs, in millions)\n\n| Site | 2031 |" in page.text for page in pages[1:])
