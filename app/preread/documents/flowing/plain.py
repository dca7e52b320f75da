"""Parse plain text and Markdown."""

import re
from itertools import groupby

from markdown_it import MarkdownIt

from preread.documents.decoding import decode
from preread.documents.flowing.sections import in_sections
from preread.documents.formats import MOST_MARKUP_BYTES, check_size
from preread.documents.source import Source
from preread.documents.text import DocumentText
from preread.text.deletions import as_deleted

_STRUCK = re.compile(r"`[^`]*`|~~(?=\S)([^~]+)(?<=\S)~~")  # and code, in which nothing is
_MARKDOWN = MarkdownIt("zero").enable(["code", "fence", "heading"]).disable("inline")


def text_of(source: Source) -> tuple[str, list[str]]:
    check_size(source.size, MOST_MARKUP_BYTES, "its text is")
    return decode(source.read(), source.encoding)


def parse_text(source: Source) -> DocumentText:
    text, warnings = text_of(source)
    blocks = _blocks(text)
    if source.suffix in (".md", ".markdown"):
        blocks = [block if re.search("```|~~~", block) else _STRUCK.sub(_marked, block) for block in blocks]
    return in_sections(blocks, warnings=warnings)


def _marked(found: re.Match[str]) -> str:
    return as_deleted(found[1]) if found[1] else found[0]


def _blocks(text: str) -> list[str]:
    """Part the text at blank lines and around headings, except inside fenced code."""
    lines = [line.rstrip() for line in text.split("\n")]
    spans = [(token.type, range(*token.map)) for token in _MARKDOWN.parse(text) if token.map]
    fenced = {number for kind, span in spans if kind == "fence" for number in span}
    headings = {span.start: span for kind, span in spans if kind == "heading_open"}
    runs = groupby(range(len(lines)), lambda number: headings.get(number) or number in fenced or lines[number] != "")
    return ["\n".join(lines[number] for number in run) for _, run in runs]
