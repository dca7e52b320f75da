"""Find the characters that a line is drawn through."""

from collections.abc import Sequence

import numpy as np

from preread.documents.layout.geometry import Frame
from preread.documents.pdf.layer import Layer, overlaps
from preread.documents.pdf.sight import CONTRAST, Sight
from preread.documents.text import Box


def struck_by_lines(layer: Layer, frame: Frame, shown: Frame, lines: Sequence[Box]) -> dict[Box, list[int]]:
    """Give the lines that strike text which runs along `frame`, each with its characters."""
    level = {rule: box for rule in lines if (box := frame.box(*rule))[2] - box[0] > box[3] - box[1]}
    if not level or not layer.words:
        return {}
    words = _turned(layer.boxes, frame)
    cores = words + (words[:, 3:] - words[:, 1:2]) * (0, 0.25, 0, -0.3)
    crossed = overlaps(np.array(list(level.values())) + np.array([0, -0.01, 0, 0.01]), cores)
    strikes, listed = {}, list(level)
    for at in np.flatnonzero(crossed.any(1)):
        indices = [index for number in np.flatnonzero(crossed[at]) for index in range(*layer.words[number][5:])]
        if found := _struck(layer, frame, level[listed[at]], indices):
            strikes[listed[at]] = found
    if not strikes:
        return {}
    # A line may be white, clipped or painted over.
    sight = Sight(layer, shown, list(strikes), layer.drawings.orders)
    return {line: found for line, found in strikes.items() if _is_seen(sight, line)}


def _is_seen(sight: Sight, line: Box) -> bool:
    pixels = sight.pixels[sight.within((line[0] - 1.5, line[1] - 1.5, line[2] + 1.5, line[3] + 1.5))]
    return bool(pixels.size and (np.ptp(pixels, axis=int(np.argmin(pixels.shape[:2]))).max(1) > CONTRAST).mean() > 0.4)


def struck_in(layer: Layer, areas: Sequence[Box]) -> set[int]:
    """Give the characters whose middles lie in the areas of a StrikeOut annotation."""
    if not areas:
        return set()
    marked = np.array(areas)
    indices = [at for n in np.flatnonzero(overlaps(layer.boxes, marked).any(1)) for at in range(*layer.words[n][5:])]
    boxes = np.array([layer.box(index, loose=True) for index in indices]).reshape(-1, 4)
    middles = np.tile((boxes[:, :2] + boxes[:, 2:]) / 2, 2)
    return {indices[at] for at in np.flatnonzero(overlaps(middles, marked).any(1))}


def _turned(boxes: np.ndarray, frame: Frame) -> np.ndarray:
    corners = boxes.reshape(-1, 2, 2) @ np.array([frame[:2], frame[2:4]])
    return np.concatenate([corners.min(1), corners.max(1)], axis=1)


def _struck(layer: Layer, frame: Frame, rule: Box, indices: list[int]) -> list[int]:
    """Give those that it strikes. An underline misses their ink, and a chart's line runs far beyond them."""
    start, end, level = rule[0], rule[2], (rule[1] + rule[3]) / 2
    struck, through, edges, height = [], [], [], 0.0
    for index in indices:
        left, top, right, bottom = frame.box(*layer.box(index, loose=True))
        rise = frame.point(*layer.origin(index))[1] - level
        if start < (left + right) / 2 < end and 0.1 * (bottom - top) < rise < 0.5 * (bottom - top):
            _, ink_top, _, ink_bottom = frame.box(*layer.box(index))
            struck.append(index)
            through += [ink_top < level < ink_bottom] if layer.text[index].isalnum() else []
            edges += [left, right]
            height = max(height, bottom - top)
    if not struck or 2 * sum(through) < len(through):
        return []
    before, behind = min(edges) - start, end - max(edges)
    is_whole = min(before, behind) > -0.15 * height
    return struck if is_whole and before + behind < max(0.7 * height, 0.4 * (end - start) * bool(through)) else []
