"""Parse PNG, JPEG and TIFF files as scans."""

import io
import warnings
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageOps, ImageSequence

from preread.documents.formats import MOST_PIXELS, check_page_count
from preread.documents.layout.geometry import Frame
from preread.documents.layout.running_heads import draft_warnings, finish_pages
from preread.documents.source import Source
from preread.documents.text import DocumentText, OnPage, UnreadableFile

_OCR_PIXELS, _SHOWN_PIXELS = 3300, 2000  # along the longer side


def parse_image(source: Source, on_page: OnPage) -> DocumentText:
    from preread.documents.ocr.scans import recognise_picture

    drafts = []
    for image in _frames(source, _OCR_PIXELS):
        drafts.append(recognise_picture(image, Frame()))
        on_page(len(drafts), image.info["pages"])
    pages = finish_pages(drafts)
    return DocumentText(pages, warnings=draft_warnings(drafts, pages))


def as_pdf(path: Path) -> bytes:
    """Give the image as a PDF, which the viewer can show."""
    content = io.BytesIO()
    for number, image in enumerate(_frames(Source(path.name, path), _SHOWN_PIXELS)):
        image.save(content, "PDF", append=number > 0, resolution=max(image.size) / 11, quality=85)
    return content.getvalue()


def _frames(source: Source, longest: int) -> Iterator[Image.Image]:
    """Give each frame upright, in RGB on white."""
    Image.MAX_IMAGE_PIXELS = None  # Preread's own limit gives the clearer message
    with (
        warnings.catch_warnings(action="ignore"),
        source.open() as content,
        Image.open(content, formats=["PNG", "JPEG", "TIFF"]) as file,
    ):
        check_page_count(count := getattr(file, "n_frames", 1) if file.format == "TIFF" else 1)
        for frame in ImageSequence.Iterator(file) if file.format == "TIFF" else [file]:
            if frame.width * frame.height > MOST_PIXELS:
                size = f"{frame.width:,} × {frame.height:,}"
                raise UnreadableFile(f"it has {size} pixels, and the limit is {MOST_PIXELS:,}")
            image = ImageOps.exif_transpose(frame)
            if image.mode.startswith("I"):  # 16 bits, which a conversion would clip
                image = image.convert("I").point(lambda value: value / 257)
            image = image.convert("RGBA" if image.has_transparency_data else "L" if image.mode in "1LI" else "RGB")
            across, down = file.info.get("dpi") or (1, 1)
            if across and down and 1.2 < across / down < 4:  # a fax's pixels are twice as tall as wide
                image = image.resize((image.width, round(image.height * across / down)))
            image.thumbnail((longest, longest))
            page = Image.new("RGB", image.size, "white")
            page.paste(image, mask=image if image.mode == "RGBA" else None)
            page.info["pages"] = count
            yield page
