import pytest
from PIL import Image
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from preread.documents import formats, images
from preread.documents.cleaning import clean
from preread.documents.dispatch import parse_file
from preread.documents.flowing.sections import SECTION_CHARACTERS
from preread.documents.text import UnreadableFile
from tests.offices import W, whole, zipped
from tests.pdfs import filler, write_pdf

WESTERN = "Zoë’s café – “5 €”… “éé”"
IN_A_SENTENCE = "The tenant shall pay the rent on the first day of each month at Zoë’s café – “5 €”… and keep a receipt"
GUESSED = ("cp1252", "utf-16-be", "utf-16-le")
SAMPLES = {
    "a.txt": (f"{WESTERN}\nline two\n\nend\n", f"{WESTERN}\nline two\n\nend"),
    "a.md": (f"# Menu\n{WESTERN}\n", f"# Menu\n\n{WESTERN}"),
    "a.csv": (
        f'Name;Price\n"{WESTERN}\nhot";1,5\n\nTea;\n',
        f"| Name | Price |\n|---|---|\n| {WESTERN} hot | 1,5 |\n| Tea | |",
    ),
    "a.html": (
        f'<html><meta charset="utf-8"><p>{WESTERN}\n&amp; more</p><pre>a\n b</pre>',
        f"{WESTERN} & more\n\n```\na\n b\n```",
    ),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", SAMPLES)
def test_every_encoding_and_line_ending_gives_the_same_text(tmp_path, name, encoding):
    words = IN_A_SENTENCE if encoding in GUESSED else WESTERN  # a guess needs words
    content, expected = (text.replace(WESTERN, words) for text in SAMPLES[name])
    for ending in ("\n", "\r\n", "\r"):
        (tmp_path / name).write_bytes(content.replace("\n", ending).encode(encoding))
        assert whole(tmp_path / name) == expected
        assert len(parse_file(tmp_path / name).warnings) == (1 if encoding in GUESSED else 0)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Le locataire s’engage à payer le loyer dès la réception des clés. Le dépôt est fixé à 1 200 €."),
        ("cp1252", "Der Mieter zahlt 950 € für die Wohnung in der Hauptstraße. Änderungen müssen „schriftlich“ sein."),
        ("cp1252", "The tenant shall pay the rent on the first day of each month, as § 5 of this lease requires."),
        ("cp1251", "Срок аренды составляет пять лет. Арендатор оплачивает счета за воду и свет каждый месяц."),
        ("cp932", "契約期間は五年間です。借主は毎月の水道料金と電気料金を支払うものとします。"),
    ],
)
def test_a_guessed_encoding_is_named(tmp_path, encoding, text):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert whole(tmp_path / "a.txt") == text
    assert {"cp1251": "kz1048"}.get(encoding, encoding) in parse_file(tmp_path / "a.txt").warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_a_page_without_a_name_is_known_in_any_unicode(tmp_path, encoding):
    (tmp_path / "page").write_bytes("<html><p>Срок аренды составляет пять лет.</p>".encode(encoding))
    assert whole(tmp_path / "page") == "Срок аренды составляет пять лет."


