"""Parse one page of a PDF from its text layer where that is sound, and from its picture where it is not."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import pypdfium2

from preread.documents.layout.fragments import Fragment
from preread.documents.layout.geometry import Frame, Word, area_of
from preread.documents.layout.grids import with_ruled_tables
from preread.documents.layout.margins import Draft, draft_page
from preread.documents.layout.order import add_in_order
from preread.documents.layout.rules import Ruling
from preread.documents.layout.sheet import COMPOUND, Sheet
from preread.documents.pdf import garbage, lines
from preread.documents.pdf.drawings import drawings_of, is_thin
from preread.documents.pdf.figures import has_figure
from preread.documents.pdf.glyphs import correct_glyphs
from preread.documents.pdf.hidden import leave_out_hidden
from preread.documents.pdf.layer import Layer
from preread.documents.pdf.notes import Note, annotations_of
from preread.documents.pdf.overlays import drop_second_prints, take_watermarks
from preread.documents.pdf.strikes import struck_by_lines, struck_in
from preread.documents.pdf.ticks import with_ticks
from preread.documents.pdf.words import fragments_by_frame, frames_of
from preread.documents.text import HIDDEN, PICTURES_UNREAD, Box

LETTERS_MISSING = "a font does not say what some of its letters are, so a few words have holes"
DOUBTFUL = "its text looks garbled, and could not be checked against the page"
FIGURE_UNREAD = "a drawn figure's labels were read, but not what it shows"

_SCAN_PIXELS = 2600  # along the page's longer side
_LEAST_PICTURE, _SMALL_PICTURE, _LARGE_PICTURE = 0.02, 0.05, 0.3  # of the page's area
_LAYER, _SPARSE_LAYER = 0.02, 0.002  # of a picture's area, under text that may stand for it, and that is known to
_LITTLE_TEXT = 1200  # characters: beside less, or in a large picture, the page's text may be in the picture
_LEAST_PICTURE_WORDS = 4  # fewer are a figure's labels
_LINE_POINTS = 11
_TURNS = {0: Frame(), 90: Frame(0, 1, -1, 0, 1, 0), 180: Frame(-1, 0, 0, -1, 1, 1), 270: Frame(0, -1, 1, 0, 0, 1)}
_UPRIGHT = {0: lines.RIGHT, 90: lines.UP, 180: lines.LEFT, 270: lines.DOWN}


class PageParser:
    def __init__(self, page: pypdfium2.PdfPage, compounds: set[str], has_layers: bool) -> None:
        """`compounds` gathers the document's hyphenated words. A file that `has_layers` may have some switched off."""
        self._page, self._compounds, self._has_layers = page, compounds, has_layers
        left, bottom, right, top = self._bounds = page.get_bbox()
        width, height = max(right - left, 1), max(top - bottom, 1)
        self._shown = Frame(1 / width, 0, 0, -1 / height, -left / width, top / height).then(_TURNS[page.get_rotation()])
        self._drawings, self._notes = drawings_of(page), annotations_of(page)

    def parse(self) -> Draft:
        with closing(Layer(self._page, self._drawings)) as layer:
            watermarks = take_watermarks(layer)
            has_hidden = leave_out_hidden(layer, self._shown, self._notes.covers, self._has_layers)
            drop_second_prints(layer)
            correct_glyphs(layer)
            draft = self._draft(layer)
        if watermarks:
            (sheet := Sheet()).write(f"[Watermark: {' '.join(watermarks)}]")
            draft.foot.append(sheet)
        draft.problems += [HIDDEN] if has_hidden else []
        draft.files = self._notes.files
        return draft

    def _draft(self, layer: Layer) -> Draft:
        text, notes = layer.text, self._notes
        is_doubtful = False
        is_suspect = garbage.may_be_garbage(text, garbage.unmapped_share(layer.handle, text))
        if is_suspect or (not layer.words and (self._drawings.pictures or self._drawings.segments)):
            scan = self._scan((0, 0, 1, 1))
            seen = " ".join(sheet.text for sheet in (*scan.head, scan.body, *scan.foot))
            is_doubtful = is_suspect and not seen.strip() and not scan.problems
            if not is_suspect or not (is_doubtful or garbage.agree(text, seen)):
                return self._with_notes(scan, [*notes.fields, *notes.comments])
        self._compounds.update(word.lower() for part in text.split() if "-" in part for word in COMPOUND.findall(part))
        frames = frames_of(layer, _UPRIGHT[self._page.get_rotation()])
        strokes = [shape.box for shape in self._drawings.shapes if is_thin(shape.box)]
        strikes = struck_by_lines(layer, frames[0], self._shown, [*strokes, *notes.strokes])
        struck = struck_in(layer, notes.struck).union(*strikes.values())
        rules = [rule for rule in self._drawings.rules if rule not in strikes]
        typed = self._typed(fragments_by_frame(layer, frames, struck, strokes), rules, layer)
        typed.problems += [LETTERS_MISSING] if garbage.lacks_letters(text) else []
        typed.problems += [DOUBTFUL] if is_doubtful else []
        return self._with_notes(typed, notes.comments)

    def _typed(self, frames: dict[Frame, list[Fragment]], rules: Sequence[Box], layer: Layer) -> Draft:
        length = len(layer.text)
        (frame, fragments), *others = frames.items()
        sheet, blocks, fields = self._sheet(frame), [], self._notes.fields
        problems = [FIGURE_UNREAD] if has_figure(self._drawings, frame, fragments) else []
        for picture in self._bare_pictures(frame, fragments, _SPARSE_LAYER if layer.is_of_scan else _LAYER):
            scan, area = Draft(Sheet()), area_of(_within_page(self._shown.box(*picture)))
            if area > (_SMALL_PICTURE if length < _LITTLE_TEXT else _LARGE_PICTURE):
                scan = self._scan(self._shown.box(*picture), whole_page=False)
            problems += scan.problems
            if len(scan.body.text.split()) >= _LEAST_PICTURE_WORDS or len(scan.body.text) > length / 4:
                blocks.append(Fragment([_first_line("", frame.box(*picture))], block=scan.body))
            else:
                problems.append(PICTURES_UNREAD)
        fragments = with_ticks(fragments, self._drawings.shapes, [note.box for note in fields], frame)
        fragments = [*fragments, *(Fragment([_first_line(note.text, frame.box(*note.box))]) for note in fields)]
        ruling = Ruling.of([frame.box(*rule) for rule in rules])
        fragments = with_ruled_tables(fragments, ruling, sheet)
        draft = draft_page([*fragments, *blocks], frame.box(*self._bounds), sheet, ruling.across)
        for other, sideways in others:  # text that runs another way, as along a margin
            add_in_order(aside := self._sheet(other), sideways)
            draft.foot += [aside] if aside else []
        draft.ocr, draft.problems = bool(blocks), list(dict.fromkeys([*draft.problems, *problems]))
        return draft

    def _bare_pictures(self, frame: Frame, fragments: Sequence[Fragment], least_text: float) -> Iterator[Box]:
        """Give the large pictures that have no text layer over them. A scan may be stored in strips."""
        joined: list[Box] = []
        for picture in sorted(self._drawings.pictures, key=lambda box: (round(box[0]), box[1])):
            last = joined[-1] if joined else None
            if last and abs(last[0] - picture[0]) + abs(last[2] - picture[2]) < 2 and picture[1] < last[3] + 2:
                joined[-1] = last[0], last[1], last[2], max(last[3], picture[3])
            else:
                joined.append(picture)
        for picture in joined:
            left, top, right, bottom = box = frame.box(*picture)
            over = [f for f in fragments if left < (f.left + f.right) / 2 < right and top < f.middle < bottom]
            covered = sum((each.right - each.left) * each.height for each in over)
            if area_of(_within_page(self._shown.box(*picture))) > _LEAST_PICTURE and covered < least_text * area_of(
                box
            ):
                yield picture

    def _scan(self, area: Box, whole_page: bool = True) -> Draft:
        """Recognise the text in `area`, which is in shares of the page as it is shown."""
        from preread.documents.ocr.scans import recognise_picture  # slow to import, and few files need it

        left, top, right, bottom = _within_page(area)
        width, height = self._page.get_size()
        crop = left * width, (1 - bottom) * height, (1 - right) * width, top * height
        scale, has_covers = min(_SCAN_PIXELS / max(width, height), 8), bool(self._notes.covers)
        with closing(self._page.render(scale, crop=crop, may_draw_forms=False, draw_annots=has_covers)) as bitmap:
            image = bitmap.to_pil().convert("RGB")
        return recognise_picture(image, Frame(right - left, 0, 0, bottom - top, left, top), whole_page)

    def _with_notes(self, draft: Draft, notes: Sequence[Note]) -> Draft:
        for note in notes:
            (sheet := self._sheet(lines.RIGHT)).add_words([Word(note.text, *lines.RIGHT.box(*note.box))])
            draft.body.part("\n\n")
            draft.body.add_sheet(sheet)
        return draft

    def _sheet(self, frame: Frame) -> Sheet:
        return Sheet(frame.inverse().then(self._shown), self._compounds)


def _first_line(text: str, box: Box) -> Word:
    left, top, right, bottom = box
    top += max(0, min(bottom - top, 2 * _LINE_POINTS) - _LINE_POINTS) / 2
    return Word(text, left, top, right, top + _LINE_POINTS)


def _within_page(box: Box) -> Box:
    left, top, right, bottom = (min(max(edge, 0), 1) for edge in box)
    return left, top, right, bottom
