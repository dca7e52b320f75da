"""Parse an RTF file with anydoc, which is given what it would lose as plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from preread.documents.flowing.looks import (
    HIDDEN_MARK,
    LEAST_POINTS,
    OBJECT_MARK,
    TRACKED_MARK,
    WHITE,
    are_alike,
    as_raised,
    without_marks,
)
from preread.documents.flowing.sections import in_sections, running_lines
from preread.documents.office.converted import converted_blocks
from preread.documents.source import Source
from preread.documents.symbols import symbol_font, symbols_shown
from preread.documents.text import DocumentText, UnreadableFile

_TOKEN = re.compile(r"\\([a-zA-Z]+)(-?\d+)? ?|\\'[0-9a-fA-F]{2}|\\.|[{}]|[\r\n]+|[^\\{}\r\n]+", re.DOTALL)
_FONT = re.compile(r"\\f(\d+)(?:\\[a-z]+-?\d* ?|\{\\\*[^{}]*\}|\s)*([^\\{};]+)[;{]")
_MARGIN = re.compile(r"(?:header|footer)[lrf]?")
_TABLES = ("fonttbl", "colortbl", "stylesheet", "listtable", "info", "pict", "fldinst", "objdata")
_SWITCHES = {"v": "is_hidden", "deleted": "is_deleted", "super": "is_raised", "up": "is_raised"}
_NUMBERS = {"f": "font", "cf": "colour", "highlight": "ground", "cb": "ground", "chcbpat": "ground", "cbpat": "shade"}
_NUMBERS |= {"fs": "size", "uc": "fallback"}


@dataclass(frozen=True)
class _State:
    is_hidden: bool = False
    is_deleted: bool = False
    is_raised: bool = False
    font: int = -1
    colour: int = 0
    ground: int = 0
    size: int = 24  # half points
    shade: int = 0  # of the paragraph
    fallback: int = 1  # characters that follow a Unicode one, for older programs
    is_in_table: bool = False
    is_in_shape: bool = False
    is_text: bool = True
    is_margin: bool = False
    closing: str = ""


def parse_rtf(source: Source) -> DocumentText:
    return in_sections(rtf_blocks(source.read()))


def rtf_blocks(content: bytes) -> list[str]:
    text = content.decode("latin-1")  # byte for byte: anydoc applies the code pages
    parts: tuple[list[str], list[str]] = [], []
    for token, is_margin in _Rewriting(text).tokens():
        parts[is_margin].append(token)
    body, margins = map("".join, parts)
    blocks = converted_blocks(body.encode("latin-1"), "rtf")
    if margins:
        opening = re.match(r"(?s)[^{]*\{[^{]*(?:\{\\fonttbl(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})?", body)
        lines = converted_blocks(f"{opening[0] if opening else '{'}{margins}}}".encode("latin-1"), "rtf")
        blocks += running_lines(without_marks(line)[0] for line in lines)
    return blocks


class _Rewriting:
    def __init__(self, text: str) -> None:
        self._text = text
        self._symbols = {int(n): name for n, name in _FONT.findall(text[:200_000]) if symbol_font(name)}
        table = found[1] if (found := re.search(r"\\colortbl([^}]*)", text)) else ""
        channels = (re.findall(r"\\(?:red|green|blue)(\d+)", entry) for entry in table.split(";"))
        self._colours = {n: "".join(f"{int(each):02x}" for each in three) for n, three in enumerate(channels)}
        self._has_shaded_cells = re.search(r"\\(?:clcbpat|clshdng|background)", text) is not None

    def tokens(self) -> Iterator[tuple[str, bool]]:
        """Give each token as anydoc is to have it, and whether it is of a header or a footer."""
        stack, state, at, skipped, was_raised = list[_State](), _State(), 0, 0, False
        while found := _TOKEN.match(self._text, at):
            token, word, number, at = found[0], found[1], found[2], found.end()
            if token == "{":
                stack.append(state)
                is_margin = re.match(r"\\(?:header|footer)[lrf]?\b", self._text[at : at + 10]) is not None
                state, skipped = replace(state, closing="", is_margin=state.is_margin or is_margin), 0
                if self._text.startswith(("\\*\\annotation", "\\object"), at):
                    is_comment = self._text[at + 1] == "*"
                    token, at = ("{ [Comment: {}", at + 13) if is_comment else (_unicode(OBJECT_MARK) + "{", at)
                    state = replace(state, closing="] ", is_deleted=False) if is_comment else state
            elif token == "}":
                yield state.closing + token, state.is_margin
                if len(stack) <= 1:
                    return
                state, skipped = stack.pop(), 0
                continue
            elif word == "bin":
                token, at = "", at + max(int(number or 0), 0)
            elif word and word != "u":
                state = _after(state, word, None if number is None else int(number))
                token = "\\par " if _MARGIN.fullmatch(word) else token.replace("\\striked", "\\strike")
                token = "" if word == "par" and state.closing else token
            elif state.is_text and token[0] not in "\r\n" and token != "\\*":
                if skipped and not word:  # it was dropped behind the last Unicode character
                    size = 1 if token[0] == "\\" else min(skipped, len(token))
                    token, skipped = "" if token[0] == "\\" else token[size:], skipped - size
                skipped = state.fallback if word else skipped
                token = _unicode(chr(int(number or 32) % 65536)) if word else token
                token, was_raised = self._shown(token, state, was_raised), state.is_raised
            yield token, state.is_margin
        raise UnreadableFile("the file is cut off before its end; download or copy it again")

    def _shown(self, token: str, state: _State, was_raised: bool) -> str:
        is_known = not state.is_in_shape and not (state.is_in_table and self._has_shaded_cells)
        ground = self._colours.get(state.ground) or self._colours.get(state.shade) or (WHITE if is_known else None)
        is_hidden = (
            state.is_hidden or state.size < 2 * LEAST_POINTS or are_alike(self._colours.get(state.colour), ground)
        )
        if state.is_deleted or (is_hidden and token.strip()):
            return _unicode(TRACKED_MARK if state.is_deleted else HIDDEN_MARK)
        if font := self._symbols.get(state.font):
            code = re.fullmatch(r"\\'(..)|\{\\uc0\\u(-?\d+) \}", token)
            plain = chr(int(code[1], 16) if code[1] else int(code[2]) % 65536) if code else token.removeprefix("\\")
            return _unicode(symbols_shown(plain, font))
        return as_raised(token) if state.is_raised and not was_raised else token


def _after(state: _State, word: str, number: int | None) -> _State:
    if word in _SWITCHES or word in _NUMBERS:
        changes = {_SWITCHES[word]: number != 0} if word in _SWITCHES else {_NUMBERS[word]: number or 0}
        return replace(state, **changes)
    match word:
        case "plain":
            return replace(
                state, is_hidden=False, is_deleted=False, is_raised=False, font=-1, colour=0, ground=0, size=24
            )
        case "nosupersub" | "sub":
            return replace(state, is_raised=False)
        case "pard":
            return replace(state, shade=0, is_in_table=False)
        case "intbl":
            return replace(state, is_in_table=True)
        case "shp":
            return replace(state, is_in_shape=True)
    return replace(state, is_text=False) if word in _TABLES else state


def _unicode(text: str) -> str:
    units = memoryview(text.encode("utf-16-le", "surrogatepass")).cast("h")
    return "{\\uc0" + "".join(f"\\u{unit} " for unit in units) + "}"
