"""Each word, rule and picture of these PDFs is placed, in points from the top left."""

import io
from contextlib import closing

import pypdfium2
from pypdf import PdfReader, PdfWriter
from pypdf._codecs.core_font_metrics import CORE_FONT_METRICS
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, NumberObject, StreamObject

from tests.pdfs import pdf_writer

WIDTH, HEIGHT = 612, 792


def _stream(text):
    stream = StreamObject()
    stream.set_data(text.encode())
    return stream


def drawn_writer(*pages, rules=(), meaning=None):
    """Draw pages, each a list of (x, y, text), or of a page's own operators as text, in order.

    `meaning` changes what the text layer says of a letter.
    """
    writer = pdf_writer([""] * len(pages))
    foreign = sorted({c for page in pages for *_, text in page for c in text if not c.isascii()})
    codes = {c: code for code, c in enumerate(foreign, start=161)} | {chr(code): code for code in range(32, 127)}
    pairs = "\n".join(f"<{code:02x}> <{ord((meaning or str)(c)):04x}>" for c, code in codes.items())
    cmap = "begincmap 1 begincodespacerange <00> <ff> endcodespacerange "
    cmap += f"{len(codes)} beginbfchar\n{pairs}\nendbfchar endcmap"
    for page, texts in zip(writer.pages, pages, strict=True):
        font = page["/Resources"]["/Font"]["/F"]
        font[NameObject("/ToUnicode")] = writer._add_object(_stream(cmap))
        if foreign:  # each as wide as an ideograph
            font[NameObject("/FirstChar")], font[NameObject("/LastChar")] = NumberObject(32), NumberObject(255)
            widths = [300] + [550] * 128 + [1000] * 95
            font[NameObject("/Widths")] = ArrayObject(map(NumberObject, widths))
        shown = (each if isinstance(each, str) else typed(*each, codes=codes) for each in texts)
        lines = (f"{a} {HEIGHT - b} m {c} {HEIGHT - d} l S" for a, b, c, d in rules)
        page.replace_contents(_stream("\n".join([*shown, *lines])))
    return writer


def typed(x, y, text, size=10, codes=None):
    return f"BT /F {size} Tf {x} {HEIGHT - y} Td <{bytes(codes[c] if codes else ord(c) for c in text).hex()}> Tj ET"


def filled(x, y, width, height, colour="0 0 0"):
    return f"q {colour} rg {x} {HEIGHT - y - height} {width} {height} re f Q"


def stroked(*corners):
    return " ".join(f"{x} {HEIGHT - y} {'l' if at else 'm'}" for at, (x, y) in enumerate(corners)) + " S"


def width_of(text):
    return sum(CORE_FONT_METRICS["Helvetica"].character_widths[each] for each in text) / 100


def flush(right, y, text):
    """Place the text so that it ends at `right`."""
    return right - width_of(text), y, text


def saved(writer, path):
    writer.write(path)
    return path


def column(x, y, lines):
    return [(x, y + 12 * number, line) for number, line in enumerate(lines)]


def picture_of(texts, size=(300, 110), scale=3):
    """Render the top left of a page with these texts."""
    drawn_writer(texts).write(content := io.BytesIO())
    with closing(pypdfium2.PdfDocument(content.getvalue())) as pdf:
        return pdf[0].render(scale, crop=(0, HEIGHT - size[1], WIDTH - size[0], 0)).to_pil().convert("RGB")


def scanned_page(image, dpi=216):
    image.save(content := io.BytesIO(), "PDF", resolution=dpi, quality=95)
    return PdfReader(content).pages[0]


def scan_writer(*images):
    writer = PdfWriter()
    for image in images:
        writer.add_page(scanned_page(image))
    return writer


def entries(**given):
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in given.items()})
