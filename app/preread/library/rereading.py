"""A rereading is what documents parse to today, before it takes the place of their stored text."""

from collections.abc import Mapping
from dataclasses import dataclass

from preread.documents.text import DocumentText
from preread.library.documents import Document
from preread.units import format_duration, format_names

OLDER_READER = "An older version of Preread read this file. Today's may read its tables and deletions better."


@dataclass(frozen=True)
class Failure:
    document: Document
    reason: str
    needs_password: bool

    def __str__(self) -> str:
        return f"{self.document.name} was not read again, and stays as it is: {self.reason}."


@dataclass(frozen=True)
class Rereading:
    texts: Mapping[Document, DocumentText]
    changed: tuple[Document, ...]
    failed: tuple[Failure, ...]
    seconds: float  # that the model took for the caches that the change would void
    other_collections: tuple[str, ...]  # that hold a changed file too

    @property
    def cost(self) -> str:
        if not self.changed:
            return "The text comes out as before, so the model reads nothing again."
        names, others = format_names([document.name for document in self.changed]), format_names(self.other_collections)
        where = f", also in {others}" if others else ""
        work = "The model has not read the old text, so no work is lost."
        if self.seconds:
            work = (
                "The model must read the new text, and the documents that were read behind it. "
                f"That took about {format_duration(self.seconds)} before."
            )
        return f"The text of {names} changes{where}. {work} Chats and their citations stay."
