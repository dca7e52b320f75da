"""Recognise a picture's text at any angle. What no engine recognises is left out and reported, never guessed."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from PIL import Image

from preread.documents.cleaning import one_line
from preread.documents.layout.fragments import Fragment, fragments_of
from preread.documents.layout.geometry import UNSPACED, Frame, Word
from preread.documents.layout.margins import Draft, draft_page
from preread.documents.layout.order import add_in_order
from preread.documents.layout.sheet import Sheet
from preread.documents.ocr import rapid, tesseract
from preread.documents.text import Box

UNREAD = (
    "some text could not be read, and is left out. If it is Cyrillic, Korean, Arabic, Greek, Hebrew, Hindi or Thai, "
    "install Tesseract with that language (tesseract-ocr and tesseract-ocr-rus, say) and read the file again"
)

_SURE, _UNSURE = 0.85, 0.6  # confidence in a line
_LEAST_TESSERACT = 0.7
_MOSTLY_SOUND = 0.85  # of the lines' length
_LEAST_DENSITY = 0.9  # letters for each line height of length. Of a script that it lacks, RapidOCR finds the digits
_LEVEL = 0.1  # radians
_SAMPLED_LINES = 4
_GREEK = re.compile("[\u0370-\u03ff]")  # RapidOCR knows the letters for formulas' sake, but not their accents


@dataclass(frozen=True)
class _Line:
    box: Box  # in the upright image
    text: str
    confidence: float

    @property
    def length(self) -> float:
        """Give the length in line heights."""
        return (self.box[2] - self.box[0]) / (self.box[3] - self.box[1])

    @property
    def is_dense(self) -> bool:
        letters = len(self.text.replace(" ", "")) + len(UNSPACED.findall(self.text)) - len(_GREEK.findall(self.text))
        return letters >= _LEAST_DENSITY * (self.length - 1) and letters > 0

    @property
    def is_sound(self) -> bool:
        return self.is_dense and self.confidence >= _SURE


def recognise_picture(image: Image.Image, frame: Frame, whole_page: bool = True) -> Draft:
    """Draft the picture. `frame` leads from shares of the RGB image to shares of its page. A whole page has margins."""
    darkest, lightest = np.percentile(np.asarray(image.convert("L")), [0, 50])
    outlines = rapid.find_lines(image) if lightest - darkest > 24 or lightest < 128 else []
    if not outlines:
        return Draft(Sheet())
    angle = _angle(outlines)
    upright, turn = _turned(image, angle)
    sample = [_crop(upright, box) for box in sorted(_boxes(outlines, turn), key=lambda b: b[0] - b[2])[:_SAMPLED_LINES]]
    if _legibility([line.rotate(180) for line in sample]) > _legibility(sample):
        upright, turn = _turned(image, angle := angle + math.pi)
    # Lines are found best when they are level: lying on their side, close ones run together.
    boxes = _boxes(outlines, turn) if abs(angle) < _LEVEL else _boxes(rapid.find_lines(upright), Frame())
    recognised = zip(boxes, _recognise(upright, boxes), strict=True)
    lines = [_Line(box, one_line(text), sure) for box, (text, sure) in recognised]
    is_legible = sum(e.length for e in lines if e.is_sound) >= _MOSTLY_SOUND * sum(e.length for e in lines)
    kept = [line for line in lines if line.is_sound or (is_legible and line.is_dense and line.confidence >= _UNSURE)]
    fragments = [Fragment(_words(line)) for line in kept]
    has_lost = any(line.length > 4 and line not in kept for line in lines)
    foreign = [line for line in lines if not line.is_sound and not (line.is_dense and is_legible)]
    longest = sorted(foreign, key=lambda line: -line.length)[:_SAMPLED_LINES]
    if has_lost and (script := _script([_crop(upright, line.box) for line in longest])):
        languages, is_upside_down = script
        if is_upside_down:
            upright, turn = _turned(image, angle + math.pi)
        found = tesseract.recognise_lines(upright, languages)
        if tesseract.confidence(found) >= _LEAST_TESSERACT:
            fragments = [each for words, sure in found if sure >= _UNSURE / 2 for each in fragments_of(words)]
            has_lost = any(sure < _UNSURE / 2 and len(words) > 2 for words, sure in found)
    sheet = Sheet(turn.inverse().then(Frame(1 / image.width, 0, 0, 1 / image.height)).then(frame))
    if whole_page:
        draft = draft_page(fragments, (0, 0, *upright.size), sheet)
    else:
        add_in_order(sheet, fragments)
        draft = Draft(sheet)
    draft.ocr = bool(fragments)
    draft.problems += [UNREAD] if has_lost else []
    return draft


def _angle(outlines: Sequence[np.ndarray]) -> float:
    """Give the angle of the lines' long sides, from 0 to pi. Vertical Chinese and Japanese counts as on its side."""
    sides = [max(np.diff(outline[:3], axis=0), key=np.linalg.norm) for outline in outlines]
    doubled = np.array([complex(*side) ** 2 for side in sides])  # a side and its reverse are one; long ones count more
    axis = np.sign(doubled.real.sum()) or 1
    along = doubled[doubled.real * axis > 0]
    angle = float(np.angle(along.sum())) / 2 if len(along) else 0.0
    return angle + math.pi * (angle < -math.pi / 4)


