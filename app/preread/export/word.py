"""A Word file gets what python-docx lacks: footnotes, lists that count for themselves, and page numbers."""

import io
import locale
import re
from datetime import UTC, datetime

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import XmlPart
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Inches, Mm, Pt
from docx.text.paragraph import Paragraph

INDENT = 400  # of a list's level, in twentieths of a point

# XML cannot hold most of these. The overrides of direction would show a text in another order than it has.
_UNWRITABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")
_FONT = '<w:rFonts w:ascii="{0}" w:hAnsi="{0}" w:cs="{0}"/>'
_TEXT, _CODE = _FONT.format("Calibri"), _FONT.format("Courier New") + '<w:sz w:val="18"/>'
_SMALL, _GREY = '<w:sz w:val="18"/>', '<w:color w:val="555555"/>'
_SHADE = '<w:shd w:val="clear" w:color="auto" w:fill="{}"/>'
_SPACE = '<w:spacing w:before="{}" w:after="{}" w:line="{}" w:lineRule="auto"/>'
_RULE = '<w:pBdr><w:bottom w:val="single" w:sz="6" w:space="6" w:color="888888"/></w:pBdr>'


def _heading(level: int, half_points: int, before: int) -> tuple[str, str]:
    layout = f'<w:keepNext/><w:keepLines/>{_SPACE.format(before, 80, 240)}<w:outlineLvl w:val="{level - 1}"/>'
    return layout, f'<w:b/><w:sz w:val="{half_points}"/>'


_PARAGRAPH_STYLES = {  # each has its paragraph's properties and its letters'
    "Normal": (_SPACE.format(0, 120, 264), f'{_TEXT}<w:sz w:val="22"/>'),
    "Title": (_RULE + _SPACE.format(0, 200, 240), '<w:b/><w:sz w:val="40"/>'),
    "Heading 1": _heading(1, 26, 360),
    "Heading 2": _heading(2, 22, 160),
    "Memo Field": (_SPACE.format(0, 40, 240) + '<w:ind w:left="1400" w:hanging="1400"/>', ""),
    "List Paragraph": (_SPACE.format(0, 60, 264), ""),
    "Quote": ("", "<w:i/>"),
    "Code": (_SHADE.format("F2F2F2") + _SPACE.format(60, 120, 240), _CODE),
    "Table Text": (_SPACE.format(40, 40, 240), '<w:sz w:val="20"/>'),
    "Rule": (_RULE, ""),
    "Remark": (_SPACE.format(120, 60, 240), _GREY + _SMALL),
    "footnote text": (_SPACE.format(0, 40, 240), _SMALL),
}
_CHARACTER_STYLES = {
    "Inline Code": _CODE,
    "Doubt": '<w:b/><w:color w:val="9C1C14"/>' + _SHADE.format("FCE8E6"),
    "footnote reference": '<w:vertAlign w:val="superscript"/>',
}


def writable(text: str) -> str:
    """Put a visible sign in place of each character that a Word file cannot hold. The length stays."""
    return _UNWRITABLE.sub("\ufffd", re.sub("[\v\f]", " ", text))


def element(name: str, attributes: str = "", content: str = "") -> BaseOxmlElement:
    """Make a piece of Word's XML. No text of a user, a document or a model may pass through here."""
    return parse_xml(f"<w:{name} {nsdecls('w')} {attributes}>{content}</w:{name}>")


