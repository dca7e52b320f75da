"""Some fonts say that a glyph is another character than it shows."""

import re

from preread.documents.pdf.layer import Layer
from preread.documents.symbols import symbol_font, symbols_shown

_ACCENTS = dict(zip("˜ˆ¨´`¯˙ˇ˘˚¸", "\u0303\u0302\u0308\u0301\u0300\u0304\u0307\u030c\u0306\u030a\u0327", strict=True))
_SPACING_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
_ALEF_LAM = re.compile("[\u0622\u0623\u0625\u0627]\u0644")


def correct_glyphs(layer: Layer) -> None:
    corrections = _symbols(layer, layer.indices({each for each in layer.samples if symbol_font(layer.run(each).font)}))
    corrections |= _symbols(layer, [match.start() for match in re.finditer("[\uf020-\uf0ff]", layer.text)])
    for pair in _ALEF_LAM.finditer(layer.text):  # PDFium opens the lam-alef ligature, and then reverses the line
        if layer.origin(pair.start()) == layer.origin(pair.start() + 1):
            corrections |= {pair.start(): pair[0][1], pair.start() + 1: pair[0][0]}
    for accent in _SPACING_ACCENT.finditer(layer.text):
        corrections |= _accented(layer, accent.start())
    layer.correct(corrections)


def _accented(layer: Layer, at: int) -> dict[int, str]:
    """Put an accent that is drawn apart, as TeX does it, behind the letter that it stands over."""
    left, _, right, _ = layer.box(at)
    for other in (index for index in (at + 1, at - 1) if index >= 0 and layer.text[index : index + 1].isalpha()):
        if layer.box(other)[0] < (left + right) / 2 < layer.box(other)[2]:
            letter = layer.text[other].replace("ı", "i")
            return {min(at, other): letter, max(at, other): _ACCENTS[layer.text[at]]}
    return {}


def _symbols(layer: Layer, indices: list[int]) -> dict[int, str]:
    """Give the symbols. Where PDFium has decoded Symbol itself, its signs are right, and it gives no Latin letter."""
    found = {}
    for index in (index for index in indices if layer.addresses[index] in layer.drawings.orders):
        character, font = layer.text[index], layer.run(layer.addresses[index]).font
        font = "Symbol" if font == "OpenSymbol" else font  # LibreOffice draws Symbol's codes with it
        is_decoded = symbol_font(font) == "Symbol" and not re.match("[A-Za-z\uf020-\uf0ff]", character)
        if not is_decoded and (shown := symbols_shown(character, font)) != character:
            found[index] = shown
    return found