def _turned(image: Image.Image, angle: float) -> tuple[Image.Image, Frame]:
    """Turn the image so that lines at `angle` run to the right, and give the map from the old image to the new."""
    turn = Frame(math.cos(angle), -math.sin(angle), math.sin(angle), math.cos(angle))
    left, top, right, bottom = turn.box(0, 0, *image.size)
    turn = turn.then(Frame(e=-left, f=-top))
    a, b, c, d, e, f = turn.inverse()
    size = round(right - left), round(bottom - top)
    resample = Image.Resampling.BICUBIC
    return image.transform(size, Image.Transform.AFFINE, (a, c, e, b, d, f), resample, fillcolor="white"), turn


def _boxes(outlines: Sequence[np.ndarray], turn: Frame) -> list[Box]:
    turned = [np.array([turn.point(x, y) for x, y in outline.tolist()]) for outline in outlines]
    corners = ((points.min(0), points.max(0)) for points in turned)
    return [(left, top, right + 1, bottom + 1) for (left, top), (right, bottom) in corners]


def _crop(image: Image.Image, box: Box) -> Image.Image:
    return image.crop((max(box[0], 0), max(box[1], 0), min(box[2], image.width), min(box[3], image.height)))


def _recognise(image: Image.Image, boxes: Sequence[Box]) -> list[tuple[str, float]]:
    crops = [_crop(image, box) for box in boxes]
    return rapid.recognise([c.rotate(90, expand=True) if c.height > 3 * c.width else c for c in crops]) if crops else []


def _legibility(lines: Sequence[Image.Image]) -> float:
    return sum(len(text.replace(" ", "")) * confidence**4 for text, confidence in rapid.recognise(lines))


def _script(lines: Sequence[Image.Image]) -> tuple[list[str], bool] | None:
    """Give Tesseract's languages that recognise these lines, and whether the lines are upside down."""
    if not lines or not tesseract.installed_scripts():
        return None
    tops = list(accumulate((line.height + 20 for line in lines), initial=20))
    strip = Image.new("RGB", (max(line.width for line in lines) + 40, tops[-1]), "white")
    for line, top in zip(lines, tops, strict=False):
        strip.paste(line, (20, top))
    for is_upside_down in (False, True):
        tried = strip.rotate(180) if is_upside_down else strip
        rated = [
            (tesseract.confidence(tesseract.recognise_lines(tried, languages[:1], is_block=True)), languages)
            for languages in tesseract.installed_scripts()
        ]
        if max(rated)[0] >= _LEAST_TESSERACT:
            return max(rated)[1], is_upside_down
    return None


def _words(line: _Line) -> list[Word]:
    """Place the words by the usual widths of their letters, since the engine places only lines."""
    widths = (
        0.55 if c in " iljtfrI.,;:!'()-" else 2 if UNSPACED.match(c) else 1.4 if c in "mw" or c.isupper() else 1
        for c in line.text
    )
    edges = list(accumulate(widths, initial=0.0))
    left, top, right, bottom = line.box
    padding = min(0.15 * (bottom - top), (right - left) / 4)
    left, step = left + padding, (right - left - 2 * padding) / edges[-1]
    top, bottom = top + padding / 2, bottom - padding / 2
    xs = [left + step * edge for edge in edges]
    return [Word(word[0], xs[word.start()], top, xs[word.end()], bottom) for word in re.finditer(r"\S+", line.text)]
