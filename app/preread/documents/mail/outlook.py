"""Parse an Outlook message with python-oxmsg."""

import email.policy
from dataclasses import replace
from email.utils import format_datetime
from typing import Any

import compressed_rtf
from oxmsg import Message
from oxmsg.properties import Properties

from preread.documents.attachments import Attachment
from preread.documents.decoding import decode
from preread.documents.flowing.looks import PICTURE_MARK
from preread.documents.formats import Format
from preread.documents.mail.message import body_blocks, message_text
from preread.documents.office.rich_text import rtf_blocks
from preread.documents.source import ParseInner, Source
from preread.documents.text import DocumentText

# These are MAPI's numbers.
_RECIPIENT_KIND, _RTF, _HTML, _CONTENT_ID, _SHORT_NAME, _SHOWN_NAME = 0x0C15, 0x1009, 0x1013, 0x3712, 0x3704, 0x3001
_CODE_PAGE, _DELIVERED = 0x3FDE, 0x0E06
_KINDS = {1: "To", 2: "Cc", 3: "Bcc"}
_LISTS = {"To": 0x0E04, "Cc": 0x0E03, "Bcc": 0x0E02}
_ATTACHED_MESSAGE = "__substg1.0_3701000D"
_ATTACHED_HEADER_BYTES = 24


def parse_msg(source: Source, parse_inner: ParseInner) -> DocumentText:
    with source.open() as file:
        return _text(Message.load(file), source.encoding, parse_inner)


def _text(message: Any, encoding: str | None, parse_inner: ParseInner) -> DocumentText:
    properties = message.properties
    html, warnings = properties.str_prop_value(_HTML) or "", list[str]()
    if content := properties.binary_prop_value(_HTML):
        declared = properties.body_encoding if properties.int_prop_value(_CODE_PAGE) else None
        html, warnings = decode(content.rstrip(b"\0"), encoding, declared)
    packed = properties.binary_prop_value(_RTF)
    rich = compressed_rtf.decompress(packed) if packed and not html else b""
    # RTF that only wraps HTML or plain text says no more than the plain body.
    if rich and not (message.body and (b"\\fromhtml" in rich[:200] or b"\\fromtext" in rich[:200])):
        body = rtf_blocks(rich)
    else:
        body = body_blocks((html or message.body or "").rstrip("\0"), bool(html))
    attachments, messages = [], {}
    for attachment, storage in zip(message.attachments, message._storage.iter_attachment_storages(), strict=True):
        facts = attachment.properties
        name = attachment.file_name or facts.str_prop_value(_SHOWN_NAME) or facts.str_prop_value(_SHORT_NAME) or ""
        if inner := next((each for each in storage.storages if each.name == _ATTACHED_MESSAGE), None):
            messages[key := inner.path.encode()] = _attached(inner)
            attachments.append(Attachment(name, key))
        elif (link := facts.str_prop_value(_CONTENT_ID)) and f"cid:{link}".encode() in html.encode() + rich:
            body += [] if html else [PICTURE_MARK]
        else:
            attachments.append(Attachment(name, attachment.file_bytes))

    def parse_attached(name: str, content: bytes) -> DocumentText:
        if content not in messages:
            return parse_inner(name, content)
        return replace(_text(messages[content], encoding, parse_inner), format=Format.MSG)

    return message_text(_headers(message), body, attachments, parse_attached, warnings)


def _attached(storage: Any) -> Any:
    """Give a message that is attached to another. Its properties have a shorter header, which oxmsg does not know."""
    message = Message(storage)
    message.__dict__["_properties"] = Properties(storage, _ATTACHED_HEADER_BYTES)
    return message


def _headers(message: Any) -> dict[str, str]:
    date = message.sent_date or message.properties.date_prop_value(_DELIVERED)
    headers = {
        "From": str(email.policy.default.header_fetch_parse("From", message.sender or "")),
        "Subject": message.subject,
    }
    headers["Date"] = message.message_headers.get("Date") or (format_datetime(date) if date else "")
    for kind, name in _KINDS.items():
        chosen = (
            each for each in message.recipients if (each.properties.int_prop_value(_RECIPIENT_KIND) or 1) & 3 == kind
        )
        listed = (f"{each.name} <{each.email_address}>" if "@" in each.email_address else each.name for each in chosen)
        headers[name] = ", ".join(listed) or message.properties.str_prop_value(_LISTS[name]) or ""
    return headers
