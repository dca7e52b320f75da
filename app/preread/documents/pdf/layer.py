"""A page's text layer has a character for each of PDFium's. Corrections keep that count, and so every place."""

import ctypes
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pypdfium2
from pypdfium2 import raw

from preread.documents.layout.geometry import Frame
from preread.documents.pdf import calls
from preread.documents.pdf.drawings import Colour, Drawings, colour_of, frame_of
from preread.documents.pdf.lines import measure_lines
from preread.documents.pdf.tex import with_symbols
from preread.documents.text import Box

_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)


class Run(NamedTuple):
    """A run is one of PDFium's text objects: characters that are painted alike."""

    colour: Colour
    is_painted: bool
    font: str


class Layer:
    """A run is known by its address. Only those at words' ends are looked at: a file may have one for each letter."""

    def __init__(self, page: pypdfium2.PdfPage, drawings: Drawings) -> None:
        self.page, self.drawings, self.handle = page, drawings, page.get_textpage()
        self._runs: dict[int, Run] = {}
        self.is_of_scan = False  # it holds invisible words that stand for a picture's
        self.dropped: set[int] = set()
        self._fonts: dict[int, str] = {}
        self._take(with_symbols(self.handle, self._plain_text()))

    def close(self) -> None:
        self.handle.close()

    def reload(self) -> None:
        """Take the text anew, after runs have been moved or dropped."""
        self.close()
        self.handle = self.page.get_textpage()
        self.__dict__.pop("addresses", None)
        self._take(with_symbols(self.handle, self._plain_text()))

    def correct(self, characters: Mapping[int, str]) -> None:
        if characters:
            self._take("".join(characters.get(index, each) for index, each in enumerate(self.text)))

    def _plain_text(self) -> str:
        text: str = self.handle.get_text_range()
        if len(text) == (count := self.handle.count_chars()):
            return text
        codes = (raw.FPDFText_GetUnicode(self.handle, index) for index in range(count))
        return "".join(chr(code) if code < 0x110000 else "\ufffd" for code in codes)

    def _take(self, text: str) -> None:
        self.text, self.lines = text, measure_lines(self.handle, text)
        self.words = [word for _, words in self.lines for word in words]
        self.boxes = np.array([word[1:5] for word in self.words]).reshape(-1, 4)
        owner, known = calls.address_of(self.handle.raw), self.drawings.orders
        ends = [(number, word[5]) for number, word in enumerate(self.words)]
        ends += [(number, word[6] - 1) for number, word in enumerate(self.words) if word[0][-1].isdigit()]
        self.samples: dict[int, list[int]] = defaultdict(list)  # the numbers of each run's words
        for number, index in ends:
            if (address := calls.text_object(owner, index)) in known:
                self.samples[address].append(number)

    def run(self, address: int) -> Run:
        if (found := self._runs.get(address)) is None:
            mode = calls.render_mode(address)
            is_hollow = mode == raw.FPDF_TEXTRENDERMODE_STROKE
            colour = colour_of(address, calls.stroke_colour if is_hollow else calls.fill_colour)
            self._runs[address] = found = Run(colour, mode not in _UNPAINTED and colour[3] > 0, self._font(address))
        return found

    def frame(self, address: int) -> Frame:
        """Give the map from the run's own coordinates to the page's."""
        return frame_of(calls.as_object(address)).then(self.drawings.frames.get(address, Frame()))

    def _font(self, address: int) -> str:
        if (font := calls.object_font(address)) not in self._fonts:
            name = ctypes.create_string_buffer(128)
            raw.FPDFFont_GetBaseFontName(ctypes.cast(font, raw.FPDF_FONT), name, len(name))
            self._fonts[font] = name.value.rpartition(b"+")[2].decode("latin-1")
        return self._fonts[font]

    @cached_property
    def addresses(self) -> list[int]:
        """Give each character's run, or 0 for a space that PDFium has put in."""
        owner = calls.address_of(self.handle.raw)
        return [calls.text_object(owner, index) or 0 for index in range(len(self.text))]

    def size(self, index: int) -> float:
        """Give the font's size, in the coordinates of the character's run."""
        return float(raw.FPDFText_GetFontSize(self.handle, index))

    def indices(self, runs: Container[int] = (), words: Iterable[int] = ()) -> list[int]:
        """Give the printed characters of these runs, and of the words with these numbers."""
        chosen = {at for number in words for at in range(*self.words[number][5:])}
        chosen.update(at for at, address in enumerate(self.addresses if runs else ()) if address in runs)
        return [
            at for at in sorted(chosen) if not self.text[at].isspace() and self.addresses[at] in self.drawings.orders
        ]

    def box(self, index: int, loose: bool = False) -> Box:
        """Give the box of the character's ink, or `loose` that of its line."""
        left, bottom, right, top = self.handle.get_charbox(index, loose=loose)
        return left, bottom, right, top

    def origin(self, index: int) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(self.handle, index, x := ctypes.c_double(), y := ctypes.c_double())
        return x.value, y.value

    def drop(self, addresses: Iterable[int]) -> None:
        """Take runs off the page. They leave the text at the next `reload`."""
        self.dropped.update(addresses)
        self.switch(self.dropped, False)

    def switch(self, addresses: Iterable[int], is_on: bool) -> None:
        for address in addresses:
            raw.FPDFPageObj_SetIsActive(calls.as_object(address), is_on)


def overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Say of each pair whether they overlap: [boxes, others]."""
    one, other = boxes[:, None], others[None]
    across = (one[..., 0] < other[..., 2]) & (other[..., 0] < one[..., 2])
    meet: np.ndarray = across & (one[..., 1] < other[..., 3]) & (other[..., 1] < one[..., 3])
    return meet
