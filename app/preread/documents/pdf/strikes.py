"""Find the characters that a line is drawn through."""

from collections.abc import Sequence

import numpy as np

from preread.documents.layout.geometry import Frame
from preread.documents.pdf.layer import Layer, overlaps
from preread.documents.text import Box


def struck_by_rules(layer: Layer, frame: Frame, rules: Sequence[Box]) -> tuple[set[int], list[Box]]:
    """Give the struck characters of the text that runs along `frame`, and the rules that strike none."""
    level = {rule: box for rule in rules if (box := frame.box(*rule))[2] - box[0] > box[3] - box[1]}
    if not level or not layer.words:
        return set(), list(rules)
    words = _turned(layer.boxes, frame)
    cores = words + (words[:, 3:] - words[:, 1:2]) * (0, 0.25, 0, -0.3)
    crossed = overlaps(np.array(list(level.values())) + np.array([0, -0.01, 0, 0.01]), cores)
    struck, strikes, listed = set(), set(), list(level)
    for at in np.flatnonzero(crossed.any(1)):
        indices = [index for number in np.flatnonzero(crossed[at]) for index in range(*layer.words[number][5:])]
        if found := _struck(layer, frame, level[listed[at]], indices):
            struck.update(found)
            strikes.add(listed[at])
    return struck, [rule for rule in rules if rule not in strikes]


def struck_in(layer: Layer, areas: Sequence[Box]) -> set[int]:
    """Give the characters whose middles lie in the areas of a StrikeOut annotation."""
    marked = np.array(areas).reshape(-1, 4)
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
    beyond = (end - start) - (max(edges) - min(edges))
    return struck if beyond < (max(1.2 * height, 0.4 * (end - start)) if through else 0.5 * height) else []
