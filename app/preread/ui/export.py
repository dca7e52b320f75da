"""A chat as a file. Only a PDF needs Qt."""

from collections.abc import Sequence
from pathlib import Path

from preread.answering.markers import chat_markdown
from preread.atomic import atomic_path
from preread.library.chats import Turn
from preread.own_files import check_target


def format_of(path: Path) -> str:
    return "pdf" if path.suffix.lower() == ".pdf" else "md"


def export_chat(path: Path, file_format: str, title: str, turns: Sequence[Turn]) -> None:
    check_target(path)
    markdown = chat_markdown(title, turns)
    if file_format == "pdf":
        from preread.ui.printing import pdf_of

        content = pdf_of(title, markdown)
    else:
        content = markdown.encode()
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)
