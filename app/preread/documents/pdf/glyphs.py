"""Some fonts say that a glyph is another character than it shows."""

import re

from preread.documents.pdf.layer import Layer
from preread.documents.symbols import symbol_font, symbols_shown

_ALEF_LAM = re.compile("[\u0622\u0623\u0625\u0627]\u0644")


def correct_glyphs(layer: Layer) -> None:
    corrections = {}
    if fonts := {address: font for address in layer.samples if (font := symbol_font(layer.run(address).font))}:
        corrections |= _symbols(layer, layer.indices(fonts))
    corrections |= _symbols(layer, [match.start() for match in re.finditer("[\uf020-\uf0ff]", layer.text)])
    for pair in _ALEF_LAM.finditer(layer.text):  # PDFium opens the lam-alef ligature, and then reverses the line
        if layer.origin(pair.start()) == layer.origin(pair.start() + 1):
            corrections |= {pair.start(): pair[0][1], pair.start() + 1: pair[0][0]}
    layer.correct(corrections)


def _symbols(layer: Layer, indices: list[int]) -> dict[int, str]:
    """Give the symbols. Where PDFium has decoded Symbol itself, its signs are right, and it gives no Latin letter."""
    found = {}
    for index in (index for index in indices if layer.addresses[index] in layer.drawings.orders):
        character, font = layer.text[index], layer.run(layer.addresses[index]).font
        is_decoded = symbol_font(font) == "Symbol" and not re.match("[A-Za-z\uf020-\uf0ff]", character)
        if not is_decoded and (shown := symbols_shown(character, font)) != character:
            found[index] = shown
    return found
