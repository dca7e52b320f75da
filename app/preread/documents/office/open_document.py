"""Parse an ODT with anydoc, which is given what it would lose as plain text."""

import io
import zipfile
from dataclasses import replace
from typing import Any

from lxml import etree

from preread.documents.cleaning import one_line
from preread.documents.flowing.formulas import linear
from preread.documents.flowing.looks import (
    HIDDEN_MARK,
    OBJECT_MARK,
    PICTURE_MARK,
    TRACKED_MARK,
    as_shown,
    without_marks,
)
from preread.documents.flowing.packages import Package, attribute, package_of
from preread.documents.flowing.sections import in_sections, running_lines
from preread.documents.office.converted import converted_blocks
from preread.documents.office.open_styles import TABLE, TEXT, OpenStyles, Settings, comment_in, content_of, look_of
from preread.documents.source import Source
from preread.documents.text import DocumentText

_INLINE = tuple(TEXT + name for name in ("p", "h", "span", "a"))


def parse_odt(source: Source) -> DocumentText:
    prepared = io.BytesIO()
    with package_of(source) as package, zipfile.ZipFile(prepared, "w") as copy:
        content, shared = content_of(package), package.xml("styles.xml")
        styles = OpenStyles(shared, content)
        _flatten(content, package)
        _apply_looks(content.find("{*}body"), styles, styles.page)
        copy.writestr("content.xml", etree.tostring(content))
        for name in sorted(package.names & {"mimetype", "styles.xml", "META-INF/manifest.xml"}):
            copy.writestr(name, package.archive.read(name))
        title, author = package.title_and_author("meta.xml")
    margins, own = [] if shared is None else shared.iterfind(f".//{{*}}master-page//{TEXT}p"), OpenStyles(shared)
    running = running_lines(without_marks(one_line(as_shown(own.runs(each, {}))))[0] for each in margins)
    return in_sections([*converted_blocks(prepared.getvalue(), "odt"), *running], title, author)


def _become(element: Any, tag: str, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = TEXT + tag, text


def _flatten(content: Any, package: Package) -> None:
    etree.strip_elements(content, f"{TEXT}tracked-changes", with_tail=False)
    for change in list(content.iter(f"{TEXT}change")):
        _become(change, "span" if change.getparent().tag in _INLINE else "p", TRACKED_MARK)
    for annotation in list(content.iter("{*}annotation")):
        _become(annotation, "span", comment_in(annotation))
    for section in list(content.iter(f"{TEXT}section")):
        if attribute(section, "display") == "none" or attribute(section, "is-hidden") == "true":
            _become(section, "p", HIDDEN_MARK)
    for field in list(content.iter(f"{TEXT}hidden-paragraph", f"{TEXT}hidden-text")):
        if attribute(field, "is-hidden") == "true":
            is_word = field.tag.endswith("text")
            _become(
                *((field, "span") if is_word else (next(field.iterancestors(*_INLINE[:2]), field), "p")), HIDDEN_MARK
            )
    for embedded in list(content.iter("{*}object", "{*}object-ole")):
        frame, inner = embedded.getparent(), package.xml(attribute(embedded, "href").strip("./") + "/content.xml")
        table = None if inner is None else inner.find(f".//{{*}}chart//{TABLE}table")
        holder = next(frame.iterancestors(*_INLINE[:2]), None)
        if table is not None and holder is not None:
            holder.addnext(table)
        is_formula = inner is not None and etree.QName(inner).localname == "math"
        _become(
            frame, "p" if holder is None else "span", linear(inner) if is_formula else OBJECT_MARK * (table is None)
        )
    for frame in {image.getparent() for image in content.iter("{*}image")}:
        _become(frame, "span" if frame.getparent().tag in _INLINE else "p", PICTURE_MARK)


def _apply_looks(element: Any, styles: OpenStyles, outer: Settings) -> None:
    """Rewrite the texts as they are shown. anydoc knows a strike that has a style."""
    settings = styles.within(element, outer)
    look = look_of(settings)
    look = replace(look, is_struck=look.is_struck and settings.get("text-line-through-style", "none") == "none")
    element.text = element.text and as_shown([(element.text, look)])
    for child in element.iterchildren(etree.Element):
        _apply_looks(child, styles, settings if child.tag != f"{TEXT}note" else styles.page)
        child.tail = child.tail and as_shown([(child.tail, look)])
