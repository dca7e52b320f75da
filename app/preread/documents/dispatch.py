"""Parse a file of any format. This runs in the parser's child, and imports only the parser that it needs."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

from preread.documents.formats import Format, format_in, source_at
from preread.documents.source import ParseInner, Source
from preread.documents.text import WHOSE_FAULT, DocumentText, OnPage, UnreadableFile
from preread.errors import describe

DEEPEST = 4  # attachments within attachments


def parse_file(
    path: Path, password: str | None = None, on_page: OnPage = lambda done, count: None, encoding: str | None = None
) -> DocumentText:
    text = _parse_source(replace(source_at(path), password=password, encoding=encoding), on_page, 0)
    return replace(text, encoding=encoding)


def _parse_source(source: Source, on_page: OnPage, depth: int) -> DocumentText:
    def parse_inner(name: str, content: bytes) -> DocumentText:
        if depth == DEEPEST:
            raise UnreadableFile(f"it lies inside more than {DEEPEST} other files")
        on_page(0, 1)  # each attachment gets the time of a page
        return _parse_source(replace(source, name=name, content=content), on_page, depth + 1)

    kind = format_in(source)
    try:
        return replace(_parse(kind, source, on_page, parse_inner), format=kind)
    except UnreadableFile:
        raise
    except (zipfile.BadZipFile, zlib.error) as error:
        raise UnreadableFile(f"the {kind} file is damaged ({describe(error)})") from error
    except Exception as error:  # a damaged file and a fault of ours raise the same kinds
        raise UnreadableFile(f"the {kind} file cannot be read ({describe(error)}); {WHOSE_FAULT}") from error


def _parse(kind: Format, source: Source, on_page: OnPage, parse_inner: ParseInner) -> DocumentText:
    match kind:
        case Format.PDF:
            from preread.documents.pdf.document import parse_pdf

            return parse_pdf(source, on_page, parse_inner)
        case Format.IMAGE:
            from preread.documents.images import parse_image

            return parse_image(source, on_page)
        case Format.DOCX:
            from preread.documents.office.word import parse_word

            return parse_word(source, parse_inner)
        case Format.PPTX:
            from preread.documents.office.slides import parse_slides

            return parse_slides(source, on_page)
        case Format.ODT:
            from preread.documents.office.open_document import parse_odt

            return parse_odt(source)
        case Format.RTF:
            from preread.documents.office.rich_text import parse_rtf

            return parse_rtf(source)
        case Format.XLSX:
            from preread.documents.sheets.xlsx import parse_xlsx

            return parse_xlsx(source, on_page)
        case Format.XLS:
            from preread.documents.sheets.xls import parse_xls

            return parse_xls(source)
        case Format.ODS:
            from preread.documents.sheets.ods import parse_ods

            return parse_ods(source)
        case Format.CSV:
            from preread.documents.sheets.delimited import parse_csv

            return parse_csv(source)
        case Format.MAIL:
            from preread.documents.mail.mime import parse_mime

            return parse_mime(source, parse_inner)
        case Format.MSG:
            from preread.documents.mail.outlook import parse_msg

            return parse_msg(source, parse_inner)
        case Format.EPUB:
            from preread.documents.flowing.epub import parse_epub

            return parse_epub(source)
        case Format.HTML:
            from preread.documents.flowing.markup import parse_html

            return parse_html(source)
        case Format.TEXT:
            from preread.documents.flowing.plain import parse_text

            return parse_text(source)
