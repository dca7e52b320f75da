"""Text that lies over other text is a watermark, or a second print of the same words that makes them bold."""

import math
from collections import Counter, defaultdict

import numpy as np

from preread.documents.pdf.layer import Layer, Run, overlaps
from preread.documents.pdf.lines import spelled

_LARGE = 1.8  # times the page's usual size
_GREY, _WHITE = 120, 245


def take_watermarks(layer: Layer) -> list[str]:
    """Take the watermarks out of the layer, and give their texts."""
    if len(layer.samples) < 2:
        return []
    sizes = (layer.boxes[:, 2:] - layer.boxes[:, :2]).min(1)
    is_large = (sizes > _LARGE * np.median(sizes)).tolist()  # a slanted word's box is large both ways
    odd = {a: words for a, words in layer.samples.items() if is_large[words[0]] or _is_light(layer.run(a))}
    if not odd or not (plain := [words[0] for address, words in layer.samples.items() if address not in odd]):
        return []
    usual = np.median([_size(layer, number) for number in plain[:: len(plain) // 20 + 1]])
    others = layer.boxes[[n for address, words in layer.samples.items() if address not in odd for n in words]]
    styles = {
        _style(layer, layer.words[words[0]][5])
        for address, words in odd.items()
        if _is_watermark(layer, address, usual, others)
    }
    if not styles:
        return []
    indices = layer.indices(odd, [number for words in odd.values() for number in words])
    marks = [index for index in indices if _style(layer, index) in styles]
    text = "".join(" " * (at - 1 != before) + layer.text[at] for before, at in zip([0, *marks], marks, strict=False))
    layer.drop({layer.addresses[index] for index in marks})
    layer.reload()
    return list(dict.fromkeys(spelled(text).split()))


def _is_watermark(layer: Layer, address: int, usual_size: float, others: np.ndarray) -> bool:
    """Say whether the run is slanted and large or light, or else large, light and across other words."""
    run, frame, words = layer.run(address), layer.frame(address), layer.samples[address]
    if not run.is_painted or min(run.colour[:3]) > _WHITE:
        return False
    is_large = _size(layer, words[0]) > _LARGE * usual_size
    if min(abs(frame.a), abs(frame.b)) > 0.2 * max(abs(frame.a), abs(frame.b)):
        return bool(is_large or _is_light(run))
    return bool(is_large and _is_light(run) and overlaps(layer.boxes[words], others).sum() > 1)


def _is_light(run: Run) -> bool:
    return min(run.colour[:3]) > _GREY or run.colour[3] < 200


def _size(layer: Layer, number: int) -> float:
    index = layer.words[number][5]
    return layer.size(index) * math.hypot(*layer.frame(layer.addresses[index])[2:4])


def _style(layer: Layer, index: int) -> tuple[object, ...]:
    frame = layer.frame(address := layer.addresses[index])
    return layer.run(address), layer.size(index), round(frame.a, 2), round(frame.b, 2)


def drop_second_prints(layer: Layer) -> None:
    """Keep, of the characters that are printed in one place, the one in the longest run."""
    if not (words := _stacked_words(layer.boxes)):
        return
    indices = layer.indices(words=words)
    lengths = Counter(layer.addresses)
    printed: dict[str, list[tuple[float, float]]] = defaultdict(list)
    again = {}
    for index in sorted(indices, key=lambda index: -lengths[layer.addresses[index]]):
        (x, y), (left, bottom, right, top) = layer.origin(index), layer.box(index, loose=True)
        across, down = min(0.7 * (right - left), 0.12 * (top - bottom)), 0.12 * (top - bottom)
        places = printed[layer.text[index]]
        is_ligature = layer.addresses[index - 1] == layer.addresses[index] and layer.origin(index - 1) == (x, y)
        if not is_ligature and any(abs(x - at) < across and abs(y - level) < down for at, level in places):
            again[index] = "\u200b"
        else:
            places.append((x, y))
    layer.correct(again)


def _stacked_words(boxes: np.ndarray) -> set[int]:
    """Give the words that overlap their neighbour on the same line by more than kerning does."""
    if len(boxes) < 2:
        return set()
    upward = np.argsort(boxes[:, 1])
    levels = np.empty(len(boxes), int)
    levels[upward] = np.cumsum(np.diff(boxes[upward, 1], prepend=0) > 1)
    order = np.lexsort((boxes[:, 0], levels))
    before, after = boxes[order[:-1]], boxes[order[1:]]
    is_stacked = (np.diff(levels[order]) == 0) & (before[:, 2] - after[:, 0] > 0.25 * (after[:, 3] - after[:, 1]))
    return set(np.flatnonzero(np.isin(levels, levels[order[1:]][is_stacked])).tolist())