@pytest.mark.parametrize(
    ("text", "encoding"), [(WESTERN, "cp1252"), ("Ana,👩‍💻 dev", "utf-8"), ("\x1b[32mAll is\0well\x1b[0m", "ascii")]
)
def test_a_few_words_that_are_hard_to_tell_are_never_wrong_without_a_warning(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert whole(tmp_path / "a.txt") == clean(text) or "save it as UTF-8" in parse_file(tmp_path / "a.txt").warnings[0]


@pytest.mark.parametrize("content", [b"\x1b[32mAll is well\x1b[0m", b"All is\0well"])
def test_stray_control_codes_cost_no_text(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content)
    assert whole(tmp_path / "a.txt") == "All is well"


def test_sections_follow_headings_stay_short_and_lose_nothing(tmp_path):
    content = f"Intro\n# Lease\n## Rent\n{filler(2000)}\n\n```\n# no heading\n\n```\n## Keys\nTwo."
    (tmp_path / "a.md").write_text(content)
    pages = parse_file(tmp_path / "a.md").pages
    assert [page.label for page in pages] == ["1", *["Rent"] * (len(pages) - 2), "Keys"]
    assert " ".join(page.text for page in pages).split() == content.split()
    assert max(len(page.text) for page in pages) < SECTION_CHARACTERS + 100
    assert pages[-1].with_heading().startswith(f"[Section {len(pages)}]")


def test_a_fence_ends_only_at_one_of_its_own_kind(tmp_path):
    (tmp_path / "a.md").write_text("````\n```\n# Code\n````\n# Rent\n# Keys\nTwo.\n\nPets\n====\n\n    # Code")
    assert [heading.title for heading in parse_file(tmp_path / "a.md").outline] == ["Rent", "Keys", "Pets"]


def test_each_section_of_a_long_table_has_its_header(tmp_path):
    (tmp_path / "a.csv").write_text("Parts list\nid,name\n" + "".join(f"{n},a|b\n" for n in range(900)))
    title, *rest = whole(tmp_path / "a.csv").split("\n\n")
    assert title == "Parts list"
    assert len(rest) > 2
    for part in rest:
        assert part.startswith("| id | name |\n|---|---|\n")
    assert [row for part in rest for row in part.split("\n")[2:]] == [f"| {n} | a\\|b |" for n in range(900)]


def test_html_without_clutter(tmp_path):
    (tmp_path / "page").write_text(
        """<!DOCTYPE html><title>T</title><script>track()</script><header><a href="/">Home</a></header>
        <nav>Menu</nav><div class="cookie-banner">We use cookies</div>
        <div class="has-sidebar"><h1>Lease</h1><p hidden>draft</p><p>Rent is <del>5</del> 10<sup>3</sup><br>monthly.</p>
        <ol start="4"><li>Keys<ul><li>two</li></ul></li><li hidden>Old</li><li class="menu-item">Pets</li></ol>
        <table><tr><th rowspan="2">A</th><td colspan="2">B</td></tr><tr><td></td><td>D</td></tr></table></div>
        <footer><a href="/imprint">Imprint</a></footer>"""
    )
    assert whole(tmp_path / "page").split("\n\n") == [
        "# Lease",
        "Rent is 10^3\nmonthly.",
        "4. Keys\n  - two\n5. Pets",
        "| A | B | |\n|---|---|---|\n| A | | D |",
    ]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>1. a_b * <b>c</b> <a href='u'>[d]</a> <img alt='e'>\\&nbsp; &lt;f&gt;", "1. a_b * c [d] \\ <f>"),
        ("<p>a<br><br>b</p><center>c</center><a><div>d</div><div>e</div></a>", "a\nb\n\nc\n\nd\n\ne"),
        ("<ol type='a'><li>One<li><li value='4'><p>Two<p>More</ol>", "a. One\nd. Two\n  More"),
        ("<pre>a\n\n\n  b</pre>", "```\na\n\n\n  b\n```"),
        ("<s>5</s> <input type='checkbox' checked>Paid <input type='radio'>Due", "[deleted: 5] [x] Paid [ ] Due"),
        ("<math><mfrac><mn>3</mn><mn>8</mn></mfrac></math>", "3/8"),
        (
            "<table><tr><td>5<td>5<td style='visibility: hidden'>6<td><h2>7</table>",
            "| 5 | 5 | | 7 |\n|---|---|---|---|",
        ),
        ("<table><tr><td><h2>Terms</h2><td><table><tr><td>a<td>b</table></table>", "## Terms\n\n| a | b |\n|---|---|"),
        ("<p>a<textarea/><span hidden/>b</p></body></html>c", "ab\n\nc"),
    ],
)
def test_html_keeps_its_meaning_and_gains_no_signs(tmp_path, html, expected):
    (tmp_path / "a.html").write_text(html)
    assert whole(tmp_path / "a.html") == expected


def test_docx_with_numbers_tables_and_tracked_changes(tmp_path):
    def run(text, tag="t"):
        return f'<w:r><w:{tag} xml:space="preserve">{text}</w:{tag}></w:r>'

    def item(level, content):
        return f'<w:p><w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="1"/></w:numPr></w:pPr>{content}</w:p>'

    def level(number, form, text):
        return f'<w:lvl w:ilvl="{number}"><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'

    changed = f"{run('Rent is ')}<w:del>{run('900', 'delText')}</w:del><w:ins>{run('950')}</w:ins>"
    changed += f"<w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r><w:fldSimple>{run(', see 2')}</w:fldSimple>"
    moved = f"<w:moveFrom>{run('Old place')}</w:moveFrom><w:moveTo>{run('New place')}</w:moveTo>"
    rows = "".join(
        "<w:tr>" + "".join(f"<w:tc><w:p>{run(cell)}</w:p></w:tc>" for cell in row) + "</w:tr>"
        for row in ("AB", ["", "D"])
    )
    body = f"{item(0, changed)}{item(1, moved)}<w:tbl>{rows}</w:tbl>{item(1, run('Pets'))}{item(0, run('Keys'))}"
    levels = level(0, "decimal", "%1.") + level(1, "lowerLetter", "%1(%2)")
    lists = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
    lists += '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    parts = {
        "word/document.xml": f"<w:document {W}><w:body>{body}</w:body></w:document>",
        "word/numbering.xml": f"<w:numbering {W}>{lists}</w:numbering>",
        "word/header1.xml": f"<w:hdr {W}><w:p>{run('Draft 3')}</w:p><w:p>{run('Page 1 of 2')}</w:p></w:hdr>",
    }
    assert whole(zipped(tmp_path / "a.docx", parts)).split("\n\n") == [
        "1. Rent is 950, see 2\n1(a) New place",
        "| A | B |\n|---|---|\n| | D |",
        "1(b) Pets",
        "2. Keys",
        "Draft 3",
    ]


