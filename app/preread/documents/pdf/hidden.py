"""Find the characters that the page does not show. Geometry names the suspects, and rendering decides."""

from collections.abc import Callable, Sequence

import numpy as np
from pypdfium2 import raw

from preread.documents.layout.geometry import Frame, area_of
from preread.documents.pdf.calls import as_object
from preread.documents.pdf.drawings import Cover, is_clipped, is_pale
from preread.documents.pdf.layer import Layer, overlaps
from preread.documents.pdf.lines import BLACKED_OUT
from preread.documents.pdf.sight import CONTRAST, Sight

_INK = 48  # of a scan, whose paper is not even
_LIKE = 48  # a colour that is so near to its ground is suspect
_DARK = 80
_LEAST_SIZE = 1.5  # points
_SCAN = 0.3  # of the page's area


def leave_out_hidden(layer: Layer, shown: Frame, covers: Sequence[Cover], has_layers: bool) -> bool:
    """Blank what is hidden, and say whether anything was. `covers` are the annotations that paint over the page."""
    covers = [*layer.drawings.covers, *covers]
    if not (hidden := _hidden(layer, shown, covers, has_layers)):
        return False
    if _make_way(layer, hidden):
        layer.reload()
        hidden = _hidden(layer, shown, covers, has_layers)
    for index in list(hidden):  # one bar over several words is one redaction
        if hidden[index] == hidden.get(index + 2) == BLACKED_OUT and layer.text[index + 1] == " ":
            hidden[index + 1] = BLACKED_OUT
    layer.correct(hidden)
    return True


def _make_way(layer: Layer, hidden: dict[int, str]) -> bool:
    """Shift hidden runs that lie under other text: PDFium drops a character where the same one stood before."""
    has_hidden = np.array([word[5] in hidden for word in layer.words])
    has_shown = np.array([word[6] - 1 not in hidden for word in layer.words])
    if not overlaps(layer.boxes[has_hidden], layer.boxes[has_shown]).any():
        return False
    runs = {layer.addresses[index]: index for index in hidden}
    needed = {layer.addresses[index] for index in layer.indices(runs) if hidden.get(index) != " "}
    for address, index in runs.items():
        if address not in needed:
            layer.drop([address])
        else:
            _, bottom, _, top = layer.box(index, loose=True)
            to_form = layer.drawings.frames.get(address, Frame())._replace(e=0, f=0).inverse()
            raw.FPDFPageObj_Transform(as_object(address), 1, 0, 0, 1, *to_form.point(0, 0.08 * (top - bottom)))
    return True


def _hidden(layer: Layer, shown: Frame, covers: Sequence[Cover], has_layers: bool) -> dict[int, str]:
    """Give what is to stand for each hidden character."""
    if not layer.samples:
        return {}

    def may_be_faint(address: int) -> bool:
        return (
            has_layers or address in layer.drawings.masked or is_pale(layer.run(address).colour) or is_clipped(address)
        )

    def words_of(is_chosen: Callable[[int], bool]) -> set[int]:
        return {number for address, numbers in layer.samples.items() if is_chosen(address) for number in numbers}

    inkless, orders = words_of(lambda address: not layer.run(address).is_painted), layer.drawings.orders
    covered, faint = _suspects(layer, covers)
    below = [
        index
        for number in covered.keys() - inkless
        for index in layer.indices(words=[number])
        if orders[layer.addresses[index]] < covered[number]
    ]
    others = [at for at in layer.indices(words=words_of(may_be_faint) - inkless) if may_be_faint(layer.addresses[at])]
    # Apart, since new text may lie in the place of the old, and would show for it.
    hidden = _unseen(layer, shown, below)
    hidden |= _unseen(layer, shown, sorted({*others, *layer.indices(words=faint - inkless)}.difference(below)))
    scans = [box for box in layer.drawings.pictures if area_of(shown.box(*box)) > _SCAN]
    in_scans = overlaps(layer.boxes, np.array(scans).reshape(-1, 4))
    behind = {number for number in covered if in_scans[number].any() and layer.words[number][5] in hidden}
    if inkless or behind:
        for number, stand_in in _of_scan(layer, shown, sorted(inkless | behind)).items():
            layer.is_of_scan |= not stand_in
            for index in range(*layer.words[number][5:]):
                hidden[index] = stand_in
    return {index: stand_in for index, stand_in in hidden.items() if stand_in}


