"""`preread text` prints what a file parses to."""

import argparse

from preread.cli.console import Console
from preread.documents.discovery import display_name
from preread.documents.parser import Parser
from preread.documents.text import UnreadableFile
from preread.errors import PrereadError


def run(arguments: argparse.Namespace, console: Console) -> int:
    name = display_name(arguments.file)
    if arguments.file.is_dir():
        raise PrereadError(f"{name}: it is a folder; name one file.")
    try:
        with Parser() as parser:
            text = parser.parse(arguments.file, arguments.password, arguments.encoding)
    except UnreadableFile as error:
        raise PrereadError(f"{name}: {error}.") from error
    for warning in text.warnings:
        console.notice(f"{name}: {warning}")
    pages = [
        {"page": page.number, "label": page.label, "text": page.text, "ocr": page.ocr, "unit": page.unit}
        for page in text.pages
    ]
    console.result(
        {"file": name, "title": text.title, "pages": pages, "warnings": text.warnings},
        "\n\n".join(page.with_heading() for page in text.pages),
    )
    return 0
