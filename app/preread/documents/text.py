"""What a reader makes of a file."""

from dataclasses import dataclass

from preread.errors import PrereadError


@dataclass(frozen=True)
class Page:
    number: int  # 1-based position in the file
    label: str  # the number printed on it
    text: str

    def with_heading(self) -> str:
        """As the model reads it."""
        printed = "" if self.label == str(self.number) else f", numbered {self.label}"
        return f"[Page {self.number}{printed}]\n{self.text}"


@dataclass(frozen=True)
class Heading:
    title: str
    page: int
    depth: int


@dataclass(frozen=True)
class DocumentText:
    pages: tuple[Page, ...]
    title: str = ""
    author: str = ""
    outline: tuple[Heading, ...] = ()
    warnings: tuple[str, ...] = ()

    def require_text(self) -> "DocumentText":
        if not any(page.text for page in self.pages):
            raise UnreadableFile("it holds no text; if it is a scan, run OCR on it first")
        return self


class UnreadableFile(PrereadError):
    """The message gives the cause alone; the caller names the file."""


class PasswordNeeded(UnreadableFile):
    """The file opens only with a password, and none or a wrong one was given."""
