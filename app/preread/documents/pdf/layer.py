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
from preread.documents.pdf.drawings import Colour, Drawings, Drawn, colour_of, frame_of
from preread.documents.pdf.lines import measure_lines
from preread.documents.pdf.tex import with_symbols
from preread.documents.text import Box

_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)


class Run(NamedTuple):
    """A run is a text object with the way that it is painted."""

    drawn: Drawn
    colour: Colour
    is_painted: bool
    font: str
    frame: Frame  # from its own coordinates


class Layer:
    """A run is known by its address. Only those at the words' ends are looked at, since a file may have one a letter."""

    def __init__(self, page: pypdfium2.PdfPage, drawings: Drawings) -> None:
        self.page, self.drawings, self.handle = page, drawings, page.get_textpage()
        self._runs: dict[bytes, Run] = {}
        self._fonts: dict[bytes, str] = {}
        self._take(with_symbols(self.handle, self._plain_text()))

    def close(self) -> None:
        self.handle.close()

    def reload(self) -> None:
        """Take the text anew, after runs have been moved or switched off."""
        self.close()
        self.handle = self.page.get_textpage()
        self.__dict__.pop("_addresses", None)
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
        handle, known = self.handle.raw, self.drawings.texts
        ends = [(number, word[5]) for number, word in enumerate(self.words)]
        ends += [(number, word[6] - 1) for number, word in enumerate(self.words) if word[0][-1].isdigit()]
        self.samples: dict[bytes, list[int]] = defaultdict(list)  # the numbers of each run's words
        for number, index in ends:
            if (address := bytes(raw.FPDFText_GetTextObject(handle, index))) in known:
                self.samples[address].append(number)

    def run(self, address: bytes) -> Run:
        if (found := self._runs.get(address)) is None:
            drawn = Drawn(*self.drawings.texts[address])
            mode, frame = raw.FPDFTextObj_GetTextRenderMode(drawn.handle), frame_of(drawn.handle)
            is_hollow = mode == raw.FPDF_TEXTRENDERMODE_STROKE
            colour = colour_of(drawn.handle, raw.FPDFPageObj_GetStrokeColor) if is_hollow else colour_of(drawn.handle)
            frame = frame if drawn.frame == Frame() else frame.then(drawn.frame)
            is_painted = mode not in _UNPAINTED and colour[3] > 0
            self._runs[address] = found = Run(drawn, colour, is_painted, self._font(drawn), frame)
        return found

    def _font(self, drawn: Drawn) -> str:
        font = raw.FPDFTextObj_GetFont(drawn.handle)
        if (address := bytes(font)) not in self._fonts:
            raw.FPDFFont_GetBaseFontName(font, name := ctypes.create_string_buffer(128), len(name))
            self._fonts[address] = name.value.rpartition(b"+")[2].decode("latin-1")
        return self._fonts[address]

    @cached_property
    def _addresses(self) -> list[bytes]:
        handle = self.handle.raw
        return [bytes(raw.FPDFText_GetTextObject(handle, index)) for index in range(len(self.text))]

    def address_at(self, index: int) -> bytes:
        return self._addresses[index]

    def run_at(self, index: int) -> Run:
        return self.run(bytes(raw.FPDFText_GetTextObject(self.handle, index)))

    def size(self, index: int) -> float:
        """Give the font's size, in the coordinates of the character's run."""
        return float(raw.FPDFText_GetFontSize(self.handle, index))

    def indices(self, runs: Container[bytes] = (), words: Container[int] = ()) -> list[int]:
        """Give the printed characters of these runs, and of the words with these numbers."""
        in_words = {at for number, word in enumerate(self.words) if number in words for at in range(*word[5:])}
        chosen = (at for at, address in enumerate(self._addresses) if address in runs or at in in_words)
        return [at for at in chosen if not self.text[at].isspace() and self._addresses[at] in self.drawings.texts]

    def box(self, index: int, loose: bool = False) -> Box:
        """Give the box of the character's ink, or `loose` that of its line."""
        left, bottom, right, top = self.handle.get_charbox(index, loose=loose)
        return left, bottom, right, top

    def origin(self, index: int) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(self.handle, index, x := ctypes.c_double(), y := ctypes.c_double())
        return x.value, y.value

    def switch(self, addresses: Iterable[bytes], is_on: bool) -> None:
        """Switch runs on or off, for rendering and for `reload`."""
        for address in addresses:
            raw.FPDFPageObj_SetIsActive(self.drawings.texts[address][0], is_on)


def overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Say of each pair whether they overlap: [boxes, others]."""
    one, other = boxes[:, None], others[None]
    across = (one[..., 0] < other[..., 2]) & (other[..., 0] < one[..., 2])
    meet: np.ndarray = across & (one[..., 1] < other[..., 3]) & (other[..., 1] < one[..., 3])
    return meet
