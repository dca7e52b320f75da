"""Parse a file of any format. This runs in the parser's child, and imports only the parser that it needs."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

from preread.documents.formats import Format, format_of
from preread.documents.text import WHOSE_FAULT, DocumentText, OnPage, UnreadableFile
from preread.errors import describe


def parse_file(path: Path, password: str | None = None, on_page: OnPage = lambda done, count: None) -> DocumentText:
    kind = format_of(path)
    try:
        return replace(_parse(kind, path, password, on_page), format=kind)
    except UnreadableFile:
        raise
    except (zipfile.BadZipFile, zlib.error) as error:
        raise UnreadableFile(f"the {kind} file is damaged ({describe(error)})") from error
    except Exception as error:  # a damaged file and a fault of ours raise the same kinds
        raise UnreadableFile(f"the {kind} file cannot be read ({describe(error)}); {WHOSE_FAULT}") from error


def _parse(kind: Format, path: Path, password: str | None, on_page: OnPage) -> DocumentText:
    match kind:
        case Format.PDF:
            from preread.documents.pdf.document import parse_pdf

            return parse_pdf(path, password, on_page)
        case Format.IMAGE:
            from preread.documents.images import parse_image

            return parse_image(path, on_page)
        case Format.DOCX:
            from preread.documents.flowing.word import parse_word

            return parse_word(path)
        case Format.PPTX:
            from preread.documents.flowing.slides import parse_slides

            return parse_slides(path, on_page)
        case Format.EPUB:
            from preread.documents.flowing.epub import parse_epub

            return parse_epub(path)
        case Format.HTML:
            from preread.documents.flowing.markup import parse_html

            return parse_html(path)
        case Format.CSV | Format.TEXT:
            from preread.documents.flowing.plain import parse_csv, parse_text

            return parse_csv(path) if kind is Format.CSV else parse_text(path)
