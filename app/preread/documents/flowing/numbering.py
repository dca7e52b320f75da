"""Work out Word's automatic numbers, such as a contract's "4.2 (b)": the file holds only the rules for them."""

import re
from collections import defaultdict
from typing import Any

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9}
_ROMAN |= {"v": 5, "iv": 4, "i": 1}


def _value(element: Any, path: str, default: str = "") -> str:
    found = None if element is None else element.find("/".join(W + step for step in path.split("/")))
    return default if found is None else str(found.get(f"{W}val", default))


class Numbering:
    """A numbering counts as it labels, so it must be given a document's paragraphs in order."""

    def __init__(self, numbering: Any, styles: Any) -> None:
        self._lists = {element.get(f"{W}numId"): element for element in numbering.iter(f"{W}num")}
        self._rules = {element.get(f"{W}abstractNumId"): element for element in numbering.iter(f"{W}abstractNum")}
        self._styles = {} if styles is None else {s.get(f"{W}styleId"): s for s in styles.iter(f"{W}style")}
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)  # lists with the same rules count together
        self._begun: set[tuple[str, int]] = set()

    def label(self, paragraph: Any) -> str:
        name, level = self._inherited(paragraph, "numId"), int(self._inherited(paragraph, "ilvl") or 0)
        if name not in self._lists or (rule := self._level(name, level)) is None:
            return ""
        counts = self._counts[_value(self._lists[name], "abstractNumId")]
        restart = _value(self._lists[name].find(f"{W}lvlOverride[@{W}ilvl='{level}']"), "startOverride")
        if restart and (name, level) not in self._begun:
            counts[level] = int(restart)
        else:
            counts[level] = counts[level] + 1 if level in counts else int(_value(rule, "start", "1"))
        self._begun.add((name, level))
        for deeper in [each for each in counts if each > level]:
            del counts[deeper]
        if _value(rule, "numFmt") == "bullet":
            return "-"

        def number(match: re.Match[str]) -> str:
            level_rule = self._level(name, at := int(match[1]) - 1)
            form = "decimal" if rule.find(f"{W}isLgl") is not None else _value(level_rule, "numFmt")
            return written(counts.get(at, int(_value(level_rule, "start", "1"))), form)

        return re.sub(r"%(\d)", number, _value(rule, "lvlText"))

    def _inherited(self, paragraph: Any, name: str) -> str:
        found, style, seen = _value(paragraph, f"pPr/numPr/{name}"), _value(paragraph, "pPr/pStyle"), set()
        while not found and style in self._styles and style not in seen:
            seen.add(style)
            found, style = _value(self._styles[style], f"pPr/numPr/{name}"), _value(self._styles[style], "basedOn")
        return found

    def _level(self, name: str, level: int) -> Any:
        holders = self._lists[name], self._rules.get(_value(self._lists[name], "abstractNumId"))
        found = (holder.find(f".//{W}lvl[@{W}ilvl='{level}']") for holder in holders if holder is not None)
        return next((rule for rule in found if rule is not None), None)


def written(number: int, form: str) -> str:
    text = "" if form == "none" else f"{number:02}" if form == "decimalZero" else str(number)
    if form.endswith("Letter") and number > 0:
        text = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif form.endswith("Roman"):
        text = ""
        for letters, value in _ROMAN.items():
            text, number = text + letters * (number // value), number % value
    return text.upper() if form.startswith("upper") else text
