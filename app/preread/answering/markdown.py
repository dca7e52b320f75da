"""Markdown that formats, but neither loads nor hides anything."""

import re

from markdown_it import MarkdownIt

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable("reference")
_LIVE = re.compile(
    r"(?P<code>(?<!`)(`+)(?!`)[^`|\n]+\2(?!`))"  # a bar could end a table's cell, and with it the span
    r"|[`<]|\\(?=[!-/:-@\[-`{-~]|$)|&(?=#?\w+;)|(?<=\])[(:]|(?<=\[)\^"
)


def inert(markdown: str) -> str:
    """Links, images, HTML, entities and backslashes show as the characters that they are. Code stays as it is."""
    lines = re.split(r"\r\n?|\n", markdown)
    blocks = (token.map for token in _PARSER.parse(markdown) if token.type in ("fence", "code_block") and token.map)
    code = {number for first, end in blocks for number in range(first, end)}
    return "\n".join(
        line if number in code else _LIVE.sub(lambda match: match["code"] or f"\\{match[0]}", line)
        for number, line in enumerate(lines)
    )
