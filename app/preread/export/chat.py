"""A chat's Markdown is written as a file."""

from collections.abc import Callable
from operator import call
from pathlib import Path
from typing import Any

from preread.atomic import atomic_path
from preread.own_files import check_target


def export_chat(path: Path, file_format: str | None, title: str, markdown: str, run: Callable[..., Any] = call) -> None:
    """Write "md" or "pdf"; without a format, the path's ending decides. `run` calls the function that needs Qt."""
    check_target(path)
    is_pdf = (file_format or path.suffix.lower()[1:]) == "pdf"
    content = run(_pdf_of, title, markdown) if is_pdf else markdown.encode()
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


def _pdf_of(title: str, markdown: str) -> bytes:
    from preread.export.pdf import pdf_of

    return pdf_of(title, markdown)
