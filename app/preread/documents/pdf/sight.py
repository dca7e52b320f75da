"""What a reader sees is told from the page as it is rendered."""

import math
from collections.abc import Iterable, Sequence
from contextlib import closing

import numpy as np

from preread.documents.layout.geometry import Frame
from preread.documents.pdf.layer import Layer
from preread.documents.text import Box

CONTRAST = 16  # of 255: less is not seen
_SCALE, _MOST_PIXELS = 2.0, 3000  # pixels to a point, and along the page


class Sight:
    """A sight is a part of the page as it is rendered, with some runs switched off."""

    def __init__(self, layer: Layer, shown: Frame, boxes: Sequence[Box], without: Iterable[int] = ()) -> None:
        width, height = layer.page.get_size()
        scale, without = (
            min(_SCALE, _MOST_PIXELS / max(width, height)),
            [each for each in without if each not in layer.dropped],
        )
        corners = np.array(boxes)
        area = shown.box(*corners[:, :2].min(0), *corners[:, 2:].max(0))
        left, top = (min(max(edge - 0.01, 0), 0.98) for edge in area[:2])
        right, bottom = (min(max(edge + 0.01, 0.02), 1) for edge in area[2:])
        crop = left * width, (1 - bottom) * height, (1 - right) * width, top * height
        layer.switch(without, False)
        try:
            with closing(layer.page.render(scale, crop=crop, may_draw_forms=False)) as bitmap:
                self.pixels = bitmap.to_numpy()[..., :3].astype(np.int16)
        finally:
            layer.switch(without, True)
        across, down = math.ceil(width * scale), math.ceil(height * scale)
        self._frame = shown.then(Frame(across, 0, 0, down, -math.ceil(crop[0] * scale), -math.ceil(crop[3] * scale)))

    def within(self, box: Box) -> tuple[slice, slice]:
        left, top, right, bottom = (max(0.0, edge) for edge in self._frame.box(*box))
        return slice(int(top), math.ceil(bottom)), slice(int(left), math.ceil(right))
