"""The files that a document holds are read as further sections of it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from preread.documents.cleaning import one_line
from preread.documents.formats import Format, check_page_count, named_format
from preread.documents.source import ParseInner
from preread.documents.text import DocumentText, Heading, Page, Unit, UnreadableFile

MOST_ATTACHMENTS = 1000


class Attachment(NamedTuple):
    name: str
    content: bytes | None  # None where the document only refers to it, or it is damaged


def with_attachments(text: DocumentText, attachments: Sequence[Attachment], parse: ParseInner) -> DocumentText:
    """Add their text. One that cannot be read costs only itself, and a warning names it."""
    if len(attachments) > MOST_ATTACHMENTS:
        raise UnreadableFile(f"it has {len(attachments):,} attachments, and the limit is {MOST_ATTACHMENTS:,}")
    pages, outline, warnings = list(text.pages), list(text.outline), list(text.warnings)
    for given, content in attachments:
        name = one_line(given) or "without a name"
        try:
            if content is None:
                raise UnreadableFile("its content is missing or damaged")
            inner = parse(name, content).require_text()
            if inner.format == Format.TEXT and named_format(Path(name)) is None:  # such as a printer's settings
                raise UnreadableFile("it is a program's data, not a document")
        except UnreadableFile as error:
            warnings.append(f"The attachment {name} was not read: {error}.")
            continue
        outline.append(Heading(name, len(pages) + 1, 0))
        for page in (page for page in inner.pages if page.text):
            place = page.label if page.label != str(page.number) and page.unit is Unit.SECTION else ""
            label = f"{name}, {place or f'{page.unit} {page.number}'}"
            pages.append(Page(len(pages) + 1, label, f"[Attachment: {label}]\n\n{page.text}", Unit.SECTION, page.ocr))
        check_page_count(len(pages))
        warnings += [f"Attachment {name}: {warning}" for warning in inner.warnings]
    return replace(text, pages=tuple(pages), outline=tuple(outline), warnings=tuple(warnings))
