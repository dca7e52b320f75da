"""Turns and cells are put together from their sentences, with no model."""

from dataclasses import replace

from preread.documents.formats import Format
from preread.library.cells import Cell
from preread.library.chats import Finish, Stats, Turn
from preread.library.documents import Document
from preread.library.evidence import Citation, Claim, Evidence, Verdict


def quote(text, page=1, file="lease.pdf", label=None):
    return Citation("digest", file, page, label or str(page), text, 0)


def cited(text, *quotes, **more):
    """Give a sentence with its claim. By default the document says the same words."""
    citations = tuple(quote(each) if isinstance(each, str) else each for each in quotes or [text])
    return text, Claim(0, 0, Verdict.CITED, citations, **more)


def doubted(text, **more):
    return text, Claim(0, 0, Verdict.UNSUPPORTED, **more)


def turn_of(question, *parts, finish=Finish.COMPLETE, fingerprint="", **evidence):
    """Each part is a sentence with its claim, or plain text between them."""
    answer, claims = "", []
    for part in parts:
        text, claim = (part, None) if isinstance(part, str) else part
        claims += [replace(claim, start=len(answer), end=len(answer) + len(text))] if claim else []
        answer += text
    evidence = Evidence(**{"pages_read": 2, "pages_total": 2, "claims": tuple(claims)} | evidence)
    return Turn(question, answer, finish, 0, fingerprint, (), Stats(*[0] * 9), evidence)


def document_of(number=1, name="lease.pdf"):
    return Document(number, 1, "digest", name, name, "", 2, 2, (), Format.PDF, None, "", True)


def cell_of(question, *parts, document=None, **more):
    return Cell(document or document_of(), turn_of(question, *parts, **more))
