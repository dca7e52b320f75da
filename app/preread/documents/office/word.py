"""Parse a DOCX with mammoth, which is given what it would lose as plain text."""

import io
import re
import uuid
import zipfile
from collections.abc import Iterator
from typing import Any

import mammoth
from lxml import etree
from turbohtml import Document, Element, Text

from preread.documents.cleaning import one_line
from preread.documents.flowing.formulas import linear
from preread.documents.flowing.looks import OBJECT_MARK, PICTURE_MARK, TRACKED_MARK, as_comment, without_marks
from preread.documents.flowing.markup import blocks_of, parse
from preread.documents.flowing.numbering import Numbering, W
from preread.documents.flowing.packages import Package, attribute, package_of
from preread.documents.flowing.sections import in_sections, running_lines
from preread.documents.office.charts import chart_blocks, diagram_blocks
from preread.documents.office.word_runs import Styles, apply_looks, new_run
from preread.documents.source import ParseInner, Source
from preread.documents.text import DocumentText, UnreadableFile

_STYLES = "p[style-name='Title'] => h1:fresh"
_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


def parse_word(source: Source, parse_inner: ParseInner) -> DocumentText:
    prepared = io.BytesIO()
    with package_of(source) as package, zipfile.ZipFile(prepared, "w") as copy:
        parts, running = _Parts(package, parse_inner), list[str]()
        for name in sorted(package.names):
            if re.fullmatch(r"word/(document\d*|footnotes|endnotes)\.xml", name):
                copy.writestr(name, etree.tostring(parts.prepared(name)))
            elif re.fullmatch(r"word/(header|footer)\d*\.xml", name):
                running += [without_marks(_plain(each))[0] for each in parts.prepared(name).iter(f"{W}p")]
            elif name.endswith((".xml", ".rels")):
                copy.writestr(name, package.archive.read(name))
        title, author = package.title_and_author()
    page = parse(mammoth.convert_to_html(prepared, style_map=_STYLES, convert_image=lambda _: []).value)
    _place_notes(page)
    blocks = [*blocks_of(page, with_markers=False), *running_lines(running)]
    return in_sections((each for block in blocks for each in parts.expanded(block)), title, author, parts.warnings)


class _Parts:
    """This prepares the parts that have text. A chart or an inserted file waits behind a token until the end."""

    def __init__(self, package: Package, parse_inner: ParseInner) -> None:
        self._package, self._parse_inner = package, parse_inner
        self._numbering, self._styles = package.xml("word/numbering.xml"), package.xml("word/styles.xml")
        self._token, self._inserts = uuid.uuid4().hex, list[list[str]]()
        comments = package.xml("word/comments.xml")
        self._comments = {
            attribute(each, "id"): as_comment(attribute(each, "author"), " ".join(map(_plain, each.iter(f"{W}p"))))
            for each in (() if comments is None else comments.iter(f"{W}comment"))
        }
        self.warnings: list[str] = []

    def expanded(self, block: str) -> Iterator[str]:
        """Give the block, and behind it what it stands for or holds."""
        pattern = rf" ?{self._token}(\d+)\."
        yield re.sub(pattern, "", block)
        for number in re.findall(pattern, block):
            yield from self._inserts[int(number)]

    def prepared(self, name: str) -> Any:
        part = self._package.xml(name)
        for choice in list(part.iter("{*}AlternateContent")):  # mammoth reads the fallback, which lacks new charts
            if choice.find("{*}Fallback//{*}txbxContent") is not None:
                etree.strip_elements(choice, "{*}Choice")
            else:
                etree.strip_elements(choice, "{*}Fallback")
                for each in choice.iterchildren("{*}Choice"):
                    each.tag = each.tag.replace("Choice", "Fallback")
        _accept_changes(part)
        _flatten(part)
        apply_looks(part, Styles(self._styles))
        self._insert_objects(part, name)
        for reference in list(part.iter(f"{W}commentReference")):
            reference.getparent().addnext(new_run(self._comments.get(attribute(reference, "id"), "")))
        if self._numbering is not None:
            counter = Numbering(self._numbering, self._styles)
            for paragraph in part.iter(f"{W}p"):
                if paragraph.find(f"{W}pPr/{W}rPr/{W}del") is None and (label := counter.label(paragraph)):
                    paragraph.insert(1, new_run(f"{label} "))
        return part

    def _insert_objects(self, part: Any, name: str) -> None:
        relations = {key: relation.part for key, relation in self._package.relations(name).items()}
        for holder in list(part.iter(f"{W}drawing", f"{W}object", f"{W}pict")):
            etree.SubElement(holder.getparent(), f"{W}t").text = self._object(holder, relations)
        for chunk in list(part.iter(f"{W}altChunk")):
            blocks = self._inserted_file(relations.get(attribute(chunk, "id")))
            chunk.clear()
            chunk.tag = f"{W}p"
            chunk.append(new_run(self._standing_for(blocks)))

    def _object(self, holder: Any, relations: dict[str, str]) -> str:
        if chart := relations.get(attribute(holder.find(".//{*}chart"), "id")):
            return self._standing_for(chart_blocks(self._package.xml(chart)))
        if diagram := relations.get(attribute(holder.find(".//{*}relIds"), "dm")):
            return self._standing_for(diagram_blocks(self._package.xml(diagram)))
        if holder.tag == f"{W}object" or (holder.tag == f"{W}drawing" and holder.find(".//{*}txbxContent") is not None):
            return OBJECT_MARK
        has_picture = next(holder.iter(f"{_DRAWING}blip", "{*}imagedata"), None) is not None
        return PICTURE_MARK if has_picture else OBJECT_MARK * (holder.find(".//{*}wgp") is not None)

    def _inserted_file(self, name: str | None) -> list[str]:
        try:
            if name is None:
                raise UnreadableFile("it is missing")
            inner = self._parse_inner(name, self._package.archive.read(name))
        except UnreadableFile as error:
            self.warnings.append(f"A file that is inserted in it was not read: {error}.")
            return []
        self.warnings += [f"In an inserted file: {warning}" for warning in inner.warnings]
        return [block for page in inner.pages for block in page.text.split("\n\n")]

    def _standing_for(self, blocks: list[str]) -> str:
        self._inserts.append(blocks)
        return f" {self._token}{len(self._inserts) - 1}."


