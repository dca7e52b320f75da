"""Parse an EPUB, which is a zip file of HTML chapters, in the order of its spine."""

import posixpath
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lxml import etree

from preread.documents.cleaning import one_line
from preread.documents.decoding import decode
from preread.documents.flowing.markup import blocks_of, parse
from preread.documents.flowing.sections import in_sections
from preread.documents.text import DocumentText, UnreadableFile


def xml_part(archive: zipfile.ZipFile, name: str) -> Any:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
    return etree.fromstring(archive.read(name), parser)


def parse_epub(path: Path) -> DocumentText:
    with zipfile.ZipFile(path) as archive:
        names, blocks, warnings = set(archive.namelist()), list[str](), []
        contents = xml_part(archive, "META-INF/container.xml").find(".//{*}rootfile").get("full-path")
        package, locked = xml_part(archive, contents), set()
        if "META-INF/encryption.xml" in names:  # it may list only fonts
            ciphers = xml_part(archive, "META-INF/encryption.xml").iter("{*}CipherReference")
            locked = {unquote(cipher.get("URI")) for cipher in ciphers}
        places = {item.get("id"): unquote(item.get("href", "")) for item in package.iter("{*}item")}
        for reference in package.iter("{*}itemref"):
            place = places.get(reference.get("idref"), reference.get("idref", ""))
            name = posixpath.normpath(posixpath.join(posixpath.dirname(contents), place))
            if name in locked:
                raise UnreadableFile("the book is copy-protected (DRM)")
            if name in names:
                html, guesses = decode(archive.read(name))
                blocks += blocks_of(parse(html))
                warnings += [f"{place}: {warning}" for warning in guesses]
            else:
                warnings.append(f"The chapter {place} is missing from the file.")
    title, author = (one_line(package.findtext(f".//{{*}}{field}") or "") for field in ("title", "creator"))
    return in_sections(blocks, title, author, warnings)
