"""A volume's text is split into passages: its sentences, each with its place on the page."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from preread.documents.text import Page
from preread.library.library import Library
from preread.text.deletions import OPENING, without_deleted
from preread.text.sentences import has_ended, runs_on, sentence_spans
from preread.volumes.cutting import pages_of
from preread.volumes.planning import Volume

VolumeText = tuple[tuple[str, tuple[Page, ...]], ...]
"""Each excerpt has its document's name in the prompt, and its pages."""


@dataclass(frozen=True)
class Part:
    """A part is what one page holds of a sentence."""

    page: Page
    start: int
    end: int
    in_body: bool  # and not a running head or foot

    @property
    def text(self) -> str:
        return self.page.text[self.start : self.end]


@dataclass(frozen=True)
class Passage:
    document: int  # its index in the volume
    parts: tuple[Part, ...]

    @property
    def text(self) -> str:
        return " ".join(word for part in self.parts for word in part.text.split())

    @property
    def standing_text(self) -> str:
        """Give the text without what is struck, which supports no claim."""
        return without_deleted(self.text)

    @property
    def is_struck(self) -> bool:
        """Say whether no word of it stands, but for its number."""
        return any(OPENING in part.text for part in self.parts) and not re.search(r"[^\W\d_]{2}", self.standing_text)


def text_of(library: Library, volume: Volume) -> VolumeText:
    return tuple(
        (e.document.imported_as, tuple(pages_of(library.documents.pages(e.document, e.cut.first, e.cut.last), e.cut)))
        for e in volume.excerpts
    )


def split_passages(text: VolumeText) -> list[Passage]:
    """Give the sentences in order. A page's first one joins the one that the page before left open."""
    passages: list[Passage] = []
    for document, page in ((index, page) for index, (_, pages) in enumerate(text) for page in pages if page.text):
        before = next((at for at in reversed(range(len(passages))) if passages[at].parts[0].in_body), None)
        for part in _parts(page):
            if part.in_body and before is not None:
                at, before = before, None
                last = passages[at]
                if last.document == document and len(last.parts) == 1 and runs_on(last.text, part.text):
                    passages[at] = Passage(document, (*last.parts, part))
                    continue
            passages.append(Passage(document, (part,)))
    return passages


def _parts(page: Page) -> Iterator[Part]:
    body = _body_span(page)
    for edge, next_edge in pairwise([0, *body, len(page.text)]):
        for start, end in sentence_spans(page.text[edge:next_edge]):
            yield Part(page, edge + start, edge + end, in_body=(edge, next_edge) == body)


def _body_span(page: Page) -> tuple[int, int]:
    """Give the page's text without a first or last line that is its number, alone or beside a running head."""
    number = rf"(?:{re.escape(page.label)}|{page.number})"
    running_head = re.compile(rf"\W*\d+\W*|(?:Page )?{number}\s.{{0,80}}|.{{0,80}}\s{number}(?: of \d+)?")
    first, *_, last = page.text.split("\n") if page.text.count("\n") > 1 else ("", "")
    start = len(first) if running_head.fullmatch(first) and not has_ended(first) else 0
    return start, len(page.text) - (len(last) if running_head.fullmatch(last) and not has_ended(last) else 0)
