"""A chat, or some of its turns, is written as a file."""

from collections.abc import Callable, Sequence
from datetime import date
from operator import call
from pathlib import Path
from typing import Any

from preread.atomic import atomic_path
from preread.export.markers import chat_markdown
from preread.library.chats import Turn
from preread.own_files import check_target

FORMATS = ("md", "pdf", "docx")


def export_turns(
    path: Path,
    file_format: str | None,
    title: str,
    turns: Sequence[Turn],
    collection: str = "",
    run: Callable[..., Any] = call,
) -> None:
    """Write one of `FORMATS`; without one, the path's ending decides.

    A memo names the `collection`, which is by default the title. `run` calls the function that needs Qt.
    """
    check_target(path)
    match file_format or path.suffix.lower()[1:]:
        case "docx":
            from preread.export.memo import memo_of  # python-docx loads only when it is needed

            content = memo_of(title, collection or title, turns, date.today())
        case "pdf":
            content = run(_pdf_of, title, chat_markdown(title, turns))
        case _:
            content = chat_markdown(title, turns).encode()
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


def _pdf_of(title: str, markdown: str) -> bytes:
    from preread.export.pdf import pdf_of

    return pdf_of(title, markdown)
