"""Tesseract, where it is installed, recognises the scripts that RapidOCR lacks."""

import io
import os
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from PIL import Image

from preread.documents.cleaning import one_line
from preread.documents.layout.geometry import Word
from preread.programs import NO_CONSOLE, find_program, search_path

# Of each script's languages, those that are installed are used together.
_SCRIPTS = (("rus", "ukr", "bul", "srp"), ("kor",), ("ara", "fas"), ("ell",), ("heb",), ("hin",), ("tha",))
_MOST_LANGUAGES = 2
_TIMEOUT_S = 100


def _program() -> str | None:
    usual = Path(os.environ.get("PROGRAMFILES", "/"), "Tesseract-OCR")  # its Windows installer leaves PATH alone
    return find_program("tesseract", [*search_path(), usual])


def _run(*arguments: str, given: bytes = b"") -> str:
    """Give Tesseract's output, or nothing where it is missing or fails: the page then gets its warning."""
    if (program := _program()) is None:
        return ""
    try:
        return subprocess.run(
            [program, *arguments],
            input=given,
            capture_output=True,
            timeout=_TIMEOUT_S,
            check=True,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # its threads cost more than they gain
            creationflags=NO_CONSOLE,
        ).stdout.decode("utf-8", "replace")
    except (OSError, subprocess.SubprocessError):
        return ""


@cache
def installed_scripts() -> list[list[str]]:
    """Give each script as its languages, with English last where that is installed."""
    present = set(_run("--list-langs").split())
    scripts = ([code for code in codes if code in present][:_MOST_LANGUAGES] for codes in _SCRIPTS)
    return [[*codes, *present & {"eng"}] for codes in scripts if codes]


def recognise_lines(
    image: Image.Image, languages: Sequence[str], is_block: bool = False
) -> list[tuple[list[Word], float]]:
    """Give an upright image's lines, each with its words from the left and the confidence in them."""
    image.convert("L").save(given := io.BytesIO(), "PPM")
    segmentation = "6" if is_block else "3"
    options = ["-l", "+".join(languages), "--dpi", "250", "--psm", segmentation, "-c", "tessedit_create_tsv=1"]
    heights: dict[tuple[str, ...], tuple[float, float]] = {}
    lines: dict[tuple[str, ...], list[tuple[Word, float]]] = defaultdict(list)
    for row in _run("stdin", "stdout", *options, given=given.getvalue()).splitlines()[1:]:
        level, _, *place, _, left, top, width, height, confidence, text = row.split("\t", 11)
        if level == "4":
            heights[tuple(place)] = float(top), float(top) + float(height)
        elif text := one_line(text):
            upper, lower = heights[tuple(place)]
            margin = 0.15 * (lower - upper)  # its boxes fit the ink, where a PDF's hold the whole line
            word = Word(text, float(left), upper - margin, float(left) + float(width), lower + margin)
            lines[tuple(place)].append((word, float(confidence) / 100))
    return [
        (sorted((word for word, _ in line), key=lambda word: word.left), _mean([(len(w.text), c) for w, c in line]))
        for line in lines.values()
    ]


def confidence(lines: Sequence[tuple[list[Word], float]]) -> float:
    return _mean([(sum(len(word.text) for word in words), sure) for words, sure in lines])


def _mean(weighted: Sequence[tuple[int, float]]) -> float:
    return sum(weight * value for weight, value in weighted) / (sum(weight for weight, _ in weighted) or 1)
