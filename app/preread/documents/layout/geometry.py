"""Words have places on a page, and frames map those places."""

import re
from typing import NamedTuple

from preread.documents.text import Box

UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uff65]")


class Frame(NamedTuple):
    """A frame is an affine map: x' = a x + c y + e, y' = b x + d y + f."""

    a: float = 1
    b: float = 0
    c: float = 0
    d: float = 1
    e: float = 0
    f: float = 0

    def point(self, x: float, y: float) -> tuple[float, float]:
        return self.a * x + self.c * y + self.e, self.b * x + self.d * y + self.f

    def box(self, left: float, top: float, right: float, bottom: float) -> Box:
        a, b, c, d, e, f = self
        x, y, across, down = (left + right) / 2, (top + bottom) / 2, abs(right - left) / 2, abs(bottom - top) / 2
        x, y = a * x + c * y + e, b * x + d * y + f
        across, down = abs(a) * across + abs(c) * down, abs(b) * across + abs(d) * down
        return x - across, y - down, x + across, y + down

    def then(self, other: "Frame") -> "Frame":
        linear = other._replace(e=0, f=0)
        return Frame(*linear.point(self.a, self.b), *linear.point(self.c, self.d), *other.point(self.e, self.f))

    def inverse(self) -> "Frame":
        size = self.a * self.d - self.b * self.c
        linear = Frame(self.d / size, -self.b / size, -self.c / size, self.a / size)
        return Frame(*linear[:4], *linear.point(-self.e, -self.f))


class Word(NamedTuple):
    text: str
    left: float
    top: float
    right: float
    bottom: float
    is_struck: bool = False


def area_of(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
