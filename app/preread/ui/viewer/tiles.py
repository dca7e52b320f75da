"""Pages are drawn in tiles, one at a time and only where they are in sight. The latest are kept."""

from collections.abc import Iterator, Sequence
from functools import partial

from PySide6.QtCore import QObject, QRectF, Signal
from PySide6.QtGui import QImage, QPainter

from preread.documents.pdf.shown import Overlay, Tile
from preread.ui.state.originals import Originals

SIDE = 1024  # of a tile, in the screen's own pixels
MOST_BYTES = 48 << 20  # of the tiles; those in sight are kept in any case
_MOST_OVERLAYS = 64


def tiles_in(index: int, page: QRectF, sight: QRectF, ratio: float) -> Iterator[Tile]:
    """Give the tiles of the page that the rectangle `sight` meets."""
    width, height = max(round(page.width() * ratio), 1), max(round(page.height() * ratio), 1)
    seen = (page & sight).translated(-page.topLeft())
    if seen.isEmpty():
        return
    for top in range(int(seen.top() * ratio) // SIDE * SIDE, min(round(seen.bottom() * ratio), height), SIDE):
        for left in range(int(seen.left() * ratio) // SIDE * SIDE, min(round(seen.right() * ratio), width), SIDE):
            yield Tile(index, width, height, left, top, min(SIDE, width - left), min(SIDE, height - top))


class Tiles(QObject):
    arrived = Signal()

    def __init__(self, originals: Originals, parent: QObject) -> None:
        super().__init__(parent)
        self._originals = originals
        self.images: dict[Tile, QImage] = {}  # the longest unused first
        self.overlays: dict[int, Overlay] = {}
        self.damaged: set[int] = set()
        self._wanted: Sequence[Tile] = ()
        self._is_busy = False

    def clear(self) -> None:
        self.images, self.overlays, self.damaged = {}, {}, set()
        self._wanted, self._is_busy = (), False

    def want(self, tiles: Sequence[Tile]) -> None:
        """Say what is in sight now. What has scrolled past meanwhile is never drawn."""
        self._wanted = tiles
        for tile in (tile for tile in tiles if tile in self.images):
            self.images[tile] = self.images.pop(tile)
        self._ask()

    def paint(self, painter: QPainter, page: QRectF, tiles: Sequence[Tile]) -> None:
        """Paint one page's tiles. Those of another zoom are stretched, to stand in until these have come."""
        if not all(tile in self.images for tile in tiles):
            tiles = [*(old for old in self.images if old.index == tiles[0].index and old not in tiles), *tiles]
        for tile in (tile for tile in tiles if tile in self.images):
            across, down = page.width() / tile.page_width, page.height() / tile.page_height
            target = QRectF(tile.left * across, tile.top * down, tile.width * across, tile.height * down)
            painter.drawImage(target.translated(page.topLeft()), self.images[tile])

    def _ask(self) -> None:
        if self._is_busy:
            return
        sound = [tile for tile in self._wanted if tile.index not in self.damaged]
        if tile := next((tile for tile in sound if tile not in self.images), None):
            self._is_busy = True
            self._originals.render(lambda renderer: _image(renderer.pixels(tile), tile), partial(self._take, tile))
        elif bare := next((tile for tile in sound if tile.index not in self.overlays), None):
            self._is_busy = True
            self._originals.render(
                lambda renderer: renderer.overlay(bare.index), partial(self._take_overlay, bare.index)
            )

    def _take(self, tile: Tile, image: QImage | None) -> None:
        if image is None:
            self.damaged.add(tile.index)
        else:
            self.images[tile] = image
        size = sum(kept.sizeInBytes() for kept in self.images.values())
        for old in [old for old in self.images if old not in self._wanted]:
            size -= self.images.pop(old).sizeInBytes() if size > MOST_BYTES else 0
        self._is_busy = False
        self.arrived.emit()
        self._ask()

    def _take_overlay(self, index: int, overlay: Overlay | None) -> None:
        if len(self.overlays) > _MOST_OVERLAYS:
            seen = {tile.index for tile in self._wanted}
            self.overlays = {page: kept for page, kept in self.overlays.items() if page in seen}
        self.overlays[index] = overlay or Overlay()
        self._is_busy = False
        self._ask()


def _image(pixels: bytes, tile: Tile) -> QImage:
    return QImage(pixels, tile.width, tile.height, QImage.Format.Format_RGB32).copy()
