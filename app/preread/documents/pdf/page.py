"""Parse one page of a PDF from its text layer where that is sound, and from its picture where it is not."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import pypdfium2

from preread.documents.layout.fragments import Fragment
from preread.documents.layout.geometry import Frame, Word
from preread.documents.layout.grids import with_ruled_tables
from preread.documents.layout.margins import Draft, draft_page
from preread.documents.layout.order import add_in_order
from preread.documents.layout.sheet import COMPOUND, Sheet
from preread.documents.pdf import garbage, words
from preread.documents.pdf.drawings import Drawings, drawings_of
from preread.documents.pdf.notes import Note, notes_of
from preread.documents.pdf.tex import with_symbols
from preread.documents.text import Box

LETTERS_MISSING = "a font does not say what some of its letters are, so a few words have holes"
PICTURES_UNREAD = "the text was read, but not what the pictures beside it show"

_SCAN_PIXELS = 2600  # along the page's longer side
_LEAST_PICTURE = 0.05  # of the page's area
_LARGE_PICTURE = 0.3
_LITTLE_TEXT = 1200  # characters: beside less, or in a large picture, the page's text may be in the picture
_LEAST_PICTURE_WORDS = 4  # fewer are a figure's labels
_LINE_POINTS = 11
_TURNS = {0: Frame(), 90: Frame(0, 1, -1, 0, 1, 0), 180: Frame(-1, 0, 0, -1, 1, 1), 270: Frame(0, -1, 1, 0, 0, 1)}
_UPRIGHT = {0: words.RIGHT, 90: words.UP, 180: words.LEFT, 270: words.DOWN}


class PageParser:
    def __init__(self, page: pypdfium2.PdfPage, compounds: set[str]) -> None:
        """`compounds` gathers the document's hyphenated words."""
        self._page, self._compounds = page, compounds
        left, bottom, right, top = self._bounds = page.get_bbox()
        width, height = max(right - left, 1), max(top - bottom, 1)
        self._shown = Frame(1 / width, 0, 0, -1 / height, -left / width, top / height).then(_TURNS[page.get_rotation()])

    def parse(self) -> Draft:
        with closing(self._page.get_textpage()) as layer:
            text = with_symbols(layer, words.layer_text(layer))
            is_suspect = garbage.may_be_garbage(text, words.unmapped_share(layer, text))
            frames = words.fragments_by_frame(layer, text, _UPRIGHT[self._page.get_rotation()])
        drawings, notes = drawings_of(self._page), list(notes_of(self._page))
        has_text = any(frames.values())
        if is_suspect or (not has_text and (drawings.pictures or drawings.segments)):
            scan = self._scan((0, 0, 1, 1))
            if not is_suspect or not garbage.agree(text, " ".join(s.text for s in (*scan.head, scan.body, *scan.foot))):
                return self._with_notes(scan, notes)
        self._compounds.update(word.lower() for part in text.split() if "-" in part for word in COMPOUND.findall(part))
        typed = self._typed(frames, drawings, [note for note in notes if note.is_field], len(text))
        typed.problems += [LETTERS_MISSING] if garbage.lacks_letters(text) else []
        return self._with_notes(typed, [note for note in notes if not note.is_field])

    def _typed(self, frames: dict[Frame, list[Fragment]], drawings: Drawings, fields: list[Note], length: int) -> Draft:
        (frame, fragments), *others = frames.items()
        sheet, scans, problems = self._sheet(frame), [], []
        for picture in self._bare_pictures(drawings.pictures, frame, fragments):
            if length < _LITTLE_TEXT or _area(self._shown.box(*picture)) > _LARGE_PICTURE:
                scans.append((picture, self._scan(self._shown.box(*picture), whole_page=False)))
                problems += scans[-1][1].problems
            else:
                problems.append(PICTURES_UNREAD)
        blocks = [
            Fragment([_first_line("", frame.box(*picture))], block=scan.body)
            for picture, scan in scans
            if len(scan.body.text.split()) >= _LEAST_PICTURE_WORDS or len(scan.body.text) > length / 4
        ]
        fragments = [*fragments, *(Fragment([_first_line(note.text, frame.box(*note.box))]) for note in fields)]
        if drawings.rules:
            fragments = with_ruled_tables(fragments, [frame.box(*rule) for rule in drawings.rules], sheet)
        draft = draft_page([*fragments, *blocks], frame.box(*self._bounds), sheet)
        for other, sideways in others:  # text that runs another way, as along a margin
            add_in_order(aside := self._sheet(other), sideways)
            draft.foot += [aside] if aside else []
        draft.ocr, draft.problems = bool(blocks), list(dict.fromkeys([*draft.problems, *problems]))
        return draft

    def _bare_pictures(self, pictures: Sequence[Box], frame: Frame, fragments: Sequence[Fragment]) -> Iterator[Box]:
        """Give the large pictures that have no text layer over them. A scan may be stored in strips."""
        joined: list[Box] = []
        for picture in sorted(pictures, key=lambda box: (round(box[0]), box[1])):
            last = joined[-1] if joined else None
            if last and abs(last[0] - picture[0]) + abs(last[2] - picture[2]) < 2 and picture[1] < last[3] + 2:
                joined[-1] = last[0], last[1], last[2], max(last[3], picture[3])
            else:
                joined.append(picture)
        for picture in joined:
            left, top, right, bottom = box = frame.box(*picture)
            over = [f for f in fragments if left < (f.left + f.right) / 2 < right and top < f.middle < bottom]
            covered = sum((each.right - each.left) * each.height for each in over)
            if _area(_within_page(self._shown.box(*picture))) > _LEAST_PICTURE and covered < 0.02 * _area(box):
                yield picture

    def _scan(self, area: Box, whole_page: bool = True) -> Draft:
        """Recognise the text in `area`, which is in shares of the page as it is shown."""
        from preread.documents.ocr.scans import recognise_picture  # slow to import, and few files need it

        left, top, right, bottom = _within_page(area)
        width, height = self._page.get_size()
        crop = left * width, (1 - bottom) * height, (1 - right) * width, top * height
        scale = min(_SCAN_PIXELS / max(width, height), 8)
        with closing(self._page.render(scale, crop=crop, may_draw_forms=False, draw_annots=False)) as bitmap:
            image = bitmap.to_pil().convert("RGB")
        return recognise_picture(image, Frame(right - left, 0, 0, bottom - top, left, top), whole_page)

    def _with_notes(self, draft: Draft, notes: Sequence[Note]) -> Draft:
        for note in notes:
            (sheet := self._sheet(words.RIGHT)).add_words([Word(note.text, *words.RIGHT.box(*note.box))])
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


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
