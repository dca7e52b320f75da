"""A formula, in Office's markup or in MathML, is written on one line as people type it: (a+b)/2, x^2, √(y)."""

import re
from itertools import pairwise
from typing import Any

from lxml import etree

_SIMPLE = re.compile(r"[-−]?[\w.,]+|\([^()]*\)")
_SCRIPTS = {  # the signs before the parts behind the base
    **dict.fromkeys(("sSup", "msup", "limUpp", "mover"), "^"),
    **dict.fromkeys(("sSub", "msub", "limLow", "munder"), "_"),
    **dict.fromkeys(("sSubSup", "msubsup", "munderover"), "_^"),
    **dict.fromkeys(("f", "mfrac"), "/"),
}
_SEPARATORS = {"m": "; ", "mtable": "; ", "eqArr": "; ", "mr": ", ", "mtr": ", ", "oMathPara": "; ", "func": " "}
_SILENT = re.compile(r"\w+Pr|annotation.*|del|mphantom")


def linear(element: Any) -> str:
    name = etree.QName(element).localname
    if name in ("t", "mi", "mn", "mo", "mtext"):
        return str(element.text or "")
    children = (child for child in element.iterchildren(etree.Element))
    parts = [linear(child) for child in children if not _SILENT.fullmatch(etree.QName(child).localname)]
    if name in _SCRIPTS and parts:
        sign = " choose " if _setting(element, "type", "") == "noBar" else _SCRIPTS[name]
        signs = [sign] if len(parts) == 2 else sign
        return _grouped(parts[0]) + "".join(s + _grouped(part) for s, part in zip(signs, parts[1:], strict=False))
    if name == "nary" and len(parts) == 3:
        limits = "".join(sign + _grouped(part) for sign, part in zip("_^", parts, strict=False) if part)
        return f"{_setting(element, 'chr', '∫')}{limits} {parts[2]}"
    if name in ("rad", "mroot", "msqrt"):
        index, body = (
            (parts if name == "rad" else parts[::-1]) if name != "msqrt" and len(parts) == 2 else ("", "".join(parts))
        )
        return f"({body})^(1/{index})" if index else f"√({body})"
    if name in ("d", "mfenced"):
        inside = _setting(element, "sepChr", ", ").join(parts)
        return _setting(element, "begChr", "(") + inside + _setting(element, "endChr", ")")
    accent = _setting(element, "chr", "\u0302") if name == "acc" else "\u0305" * (name == "bar")
    return (_SEPARATORS[name].join(parts) if name in _SEPARATORS else _side_by_side(parts)) + accent


def _side_by_side(parts: list[str]) -> str:
    """Keep a fraction or a power apart from its neighbour: two and a half is not 21/2."""
    text = ""
    for before, part in pairwise(["", *filter(None, parts)]):
        is_compound = "/" in part or any(sign in before for sign in "/^_")
        text += " " * (is_compound and before[-1:].isalnum() and part[0].isalnum()) + part
    return text


def _grouped(text: str) -> str:
    return text if _SIMPLE.fullmatch(text) or len(text) < 2 else f"({text})"


def _setting(element: Any, name: str, default: str) -> str:
    found = element.find(f"{{*}}{etree.QName(element).localname}Pr/{{*}}{name}")
    return default if found is None else str(next(iter(found.attrib.values()), default))