class WordFile:
    def __init__(self, title: str) -> None:
        self.document = docx.Document()
        self._describe(title)
        self._set_styles()
        self._set_pages()
        separators = (
            f'<w:footnote w:type="{kind}" w:id="{number}"><w:p><w:r><w:{kind}/></w:r></w:p></w:footnote>'
            for number, kind in ((-1, "separator"), (0, "continuationSeparator"))
        )
        self._footnotes, self._footnote_count = element("footnotes", content="".join(separators)), 0
        main = self.document.part
        part = XmlPart(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, self._footnotes, main.package)
        main.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
        # Without this mode, Word opens the file as one of 2007.
        mode = (
            '<w:compatSetting w:name="compatibilityMode" w:uri="http://schemas.microsoft.com/office/word" w:val="15"/>'
        )
        self.document.settings.element[:] = [
            element("footnotePr", content='<w:footnote w:id="-1"/><w:footnote w:id="0"/>'),
            element("compat", content=mode),
        ]

    def paragraph(self, style: str, text: str = "") -> Paragraph:
        made = self.document.add_paragraph(text)
        self.restyle(made, style)
        return made

    def restyle(self, paragraph: Paragraph, style: str) -> None:
        paragraph._p.style = self._style_ids[style]  # by name, python-docx searches all styles each time

    def write(self, paragraph: Paragraph, text: str, style: str = "", bold: bool = False, italic: bool = False) -> None:
        run = paragraph.add_run(text)
        if style:
            run._r.style = self._style_ids[style]
        if bold or italic:
            run.bold, run.italic = bold or None, italic or None

    def add_footnote(self, paragraph: Paragraph) -> Paragraph:
        """Put a footnote's number at the paragraph's end, and give the footnote to write in."""
        self._footnote_count += 1
        number = f'w:id="{self._footnote_count}"'
        style = f'<w:rPr><w:rStyle w:val="{self._style_ids["footnote reference"]}"/></w:rPr>'
        paragraph._p.append(element("r", content=f"{style}<w:footnoteReference {number}/>"))
        footnote = element("footnote", number, f"<w:p><w:r>{style}<w:footnoteRef/></w:r></w:p>")
        self._footnotes.append(footnote)
        note = Paragraph(footnote[0], self.document)
        self.restyle(note, "footnote text")
        note.add_run(" ")
        return note

    def add_list(self, depth: int, start: int | None) -> int:
        """Define a list that counts from `start`, or has bullets, and give its number for `make_item`."""
        numbering = self.document.part.numbering_part.element
        number = 100 + len(numbering)  # past those of the template
        form, sign = ("bullet", "•–"[depth % 2]) if start is None else ("decimal", "%1.")
        level = (
            f'<w:start w:val="{1 if start is None else start}"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{sign}"/>'
        )
        level += f'<w:pPr><w:ind w:left="{INDENT * (depth + 1)}" w:hanging="{INDENT}"/></w:pPr>'
        numbering.insert(0, element("abstractNum", f'w:abstractNumId="{number}"', f'<w:lvl w:ilvl="0">{level}</w:lvl>'))
        numbering.append(element("num", f'w:numId="{number}"', f'<w:abstractNumId w:val="{number}"/>'))
        return number

    def make_item(self, paragraph: Paragraph, number: int) -> None:
        properties = paragraph._p.get_or_add_pPr().get_or_add_numPr()
        properties.get_or_add_ilvl().val = 0
        properties.get_or_add_numId().val = number

    def content(self) -> bytes:
        self.document.save(saved := io.BytesIO())
        return saved.getvalue()

    def _describe(self, title: str) -> None:
        about = self.document.core_properties
        about.title, about.author, about.comments = title[:255], "", ""  # Word takes no longer title
        about.created = about.modified = datetime.now(UTC)
        related = self.document.part.package.rels
        for key in [key for key, each in related.items() if each.reltype == RELATIONSHIP_TYPE.THUMBNAIL]:
            del related[key]  # it pictures python-docx's template

    def _set_styles(self) -> None:
        styles, self._style_ids = self.document.styles, dict[str, str]()
        wanted = [(name, WD_STYLE_TYPE.PARAGRAPH, *both) for name, both in _PARAGRAPH_STYLES.items()]
        wanted += [(name, WD_STYLE_TYPE.CHARACTER, "", letters) for name, letters in _CHARACTER_STYLES.items()]
        for name, kind, layout, letters in wanted:
            style = styles[name] if name in styles else styles.add_style(name, kind, builtin=name.islower())
            style.element[:] = [part for part in style.element if part.tag not in (qn("w:pPr"), qn("w:rPr"))]
            if kind is WD_STYLE_TYPE.PARAGRAPH:
                style.base_style = None if name == "Normal" else styles["Normal"]
                style.element.append(element("pPr", content=layout))
            style.element.append(element("rPr", content=letters))
            self._style_ids[name] = style.style_id

    def _set_pages(self) -> None:
        section = self.document.sections[0]
        if not re.search("_(US|CA|United States|Canada)", locale.getlocale()[0] or ""):  # the template's is Letter
            section.page_width, section.page_height = Mm(210), Mm(297)
        section.left_margin = section.right_margin = Inches(1)
        footer = section.footer.paragraphs[0]
        footer.alignment, footer.paragraph_format.space_before = WD_ALIGN_PARAGRAPH.CENTER, Pt(6)
        footer._p.append(element("fldSimple", 'w:instr="PAGE"', f"<w:r><w:rPr>{_SMALL}</w:rPr><w:t>1</w:t></w:r>"))