def _suspects(layer: Layer, covers: Sequence[Cover]) -> tuple[dict[int, float], set[int]]:
    """Give the words that later paint lies over, with its order, and those that are tiny, off the page or faint."""
    boxes, (left, bottom, right, top) = layer.boxes, layer.page.get_bbox()
    is_off = (boxes[:, :2] < (left, bottom)).any(1) | (boxes[:, 2:] > (right, top)).any(1)
    is_faint = is_off | ((boxes[:, 2:] - boxes[:, :2]).min(1) < _LEAST_SIZE)
    latest = np.zeros(len(boxes))
    if covers:
        by_order = sorted(layer.samples, key=layer.drawings.orders.__getitem__, reverse=True)
        runs = {number: address for address in by_order for number in layer.samples[address]}  # each word's earliest
        orders, colours = np.zeros(len(boxes)), np.zeros((len(boxes), 3))
        orders[list(runs)] = [layer.drawings.orders[address] for address in runs.values()]
        colours[list(runs)] = [layer.run(address).colour[:3] for address in runs.values()]
        inset = 0.3 * (boxes[:, 2:] - boxes[:, :2]).min(1, keepdims=True)
        cores = boxes + inset * (1, 1, -1, -1)
        for start in range(0, len(covers), 1000):  # a map has hundreds of thousands
            some = covers[start : start + 1000]
            words, met = np.nonzero(overlaps(cores, np.array([cover.box for cover in some])))
            above = np.array([cover.order for cover in some], float)[met]
            grounds = np.array([cover.colour[:3] if cover.colour else (np.inf,) * 3 for cover in some])[met]
            np.maximum.at(latest, words, above * (above > orders[words]))
            is_faint[words[abs(grounds - colours[words]).max(1) < _LIKE]] = True
    return {int(number): latest[number] for number in np.flatnonzero(latest)}, set(np.flatnonzero(is_faint).tolist())


def _unseen(layer: Layer, shown: Frame, indices: list[int]) -> dict[int, str]:
    """Give the characters without which the page looks the same."""
    boxes = {index: box for index in indices if area_of(box := layer.box(index)) > 0}
    left, bottom, right, top = layer.page.get_bbox()
    hidden = {
        at: " " for at, box in boxes.items() if box[2] < left or box[0] > right or box[3] < bottom or box[1] > top
    }
    if not (boxes := {index: box for index, box in boxes.items() if index not in hidden}):
        return hidden
    sight = Sight(layer, shown, list(boxes.values()))
    without = Sight(layer, shown, list(boxes.values()), {layer.addresses[index] for index in boxes})
    changed = (abs(sight.pixels - without.pixels) > CONTRAST).any(2)
    for index, box in boxes.items():
        ink = changed[where := sight.within(box)]
        left, bottom, right, top = layer.box(index, loose=True)
        if not ink.size or max(right - left, top - bottom) < _LEAST_SIZE:
            hidden[index] = " "
        elif min(ink.any(0).mean(), ink.any(1).mean()) < 0.3:
            hidden[index] = BLACKED_OUT if np.median(sight.pixels[where].max(2)) < _DARK else " "
    return hidden


def _of_scan(layer: Layer, shown: Frame, numbers: list[int]) -> dict[int, str]:
    """Keep the invisible words behind which a picture has ink, as a scan has behind its OCR layer.

    Give what is to stand for the characters of each word, or nothing where it is kept.
    """
    boxes = [layer.words[number][1:5] for number in numbers]
    sight = Sight(layer, shown, boxes, layer.drawings.orders)
    grey, found = sight.pixels[..., 1], {}
    for number, box in zip(numbers, boxes, strict=True):
        pixels = grey[sight.within(box)]
        if pixels.size and min((np.ptp(pixels, axis=axis) > _INK).mean() for axis in (0, 1)) > 0.08:
            found[number] = ""
        else:
            found[number] = BLACKED_OUT if pixels.size and np.median(pixels) < _DARK else " "
    for before, number, after in zip([-1, *numbers], numbers, [*numbers[1:], -1], strict=False):
        is_alone = "" in (found.get(before), found.get(after)) and " " not in (found.get(before), found.get(after))
        if is_alone and found[number] == " ":  # an OCR layer's boxes are not exact
            found[number] = ""
    return found
