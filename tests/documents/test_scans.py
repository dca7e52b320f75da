import codecs
import os
import socket

import pytest
from PIL import Image, ImageDraw, ImageFont
from pypdf import Transformation

from preread.documents.dispatch import parse_file
from preread.documents.ocr import rapid, tesseract
from tests.drawn import column, drawn_writer, picture_of, saved, scan_writer, scanned_page

LINES = [
    "The boiler was serviced in March 2021.",
    "The next inspection is due after 18 months.",
    "Keys stay with the owner.",
]
RUSSIAN = ["Срок аренды составляет пять лет", "Арендатор оплачивает счета за воду"]


@pytest.fixture(scope="module")
def scan():
    return picture_of(column(30, 35, LINES))


def drawn_with_font(lines):
    try:
        font = ImageFont.truetype("DejaVuSans.ttf", 34)
    except OSError:
        pytest.skip("needs the DejaVu font")
    image = Image.new("RGB", (900, 220), "white")
    ImageDraw.Draw(image).multiline_text((40, 50), "\n".join(lines), "black", font, spacing=20)
    return image


def test_only_the_scanned_page_goes_to_ocr_and_without_network(tmp_path, scan, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection was tried"))
    writer = drawn_writer([(60, 200, "A typed page.")], [])
    writer.insert_page(scanned_page(scan), 1)
    text = parse_file(saved(writer, tmp_path / "a.pdf"))
    assert [(page.text, page.ocr) for page in text.pages] == [
        ("A typed page.", False),
        ("\n".join(LINES), True),
        ("", False),
    ]
    assert text.warnings == ("Page 3: no text found (blank, or only a picture).",)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize("angle", [4, 90, 183, 270])
def test_skewed_and_rotated_scans_keep_their_words_places(tmp_path, scan, angle):
    marked = scan.copy()
    ImageDraw.Draw(marked).rectangle((90, 152, 156, 180), "red")  # "Keys"
    turned, marked = (i.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white") for i in (scan, marked))
    turned.save(tmp_path / "a.png")
    [page] = parse_file(tmp_path / "a.png").pages
    assert page.text.split("\n") == LINES
    [box] = page.places(at := page.text.index("Keys"), at + 4)
    middle = (box[0] + box[2]) / 2 * marked.width, (box[1] + box[3]) / 2 * marked.height
    assert marked.getpixel(middle) == (255, 0, 0)


def test_jpeg_tiff_and_transparent_png(tmp_path, scan):
    upright = Image.Exif()
    upright[0x0112] = 6
    scan.rotate(90, expand=True).save(tmp_path / "photo", "JPEG", exif=upright, quality=95)
    scan.convert("1", dither=0).save(tmp_path / "fax.tif", save_all=True, append_images=[Image.new("1", (99, 99), 1)])
    clear = Image.new("RGBA", scan.size)
    clear.putalpha(scan.convert("L").point(lambda value: 255 - value))
    clear.save(tmp_path / "clear.png")
    for name, blank in (("photo", 0), ("fax.tif", 1), ("clear.png", 0)):
        assert [page.text for page in parse_file(tmp_path / name).pages] == ["\n".join(LINES), *[""] * blank]


def test_a_garbage_layer_is_recognised_from_the_picture_and_code_is_not(tmp_path):
    writer = drawn_writer(column(60, 200, LINES), meaning=lambda c: chr(ord(c) + 128) if c.isalpha() else c)
    [page] = parse_file(saved(writer, tmp_path / "a.pdf")).pages
    assert page.text.split("\n") == LINES
    assert page.ocr is True
    code = ["getValue(myList) setName(theUser) readFile", "parseInput(rawText) writeLog(newEntry) isReady"]
    [page] = parse_file(saved(drawn_writer(column(60, 200, code)), tmp_path / "a.pdf")).pages
    assert page.text.split("\n") == code
    assert page.ocr is False


def test_text_in_a_picture_stands_in_its_place_and_a_broken_picture_costs_nothing(tmp_path, scan):
    writer = drawn_writer(*[[(60, 200, "Before the figure."), (60, 500, "After the figure.")]] * 2)
    writer.pages[0].merge_transformed_page(scanned_page(scan), Transformation().translate(60, 400))
    broken = scanned_page(Image.new("RGB", (3, 3)))
    next(iter(broken["/Resources"]["/XObject"].values())).get_object()._data = codecs.decode("ffd8ff00", "hex")
    writer.pages[1].merge_page(broken)
    first, second = parse_file(saved(writer, tmp_path / "a.pdf")).pages
    assert first.text.split("\n\n") == ["Before the figure.", "\n".join(LINES), "After the figure."]
    assert second.text == "Before the figure.\nAfter the figure."


def test_a_script_that_no_engine_knows_gets_a_warning_and_no_garbage(tmp_path, monkeypatch):
    monkeypatch.setattr(tesseract, "installed_scripts", list)
    text = parse_file(saved(scan_writer(drawn_with_font(RUSSIAN)), tmp_path / "a.pdf"))
    assert text.pages[0].text == ""
    assert "Page 1: some text could not be read" in text.warnings[0]
    assert "install Tesseract" in text.warnings[0]


@pytest.mark.parametrize(
    ("language", "lines", "angle"),
    [("rus", RUSSIAN, 0), ("rus", RUSSIAN, 180), ("ara", ["مدة الإيجار خمس سنوات من تاريخ التوقيع"], 0)],
)
def test_tesseract_recognises_the_other_scripts(tmp_path, language, lines, angle):
    if not any(language in languages for languages in tesseract.installed_scripts()):
        pytest.skip(f"needs Tesseract with {language}")
    drawn_with_font(lines).rotate(angle).save(tmp_path / "a.png")
    text = parse_file(tmp_path / "a.png")
    assert text.pages[0].text.split("\n") == lines
    assert text.warnings == ()


def test_a_picture_without_text_is_no_error(tmp_path):
    assert rapid.find_lines(Image.linear_gradient("L").convert("RGB")) == []
    Image.new("RGB", (1, 1)).save(tmp_path / "a.png")
    assert parse_file(tmp_path / "a.png").warnings == ("Page 1: no text found (blank, or only a picture).",)
