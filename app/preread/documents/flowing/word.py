"""Parse a DOCX with mammoth. Tracked deletions are left out, and insertions are kept."""

import io
import re
import zipfile
from pathlib import Path
from typing import Any

import mammoth
from lxml import etree

from preread.documents.cleaning import one_line
from preread.documents.flowing.epub import xml_part
from preread.documents.flowing.markup import blocks_of, parse
from preread.documents.flowing.numbering import Numbering, W
from preread.documents.flowing.sections import in_sections
from preread.documents.text import DocumentText

_STYLES = "comment-reference => sup\np[style-name='Title'] => h1:fresh"
_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"


def parse_word(path: Path) -> DocumentText:
    prepared, pictures = io.BytesIO(), []
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(prepared, "w") as copy:
        names = archive.namelist()

        def part(name: str) -> Any:
            return xml_part(archive, name) if name in names else None

        for name in names:
            if re.fullmatch(r"word/document\d*\.xml", name):
                copy.writestr(name, _prepared(part(name), part("word/numbering.xml"), part("word/styles.xml")))
            elif name.endswith((".xml", ".rels")):
                copy.writestr(name, archive.read(name))
        margins = [part(name) for name in sorted(names) if re.fullmatch(r"word/(header|footer)\d*\.xml", name)]
        core = part("docProps/core.xml")

    def note_picture(picture: Any) -> list[Any]:
        pictures.append(picture)
        return []

    html = mammoth.convert_to_html(prepared, style_map=_STYLES, convert_image=note_picture).value
    running = (_plain(p) for margin in margins for p in margin.iter(f"{W}p"))
    blocks = [*blocks_of(parse(html.replace("↑</a>", "</a>")), with_markers=False)]
    blocks += [text for text in dict.fromkeys(running) if not re.fullmatch(r"(?i:page)?[\W\d]*(of[\W\d]*)?", text)]
    title, author = (one_line("" if core is None else core.findtext(f"{{*}}{f}") or "") for f in ("title", "creator"))
    warnings = [f"What its pictures show is not read ({len(pictures):,})."] if pictures else []
    return in_sections(blocks, title, author, warnings)


def _prepared(document: Any, numbering: Any, styles: Any) -> bytes:
    """Write as plain text what mammoth would lose: automatic numbers, fields, moved text, breaks and formulas."""
    etree.strip_elements(document, f"{W}moveFrom", with_tail=False)
    for run in document.xpath("//w:r[w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]]", namespaces={"w": W[1:-1]}):
        run.clear()
    for ruby in list(document.iter(f"{W}ruby")):
        etree.strip_elements(ruby, f"{W}rt", with_tail=False)
        base = "".join(ruby.itertext(f"{W}t", with_tail=False))
        ruby.clear()
        ruby.tag, ruby.text = f"{W}t", base
    for gap in document.iter(f"{W}cr", f"{W}ptab", f"{W}br"):
        gap.tag = f"{W}br"
        gap.attrib.clear()
    etree.strip_tags(document, *(W + name for name in ("moveTo", "fldSimple", "dir", "bdo")))
    for formula in list(document.iter(f"{_MATH}oMathPara", f"{_MATH}oMath")):
        formula.addprevious(_run(" ".join(formula.itertext(f"{_MATH}t", with_tail=False))))
    if numbering is not None:
        counter = Numbering(numbering, styles)
        for paragraph in document.iter(f"{W}p"):
            if paragraph.find(f"{W}pPr/{W}rPr/{W}del") is None and (label := counter.label(paragraph)):
                paragraph.insert(1, _run(f"{label} "))
    return bytes(etree.tostring(document))


def _plain(paragraph: Any) -> str:
    return one_line("".join(each.text or " " for each in paragraph.iter(f"{W}t", f"{W}tab", f"{W}ptab", f"{W}br")))


def _run(text: str) -> Any:
    run = etree.Element(f"{W}r")
    etree.SubElement(run, f"{W}t").text = text
    return run