def _accept_changes(part: Any) -> None:
    for gone in list(part.iter(f"{W}del", f"{W}moveFrom")):
        if len(gone) and next(gone.iterancestors(f"{_MATH}oMath"), None) is None:
            gone.getparent().replace(gone, new_run(TRACKED_MARK))
    etree.strip_tags(part, *(W + name for name in ("moveTo", "fldSimple", "dir", "bdo")))


def _flatten(part: Any) -> None:
    """Make plain text of ruby, breaks, formulas, and the chosen entry of an old form's list."""
    for ruby in list(part.iter(f"{W}ruby")):
        etree.strip_elements(ruby, f"{W}rt", with_tail=False)
        base = "".join(ruby.itertext(f"{W}t", with_tail=False))
        ruby.clear()
        ruby.tag, ruby.text = f"{W}t", base
    for gap in part.iter(f"{W}cr", f"{W}ptab", f"{W}br"):
        gap.tag = f"{W}br"
        gap.attrib.clear()
    for tag in ("oMathPara", "oMath"):
        for formula in list(part.iter(_MATH + tag)):
            formula.getparent().replace(formula, new_run(linear(formula)))
    for choices in list(part.iter(f"{W}ddList")):
        entries, chosen = choices.findall(f"{W}listEntry"), int(attribute(choices.find(f"{W}result"), "val", "0"))
        for entry in entries[chosen : chosen + 1]:
            next(choices.iterancestors(f"{W}r")).addprevious(new_run(f"[{attribute(entry, 'val')}]"))


def _place_notes(page: Document) -> None:
    """Put each note, with its number, behind the paragraph, list or table that refers to it."""
    notes = {note.attr("id"): note for note in page.select("li[id^=footnote-], li[id^=endnote-]")}
    for back in page.select("a[href^='#footnote-ref'], a[href^='#endnote-ref']"):
        back.extract()
    for mark in reversed(page.select("a[id^=footnote-ref], a[id^=endnote-ref]")):
        note, holder = notes.pop((mark.attr("href") or "")[1:], None), mark.closest("body > *")
        if note is not None and holder is not None and note not in mark.ancestors:
            (note.select_one("p") or note).insert(0, Text(f"{mark.text} "))
            holder.insert_after(Element("div", {}, [child.extract() for child in list(note.children)]))


def _plain(paragraph: Any) -> str:
    return one_line("".join(each.text or " " for each in paragraph.iter(f"{W}t", f"{W}tab", f"{W}ptab", f"{W}br")))
