"""Text that lies over other text is a watermark, or a second print of the same words that makes them bold."""

import math
from collections import Counter, defaultdict

import numpy as np

from preread.documents.pdf.drawings import is_pale
from preread.documents.pdf.layer import Layer, Run, overlaps
from preread.documents.pdf.lines import spelled

_LARGE = 1.8  # times the page's usual size
_GREY = 120


def take_watermarks(layer: Layer) -> list[str]:
    """Take the watermarks out of the layer, and give their texts."""
    runs = {address: layer.run(address) for address in layer.samples}
    odd = {address: run for address, run in runs.items() if run.is_painted and (_is_slanted(run) or _is_light(run))}
    if not odd or len(odd) == len(runs):
        return []
    plain = [numbers[0] for address, numbers in layer.samples.items() if address not in odd]
    usual = np.median([_size(layer, number) for number in plain[:: len(plain) // 20 + 1]])
    others = layer.boxes[[n for address, numbers in layer.samples.items() if address not in odd for n in numbers]]
    styles = set()
    for address, run in odd.items():
        is_large = _size(layer, layer.samples[address][0]) > _LARGE * usual
        if _is_slanted(run):
            is_watermark = is_large or _is_light(run)
        else:
            is_watermark = is_large and overlaps(layer.boxes[layer.samples[address]], others).sum() > 1
        if is_watermark:
            styles.add(_style(layer, address, layer.words[layer.samples[address][0]][5]))
    if not styles:
        return []
    words = {number for address in odd for number in layer.samples[address]}
    marks = [at for at in layer.indices(odd, words) if _style(layer, layer.address_at(at), at) in styles]
    text = "".join(" " * (at - 1 != before) + layer.text[at] for before, at in zip([0, *marks], marks, strict=False))
    layer.switch({layer.address_at(index) for index in marks}, False)
    layer.reload()
    return list(dict.fromkeys(spelled(text).split()))


def _is_slanted(run: Run) -> bool:
    return min(abs(run.frame.a), abs(run.frame.b)) > 0.2 * max(abs(run.frame.a), abs(run.frame.b))


def _is_light(run: Run) -> bool:
    return is_pale(run.colour) or min(run.colour[:3]) > _GREY or run.colour[3] < 200


def _size(layer: Layer, number: int) -> float:
    index = layer.words[number][5]
    return layer.size(index) * math.hypot(*layer.run_at(index).frame[2:4])


def _style(layer: Layer, address: bytes, index: int) -> tuple[object, ...]:
    run = layer.run(address)
    return run.colour, run.font, layer.size(index), round(run.frame.a, 2), round(run.frame.b, 2)


def drop_second_prints(layer: Layer) -> None:
    """Keep, of the characters that are printed in one place, the one in the longest run."""
    if not (words := _stacked_words(layer.boxes)):
        return
    indices = layer.indices(words=words)
    lengths = Counter(map(layer.address_at, range(len(layer.text))))
    printed: dict[str, list[tuple[float, float]]] = defaultdict(list)
    again = {}
    for index in sorted(indices, key=lambda index: -lengths[layer.address_at(index)]):
        (x, y), (left, bottom, right, top) = layer.origin(index), layer.box(index, loose=True)
        across, down = min(0.7 * (right - left), 0.12 * (top - bottom)), 0.12 * (top - bottom)
        places = printed[layer.text[index]]
        if any(abs(x - at) < across and abs(y - level) < down and layer.origin(index - 1) != (x, y) for at, level in places):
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
