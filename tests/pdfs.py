"""Write small PDFs for tests."""

import random
import textwrap

from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

WORDS = "the river mill was built in spring and rebuilt after a flood when grain came by barge from farms upstream"


def filler(words, seed=0):
    return " ".join(random.Random(seed).choices(WORDS.split(), k=words))


def pdf_writer(pages):
    writer = PdfWriter()
    entries = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica", "/Encoding": "/WinAnsiEncoding"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in entries.items()})
    for text in pages:
        lines = [line for paragraph in text.split("\n") for line in textwrap.wrap(paragraph, 110)]
        page = writer.add_blank_page(612, max(792, 12 * len(lines) + 100))
        shown = " ".join(f"<{line.encode('cp1252', 'replace').hex()}> Tj T*" for line in lines)
        content = StreamObject()
        content.set_data(f"BT /F 9 Tf 12 TL 40 {page.mediabox.height - 50} Td {shown} ET".encode())
        page.replace_contents(content)
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    return writer


def write_pdf(path, *pages):
    path.parent.mkdir(parents=True, exist_ok=True)
    pdf_writer(pages).write(path)
    return path
