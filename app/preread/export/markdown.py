"""Markdown may format, but it neither loads nor hides anything."""

import re

from markdown_it import MarkdownIt

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable("reference")
_LIVE = re.compile(
    r"(?P<code>(?<!`)(`+)(?!`)[^`|\n]+\2(?!`))"  # a bar could end a table's cell, and with it the span
    r"|[`<]|\\(?=[!-/:-@\[-`{-~]|$)|&(?=#?\w+;)|(?<=\])[(:]|(?<=\[)\^|(?<=\d)\*(?=\d)"
)


def inert(markdown: str) -> str:
    """Make links, images, HTML, entities and backslashes show as the characters that they are. Code stays as it is."""
    lines = re.split(r"\r\n?|\n", markdown)
    blocks = (token.map for token in _PARSER.parse(markdown) if token.type in ("fence", "code_block") and token.map)
    code = {number for first, end in blocks for number in range(first, end)}
    return "\n".join(
        line if number in code else _LIVE.sub(lambda match: match["code"] or f"\\{match[0]}", line)
        for number, line in enumerate(lines)
    )


def settled_length(markdown: str) -> int:
    """Count the first characters that no further text can change: those before the last block with a whole line."""
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)", markdown)
    starts = [token.map[0] for token in _PARSER.parse("".join(lines)) if token.level == 0 and token.map]
    return sum(map(len, lines[: max((at for at in starts if at and not lines[at - 1].strip()), default=0)]))
