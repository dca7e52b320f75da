"""A message is read as a mail program shows it: its headers, its body, and then its attachments."""

from collections.abc import Mapping, Sequence

from preread.documents.attachments import Attachment, with_attachments
from preread.documents.cleaning import clean, one_line
from preread.documents.flowing.markup import blocks_of, parse
from preread.documents.flowing.sections import in_sections
from preread.documents.source import ParseInner
from preread.documents.text import DocumentText

HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")


def body_blocks(body: str, is_html: bool) -> list[str]:
    return blocks_of(parse(body)) if is_html else [block.strip("\n") for block in clean(body).split("\n\n")]


def message_text(
    headers: Mapping[str, str],
    body: Sequence[str],
    attachments: Sequence[Attachment],
    parse_inner: ParseInner,
    warnings: Sequence[str] = (),
) -> DocumentText:
    shown = {name: one_line(headers.get(name, "")) for name in HEADERS}
    shown["Attachments"] = ", ".join(one_line(each.name) for each in attachments)
    head = "\n".join(f"{name}: {value}" for name, value in shown.items() if value)
    return with_attachments(
        in_sections([head, *body], shown["Subject"], shown["From"], warnings), attachments, parse_inner
    )
