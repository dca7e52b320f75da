"""A chat's Markdown is written as a file."""

from pathlib import Path

from preread.atomic import atomic_path
from preread.own_files import check_target


def export_chat(path: Path, file_format: str | None, title: str, markdown: str) -> None:
    """Write "md" or "pdf"; without a format, the path's ending decides."""
    check_target(path)
    content = markdown.encode()
    if (file_format or path.suffix.lower()[1:]) == "pdf":
        from preread.export.pdf import pdf_of

        content = pdf_of(title, markdown)
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)