def test_pptx(tmp_path):
    deck = Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Results", "Speak slowly."
    data = CategoryChartData()
    data.categories = ["Q1", "Q2"]
    data.add_series("Sales", (3, 4.5))
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 300, 9, 9, data)
    slide.shapes.add_table(1, 2, 0, 200, 9, 9).table.cell(0, 1).text = "Total"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 100, 9, 9).text = "Up again"
    deck.slides.add_slide(deck.slide_layouts[6])
    deck.save(tmp_path / "a.pptx")
    text = parse_file(tmp_path / "a.pptx")
    assert text.pages[0].with_heading().split("\n\n") == [
        "[Slide 1]\n# Results",
        "Up again",
        "| | Total |\n|---|---|",
        "| | Q1 | Q2 |\n|---|---|---|\n| Sales | 3 | 4.5 |",
        "Notes: Speak slowly.",
    ]
    assert text.warnings == ("Slide 2: no text found (blank, or only a picture).",)


def test_epub_follows_its_spine_and_names_what_is_missing_or_locked(tmp_path):
    items = "".join(f'<item id="{name}" href="{name}%201.xhtml"/>' for name in "abc")
    parts = {
        "META-INF/container.xml": '<container><rootfile full-path="book/p.opf"/></container>',
        "book/p.opf": f"<package>{items}" + "".join(f'<itemref idref="{name}"/>' for name in "bac") + "</package>",
        "book/a 1.xhtml": '<?xml version="1.0"?><html><head><title/></head><body><h1>Two</h1>End</body></html>',
        "book/b 1.xhtml": "<html><body><h1>One</h1><p>Début</p></body></html>",
    }
    text = parse_file(zipped(tmp_path / "a.epub", parts))
    assert [(page.label, page.text) for page in text.pages] == [("One", "# One\n\nDébut"), ("Two", "# Two\n\nEnd")]
    assert text.warnings == ("The chapter c 1.xhtml is missing from the file.",)
    parts["META-INF/encryption.xml"] = '<encryption><CipherReference URI="book/a%201.xhtml"/></encryption>'
    with pytest.raises(UnreadableFile, match="DRM"):
        parse_file(zipped(tmp_path / "a.epub", parts))


@pytest.mark.parametrize("name", ["A.PDF", "no extension", "Договор 1.pdf", "合同.pdf", "a.docx", "a.txt"])
def test_content_decides_the_format(tmp_path, name):
    assert whole(write_pdf(tmp_path / name, "A lease")) == "A lease"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", b"<html>404</html>", "not a PDF"),
        ("a.docx", b"PK\x03\x04 cut", "damaged or cut off"),
        ("a.doc", b"\xd0\xcf\x11\xe0", "save it as DOCX"),
        ("a.png", b"\x89PNG\r\n\x1a\nnonsense", "image file cannot be read"),
        ("a.txt", bytes(range(256)), "format is unknown"),
        ("a.txt", bytes(range(128, 256)), "encoding is unknown"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UnreadableFile, match=cause):
        parse_file(tmp_path / name)


def test_limits_refuse_before_any_work(tmp_path, monkeypatch):
    with (tmp_path / "huge.pdf").open("wb") as file:
        file.truncate(formats.MOST_FILE_BYTES + 1)
    monkeypatch.setattr(formats, "MOST_UNPACKED_BYTES", 1 << 20)
    monkeypatch.setattr(formats, "MOST_PAGES", 2)
    monkeypatch.setattr(images, "MOST_PIXELS", 99)
    zipped(tmp_path / "bomb.docx", {"word/document.xml": " " * (2 << 20)})
    write_pdf(tmp_path / "long.pdf", "a", "b", "c")
    Image.new("1", (10, 10)).save(tmp_path / "wide.png")
    causes = {
        "huge.pdf": "limit is 2 GiB",
        "bomb.docx": "unpacks to 2 MiB",
        "long.pdf": "3 pages",
        "wide.png": "10 × 10",
    }
    for name, cause in causes.items():
        with pytest.raises(UnreadableFile, match=cause):
            parse_file(tmp_path / name)
