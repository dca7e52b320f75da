import json
import unicodedata

import pypdfium2 as pdfium
from rapidfuzz import fuzz

from preread.documents.dispatch import parse_file
from preread.documents.ocr.tesseract import installed_scripts

TRUTHS = {"book-geotopo-de.pdf": "GeoTopo-book.txt", "scan-brochure-2col.pdf": "linn.txt"}
SLOW_SCANS = ("federal-register-3col.pdf", "scan-four-rotations.pdf")


def without_other_pictures(source, pages, folder):
    """Copy the PDF with pictures on these pages only. OCR takes ten seconds a page, and nothing is sought elsewhere."""
    pdf = pdfium.PdfDocument(source)
    for page in (page for number, page in enumerate(pdf, start=1) if number not in pages):
        for picture in list(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE], max_depth=1)):
            page.remove_obj(picture)
            picture.close()
        page.gen_content()
    pdf.save(folder / source.name)
    pdf.close()
    return folder / source.name


def folded(text):
    """A table's row counts as its cells."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("|", " ").split())


def test_real_documents_give_their_phrases_on_the_right_pages_and_match_their_ground_truth(real_documents, tmp_path):
    missed, ratios, sought = [], [], 0
    for entry in map(json.loads, (real_documents / "MANIFEST.jsonl").read_text("utf-8").splitlines()):
        path = real_documents / entry["file"]
        if path.name in SLOW_SCANS:
            path = without_other_pictures(path, {phrase["page"] for phrase in entry["expect"]}, tmp_path)
        pages = parse_file(path, entry["password"]).pages
        whole = " ".join(page.text for page in pages)
        assert entry["pages"] in (None, len(pages))
        for phrase in entry["expect"]:
            sought += 1
            if folded(phrase["text"]) not in folded(pages[phrase["page"] - 1].text if phrase["page"] else whole):
                missed.append(entry["file"])
        if entry["file"] in TRUTHS:
            truth = (real_documents / "ground-truth" / TRUTHS[entry["file"]]).read_text("utf-8")
            ratios.append(fuzz.ratio(" ".join(whole.split()), " ".join(truth.split())))
    knows_russian = any("rus" in languages for languages in installed_scripts())
    assert sought == 59
    assert missed == ([] if knows_russian else ["russian-garbled-text-layer.pdf"] * 2)
    assert len(ratios) == 2
    assert min(ratios) >= 97
