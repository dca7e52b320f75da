"""Parse an EML message, or an MHT web page, with Python's email package."""

import base64
import email
import email.policy
import mimetypes
import re
from dataclasses import dataclass, field
from typing import Any

from preread.documents.attachments import Attachment
from preread.documents.decoding import decode
from preread.documents.flowing.markup import html_text
from preread.documents.mail.message import HEADERS, body_blocks, message_text
from preread.documents.source import ParseInner, Source
from preread.documents.text import DocumentText

_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")
_PADDED = re.compile(rb"(?im)^(content-transfer-encoding: *[\w-]+|)[ \t]+(?=\r?$)")  # as an editor may leave them
_AS_IT_IS = email.policy.default.clone(refold_source="none")
_DAMAGED = "The message is cut off or damaged, so part of it may be missing."


@dataclass
class _Contents:
    encoding: str | None
    bodies: list[tuple[str, bool]] = field(default_factory=list)  # each with whether it is HTML
    attachments: list[Attachment] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def parse_mime(source: Source, parse_inner: ParseInner) -> DocumentText:
    content = source.read().removeprefix(b"\xef\xbb\xbf").lstrip()
    content = _PADDED.sub(rb"\1", content)
    message = email.message_from_bytes(content, policy=email.policy.default)
    _gather(message, found := _Contents(source.encoding))
    defects = (type(defect).__name__ for part in message.walk() for defect in part.defects)
    warnings = [*dict.fromkeys(found.warnings), *[_DAMAGED] * any("Boundary" in d or "Base64L" in d for d in defects)]
    is_page = "To" not in message and message.get_content_subtype() in ("related", "html") and not found.attachments
    if is_page and found.bodies and found.bodies[0][1] and "@" not in str(message.get("From", "")):
        return html_text(found.bodies[0][0], warnings)
    headers = {name: ", ".join(map(str, message.get_all(name, []))) for name in HEADERS}
    body = [block for text, is_html in found.bodies for block in body_blocks(text, is_html)]
    return message_text(headers, body, found.attachments, parse_inner, warnings)


def _gather(part: Any, found: _Contents) -> None:
    kind, name = part.get_content_type(), part.get_filename()
    if kind == "message/rfc822":
        inner = part.get_payload(0)
        is_encoded = part.get("Content-Transfer-Encoding", "").lower() == "base64"
        content = base64.b64decode(inner.as_bytes()) if is_encoded else inner.as_bytes(policy=_AS_IT_IS)
        found.attachments.append(
            Attachment(f"{(name or inner.get('Subject') or 'message').removesuffix('.eml')}.eml", content)
        )
    elif kind == "multipart/alternative" and part.is_multipart():
        shown = [each for each in part.iter_parts() if each.get_body(("html", "plain")) is not None]
        for each in sorted(shown, key=lambda each: each.get_body(("html",)) is not None)[-1:] or part.iter_parts():
            _gather(each, found)
    elif part.is_multipart():
        body = part.get_body(("html", "plain"))
        for each in part.get_payload():
            # The pictures and styles of the body are no attachments. A warning for the body names its pictures.
            is_resource = kind == "multipart/related" and body is not None and body not in each.walk()
            if not is_resource or each.is_attachment() or each.get_content_type() == "application/pdf":
                _gather(each, found)
    elif kind in ("text/plain", "text/html") or (kind.startswith("multipart/") and not name):
        _gather_text(part, found)
    elif kind not in _SIGNATURES:
        name = name or f"unnamed{mimetypes.guess_extension(kind) or ''}"
        found.attachments.append(Attachment(name, part.get_payload(decode=True)))


def _gather_text(part: Any, found: _Contents) -> None:
    content, declared = part.get_payload(decode=True), part.get_content_charset()
    name, is_html = part.get_filename(), part.get_content_subtype() == "html"
    if name or part.is_attachment():
        found.attachments.append(Attachment(name or f"unnamed.{'html' if is_html else 'txt'}", content))
    elif content:
        text, guesses = decode(content, found.encoding, declared)
        found.bodies.append((text, is_html))
        found.warnings += guesses
