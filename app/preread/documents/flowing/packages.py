"""Office files and EPUB books are zip files of XML parts."""

import posixpath
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

from preread.documents.cleaning import one_line
from preread.documents.source import Source


class Relation(NamedTuple):
    kind: str  # the end of its type, such as "chart"
    part: str


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive, self.names = archive, set(archive.namelist())

    def xml(self, name: str) -> Any:
        """Give the part's root, or None if there is no such part."""
        return parse_xml(self.archive.read(name)) if name in self.names else None

    def relations(self, name: str) -> dict[str, Relation]:
        """Give the parts that this one refers to, by their ids."""
        folder, file = posixpath.split(name)
        found, listing = {}, self.xml(posixpath.join(folder, "_rels", f"{file}.rels"))
        for each in () if listing is None else listing.iterchildren(etree.Element):
            part = posixpath.normpath(posixpath.join("/", folder, unquote(each.get("Target", "")))).lstrip("/")
            if part in self.names:
                found[each.get("Id")] = Relation(each.get("Type", "").rpartition("/")[2], part)
        return found

    def title_and_author(self, name: str = "docProps/core.xml") -> tuple[str, str]:
        facts = self.xml(name)
        title, author = ("" if facts is None else facts.findtext(f".//{{*}}{field}") for field in ("title", "creator"))
        return one_line(title or ""), one_line(author or "")


@contextmanager
def package_of(source: Source) -> Iterator[Package]:
    with source.open() as file, zipfile.ZipFile(file) as archive:
        yield Package(archive)


def parse_xml(content: bytes | str) -> Any:
    return etree.fromstring(content, etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True))


def attribute(element: Any, name: str, default: str = "") -> str:
    """Give the attribute, whatever its namespace."""
    pairs = () if element is None else element.attrib.items()
    return next((str(value) for key, value in pairs if key.rpartition("}")[2] == name), default)
