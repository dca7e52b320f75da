"""HTML whose tags are never closed, written again so that it nests no deeper than a walk can follow."""

from collections import Counter
from collections.abc import Callable, Container, Mapping
from html import escape
from typing import Any

import lxml.etree

USUAL_DEPTH = 100
"""Pages that close their tags stay far below this."""

_MOST_DEPTH = 180
_MOST_OF_A_TAG = 3  # open at once, beyond the usual depth
_OF_A_TABLE = ("caption", "thead", "tbody", "tfoot", "tr", "td", "th")
_RAW = ("script", "style", "xmp", "iframe", "noembed", "noframes", "plaintext")  # their text knows no entities
_VOID = ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr")


def is_too_deep(root: Any) -> bool:
    return bool(root.xpath(f"boolean({'/'.join('*' * USUAL_DEPTH)})"))


def flattened(html: bytes, blocks: Container[str], unseen: Callable[[str, Mapping[str, str]], bool]) -> bytes:
    """It builds no tree, because libxml2 drops all that follows a tree's 2,048th level."""
    parser = lxml.etree.HTMLParser(encoding="utf-8", huge_tree=True, no_network=True, target=_Writer(blocks, unseen))
    return str(lxml.etree.fromstring(html, parser)).encode()


class _Writer:
    """Beyond the usual depth, a tag that keeps piling up gives only its text. A table or a list there stays one."""

    def __init__(self, blocks: Container[str], unseen: Callable[[str, Mapping[str, str]], bool]) -> None:
        self._blocks, self._unseen = blocks, unseen
        self._parts: list[str] = []
        self._open: list[tuple[str, bool]] = []  # each tag, and whether it was written
        self._tables: list[bool] = []  # whether each open one was written
        self._depth = 0  # of those that were written
        self._deep: Counter[str] = Counter()
        self._hidden_from: int | None = None  # the place in `_open` of a deep element that shows nothing

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        is_deep = self._depth >= USUAL_DEPTH
        if is_deep and self._hidden_from is None and self._unseen(tag, attributes):
            self._hidden_from = len(self._open)
        has_room = self._deep[tag] < _MOST_OF_A_TAG
        if tag in _OF_A_TABLE and self._tables:  # a table without its cells would lose their text
            has_room = self._tables[-1]
        is_written = self._hidden_from is None and (not is_deep or (has_room and self._depth < _MOST_DEPTH))
        self._open.append((tag, is_written))
        self._tables += [is_written] * (tag == "table")
        if is_written:
            self._depth += 1
            self._deep[tag] += is_deep
            self._parts += ["<", tag, *(f' {name}="{escape(value)}"' for name, value in attributes.items()), ">"]
        else:
            self._part(tag)

    def end(self, _: str) -> None:
        tag, was_written = self._open.pop()
        if tag == "table":
            self._tables.pop()
        if was_written:
            self._depth -= 1
            self._deep[tag] -= self._depth >= USUAL_DEPTH
            self._parts += [] if tag in _VOID else ["</", tag, ">"]
        else:
            self._part(tag)
        if self._hidden_from == len(self._open):
            self._hidden_from = None

    def _part(self, tag: str) -> None:
        if tag in self._blocks and self._hidden_from is None:
            self._parts.append("<br>")

    def data(self, text: str) -> None:
        if self._hidden_from is None:
            tag, was_written = self._open[-1] if self._open else ("", False)
            self._parts.append(text if was_written and tag in _RAW else escape(text, quote=False))

    def close(self) -> str:
        return "".join(self._parts)
