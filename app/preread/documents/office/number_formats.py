"""Write a number as its format in Excel shows it."""

import io
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import anydoc
import xlsxwriter

LOCAL_DATE, LOCAL_TIME = "yyyy-mm-dd", "yyyy-mm-dd hh:mm"  # for the formats that each computer shows in its own way

_LITERAL = r'"[^"]*"|\\.|[_*].|\[(?![hms]+\])[^\]]*\]'
_DATE_PART = re.compile(rf"(?i){_LITERAL}|am/pm|\[[hms]+\]|y+|m+|d+|h+|s+(?:\.0+)?|.")
_FIELD = re.compile(r"(?i)\[?[ymdhs]+(\]|\.0+)?$")
_EPOCH = datetime(1899, 12, 30)
_LAST_DAY = 2_958_465
_BATCH = 20_000


def as_formatted(numbers: Sequence[tuple[float, str]], days_later: int = 0) -> list[str]:
    """Give each number in its format. A workbook that counts from 1904 has its dates `days_later`."""
    shown: dict[tuple[float, str], str] = {}
    kinds = {code: _kind(code) for code in {code for _, code in numbers}}
    others = []
    for value, code in dict.fromkeys(numbers):
        if kinds[code] == "date" and 0 <= value + days_later < _LAST_DAY:
            shown[value, code] = _date(value, code, days_later)
        elif kinds[code] == "number":
            others.append((value, code))
        else:
            shown[value, code] = f"{value:.0f}" if value == round(value) and abs(value) < 1e15 else f"{value:.12g}"
    for start in range(0, len(others), _BATCH):
        shown.update(zip(batch := others[start : start + _BATCH], _by_anydoc(batch), strict=True))
    return [shown[number] for number in numbers]


def _kind(code: str) -> str:
    bare = re.sub(_LITERAL, "", code).lower()
    if (bare.partition(";")[0] in ("general", "@") and len(code) <= len("general")) or not code:
        return "general"
    return "date" if re.search("[ymdhs]", bare.replace("general", "")) else "number"


def _by_anydoc(numbers: Sequence[tuple[float, str]]) -> Iterator[str]:
    """anydoc applies Excel's formats, but only to a workbook, so it is given one."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        formats = {code: book.add_format({"num_format": code}) for code in {code for _, code in numbers}}
        for row, (value, code) in enumerate(numbers):
            sheet.write_row(row, 0, ["<", None, ">"])  # so that a number that is shown as nothing keeps its place
            sheet.write_number(row, 1, value, formats[code])
    [table] = (block.table for block in anydoc.to_document(file.getvalue(), "xlsx").blocks if block.table)
    for _, slot, _ in table.grid:
        blocks = slot.cell.blocks if slot.cell else []
        yield "".join(run.text or "" for block in blocks for run in block.content or ()).strip()


def _date(value: float, code: str, days_later: int) -> str:
    """Write a date or a time. anydoc would write them all in one way."""
    seconds = round(value * 86400)
    moment = _EPOCH + timedelta(days_later + (value < 60 and not days_later), seconds)  # Excel has a 29 February 1900
    parts = _DATE_PART.findall(code.partition(";")[0])
    letters = [part.lower().strip("[]") for part in parts if _FIELD.match(part)]
    hour = (moment.hour - 1) % 12 + 1 if "am/pm" in code.lower() else moment.hour
    written, at = [], 0
    for part in parts:
        if not _FIELD.match(part):
            literal = {'"': part[1:-1], "\\": part[1:], "_": " ", "*": "", "[": ""}.get(part[0], part)
            written.append(("AM", "PM")[moment.hour >= 12] if part.lower() == "am/pm" else literal)
            continue
        kind, size = letters[at][0], len(letters[at].partition(".")[0])
        is_minute = (
            kind == "m" and size < 3 and ("h" in "".join(letters[:at][-1:]) or "s" in "".join(letters[at + 1 : at + 2]))
        )
        at += 1
        if part[0] == "[":
            written.append(f"{seconds // {'h': 3600, 'm': 60, 's': 1}[kind]:0{size}}")
        elif kind == "y" or (kind in "md" and size > 2):
            written.append(f"{moment:%{ {'y': 'yY', 'm': 'bB', 'd': 'aA'}[kind][size > (2 if kind == 'y' else 3)] }}")
        else:
            number = (
                moment.minute
                if is_minute
                else {"m": moment.month, "d": moment.day, "h": hour, "s": moment.second}[kind]
            )
            written.append(f"{number:0{min(size, 2)}}")
    return "".join(written).strip()
