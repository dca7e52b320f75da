"""The documents, chapters and pages that a question names are found among file names, outlines and printed numbers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from preread.documents.text import Heading, Page
from preread.library.documents import Document, Documents
from preread.library.evidence import PageRun
from preread.text.numerals import numeral_value
from preread.text.quotes import wording
from preread.text.terms import terms
from preread.volumes.passages import Passage
from preread.volumes.planning import Excerpt

Spot = tuple[int, int]
"""A spot is a page's number and a character of its text."""

PAGE_END = 1 << 30
_OPENING_CHARACTERS = 120  # of a document: they often name it better than its file does
_SHARED_BY_VERSIONS = 0.7
_NUMBERED = re.compile(r"\W*(?P<word>[^\W\d]+\.? |第|§ ?)??(?P<number>\d+(?:\.\d+)*(?!\d)|[IVXLC]+\b|[A-Z]\b)")
_HEADING_LINE = re.compile(r"^[# *]*(?P<title>\S[^\n]{0,90}(?<![\d.,;…]))$|^[# *]*(?P<bare>\S+ \d+)$", re.MULTILINE)


@dataclass(frozen=True)
class Extent:
    """An extent is a stretch of one document."""

    document: Document
    start: Spot
    end: Spot  # which is outside it
    title: str = ""  # of the chapter or the pages; none for the whole document

    @classmethod
    def whole(cls, document: Document) -> "Extent":
        return cls(document, (1, 0), (document.page_count, PAGE_END))

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.document.name, self.title]))

    @property
    def page_run(self) -> PageRun:
        document = self.document
        return PageRun(document.name, self.start[0], self.end[0], document.unit.value, document.digest)

    def holds(self, passage: Passage) -> bool:
        part = passage.parts[0]
        return self.start <= (part.page.number, part.page.offset + (part.start + part.end) // 2) < self.end

    def within(self, excerpt: Excerpt) -> "Extent | None":
        """Give what the excerpt holds of it."""
        cut = excerpt.cut
        start, end = max(self.start, (cut.first, cut.start)), min(self.end, (cut.last, cut.end or PAGE_END))
        is_shared = excerpt.document.id == self.document.id and start < end
        return Extent(self.document, start, end, self.title) if is_shared else None


def files_in(question: str, documents: Sequence[Document]) -> tuple[list[Document], str]:
    """Give the documents whose file names stand in the text with their endings, and the text without those."""
    found = []
    for document in sorted(documents, key=lambda each: -len(each.name)):
        if "." in document.name and document.name.casefold() in question.casefold():
            question, count = re.subn(rf"(?<![\w-]){re.escape(document.name)}(?!\w)", "", question, flags=re.IGNORECASE)
            found += [document] * bool(count)
    return sorted(found, key=lambda each: each.id), question


class Atlas:
    """An atlas finds the named parts of some documents."""

    def __init__(self, stored: Documents, documents: Sequence[Document]) -> None:
        self._stored, self.documents = stored, documents

    def of(self, documents: Sequence[Document]) -> "Atlas":
        return Atlas(self._stored, documents)

    def named(self, name: str) -> list[Document]:
        """Give the one whose file name and title hold the name's rarest words, or those whose opening holds all."""
        wanted = set(terms(name)) or {wording(name)}
        letter = {word.casefold() for word in name.split() if len(word) == 1}  # "Contract A"
        held = [wanted & set(terms(f"{_stem(each)} {each.title}")) for each in self.documents]
        for words, each in zip(held, self.documents, strict=True):
            words |= letter.intersection(re.split(r"[\W_]+", _stem(each).casefold()))
        holders = Counter(word for words in held for word in words)
        scores = [sum(1 / holders[word] for word in sorted(words)) for words in held]
        exact = [each for each in self.documents if wording(name) == wording(_stem(each))]
        best = [each for each, score in zip(self.documents, scores, strict=True) if score == max(scores) > 0]
        proper = set(terms(" ".join(word for word in name.split() if not word.islower())))  # such words must fit
        if exact or (len(best) == 1 and proper <= set(terms(self._opening(best[0])))):
            return exact or best
        return [each for each in best or self.documents if wanted <= set(terms(self._opening(each)))]

    def _opening(self, document: Document) -> str:
        return f"{_stem(document)} {document.title} {self._stored.pages(document, 1, 1)[0].text[:_OPENING_CHARACTERS]}"

    @cached_property
    def versions(self) -> list[Document]:
        """Give both documents, if there are two and they share nearly all their words."""
        if len(self.documents) != 2:
            return []
        first, second = (
            set(terms(" ".join(page.text for page in self._stored.pages(each)))) for each in self.documents
        )
        return list(self.documents) if len(first & second) >= _SHARED_BY_VERSIONS * len(first | second) else []

    def has_sides(self, question: str) -> bool:
        """Say whether the question may set two documents against each other."""
        words = set(terms(question))
        named = {frozenset(words.intersection(terms(f"{_stem(each)} {each.title}"))) for each in self.documents}
        return len(named - {frozenset()}) > 1 or bool(self.versions)

    def has_heading_with(self, words: set[str]) -> bool:
        titles = (heading.title for each in self.documents for heading in self._stored.outline(each))
        return any(words.intersection(terms(title)) for title in titles)

    def pages(self, first: str, last: str) -> list[Extent]:
        """Go by the printed numbers where a document has both, and otherwise by the position in its file."""
        found = []
        for document in self.documents:
            labels = self._stored.labels(document) if document.unit == "page" else []
            printed = [label.casefold() for label in labels]
            if first.casefold() in printed and last.casefold() in printed[(at := printed.index(first.casefold())) :]:
                numbers = at + 1, printed.index(last.casefold(), at) + 1
            elif first.isdecimal() and last.isdecimal() and 0 < int(first) <= min(int(last), document.page_count):
                numbers = int(first), min(int(last), document.page_count)
            else:
                continue
            title = f"{document.unit} {first}" if first == last else f"{document.unit}s {first}-{last}"
            found.append(Extent(document, (numbers[0], 0), (numbers[1], PAGE_END), title))
        return found

    def chapter(self, number: str, question: str) -> list[Extent]:
        """Find it by its number. A heading with the question's own word for it, such as Article, beats a bare one."""
        wanted, asked, found = numeral_value(number), set(terms(question)), []
        for document in self.documents:
            outline = self._stored.outline(document)
            if not any(_number_of(heading) == wanted for heading in outline):
                outline = [self._as_printed(document, heading) for heading in outline]
            if not any(_number_of(heading) == wanted for heading in outline):
                outline = list(_headings_in(self._stored.pages(document), wanted))
            rated = [
                ((bool(asked & set(terms(_word_of(heading)))), -heading.depth), at)
                for at, heading in enumerate(outline)
                if _number_of(heading) == wanted
            ]
            if rated:
                rating, at = max(rated, key=lambda each: each[0])
                found.append((rating[0], self._extent(document, outline, at)))
        return [extent for is_worded, extent in found if is_worded == any(each for each, _ in found)]

    def _as_printed(self, document: Document, heading: Heading) -> Heading:
        """An outline may leave out the numbers that the page sets before its titles, or on the line above."""
        [page] = self._stored.pages(document, heading.page, heading.page)
        number = r"(?:[^\W\d]+ )?(?:\d+(?:\.\d+)*|[IVX]+|[A-Z])"
        match = re.search(rf"^({number})[.:]?\s+{_pattern(heading.title)}\W*$", page.text, re.MULTILINE)
        return replace(heading, title=f"{match[1]} {heading.title}") if match else heading

    def titled(self, name: str) -> list[Extent]:
        """Give the chapters whose headings hold all words of the name, and the fewest others."""
        wanted, found = set(terms(name)), []
        for document in self.documents if wanted else ():
            for at, heading in enumerate(outline := self._stored.outline(document)):
                if wanted <= (held := set(terms(heading.title))):
                    found.append(((heading.depth, len(held)), document, outline, at))
        best = min((rating for rating, *_ in found), default=None)
        return [self._extent(document, outline, at) for rating, document, outline, at in found if rating == best]

    def _extent(self, document: Document, outline: Sequence[Heading], at: int) -> Extent:
        heading = outline[at]
        start, end = self._spot(document, heading), (document.page_count, PAGE_END)
        for later in (each for each in outline[at + 1 :] if each.depth <= heading.depth and each.page >= heading.page):
            if later.page > document.page_count:
                break
            spot = self._spot(document, later, start[1] + 1 if later.page == heading.page else 0)
            if spot > start:
                end = spot if spot[1] else (spot[0] - 1, PAGE_END)
                break
        return Extent(document, start, end, heading.title)

    def _spot(self, document: Document, heading: Heading, after: int = 0) -> Spot:
        """Give where its line starts. A heading that the text spells otherwise is taken to open its page."""
        [page] = self._stored.pages(document, heading.page, heading.page)
        words = _pattern(heading.title)
        match = re.compile(rf"^[^\n]{{0,16}}?{words}(?!\d)", re.MULTILINE | re.IGNORECASE).search(page.text, after)
        is_inside = match is not None and (after > 0 or _has_text_above(page, match.start()))
        return page.number, match.start() if match and is_inside else 0


def _has_text_above(page: Page, character: int) -> bool:
    """Say whether more than a running head or a chapter's number stands before it."""
    return len(page.text[:character].split()) > 4


def _pattern(title: str) -> str:
    return r"\W*".join(re.findall(r"\w+", title))


def _stem(document: Document) -> str:
    return document.name.rpartition(".")[0] or document.name


def _number_of(heading: Heading) -> str | None:
    return numeral_value(match["number"]) if (match := _NUMBERED.match(heading.title)) else None


def _word_of(heading: Heading) -> str:
    return (match["word"] or "").strip().casefold() if (match := _NUMBERED.match(heading.title)) else ""


def _headings_in(pages: Sequence[Page], wanted: str) -> Iterator[Heading]:
    """Without an outline, take the longest stretch from a line with that number to the next that is numbered alike.

    A table of contents has such lines too, but one under the other.
    """
    lines, position = [], 0
    for page in pages:
        for match in _HEADING_LINE.finditer(page.text):
            heading = Heading((match["title"] or match["bare"]).strip("* "), page.number, 0)
            goes_on = page.text[match.end() :].lstrip()[:1].islower()  # as an item of a list does
            if (number := _number_of(heading)) and not goes_on and (_word_of(heading) or len(match[0].split()) < 10):
                lines.append((heading, number, position + match.start()))
        position += len(page.text)
    listed = {
        each[2]
        for one, other in pairwise(lines)
        if other[2] - one[2] <= len(one[0].title) + 2 and _word_of(one[0]) == _word_of(other[0]) != ""
        for each in (one, other)
    }
    lines = [each for each in lines if each[2] not in listed]
    *parent, last = wanted.split(".")
    following = {".".join([*parent, str(int(last) + 1)])} if last.isdecimal() else {chr(ord(last[-1]) + 1)}
    following |= {str(int(parent[0]) + 1)} if parent and parent[0].isdecimal() else set()
    stretches = []
    for at, (heading, number, start) in enumerate(lines):
        if number == wanted:
            alike = (each for each in lines[at + 1 :] if _word_of(each[0]) == _word_of(heading))
            end = next((each for each in alike if each[1] in following), None)
            stretches.append((_word_of(heading), (end[2] if end else position) - start, heading, end))
    for word in dict.fromkeys(word for word, *_ in stretches):
        *_, heading, end = max((each for each in stretches if each[0] == word), key=lambda each: each[1])
        yield heading
        yield end[0] if end else Heading("", pages[-1].number + 1, 0)
