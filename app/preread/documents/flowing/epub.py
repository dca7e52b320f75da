"""Parse an EPUB, which is a zip file of HTML chapters, in the order of its spine."""

import posixpath
from urllib.parse import unquote

from preread.documents.decoding import decode
from preread.documents.flowing.markup import blocks_of, parse
from preread.documents.flowing.packages import package_of
from preread.documents.flowing.sections import in_sections
from preread.documents.source import Source
from preread.documents.text import DocumentText, UnreadableFile


def parse_epub(source: Source) -> DocumentText:
    with package_of(source) as book:
        names, blocks, warnings = book.names, list[str](), []
        contents = book.xml("META-INF/container.xml").find(".//{*}rootfile").get("full-path")
        package, locked = book.xml(contents), set()
        if "META-INF/encryption.xml" in names:  # it may list only fonts
            ciphers = book.xml("META-INF/encryption.xml").iter("{*}CipherReference")
            locked = {unquote(cipher.get("URI")) for cipher in ciphers}
        places = {item.get("id"): unquote(item.get("href", "")) for item in package.iter("{*}item")}
        for reference in package.iter("{*}itemref"):
            place = places.get(reference.get("idref"), reference.get("idref", ""))
            name = posixpath.normpath(posixpath.join(posixpath.dirname(contents), place))
            if name in locked:
                raise UnreadableFile("the book is copy-protected (DRM)")
            if name in names:
                html, guesses = decode(book.archive.read(name), source.encoding)
                blocks += blocks_of(parse(html))
                warnings += [f"{place}: {warning}" for warning in guesses]
            else:
                warnings.append(f"The chapter {place} is missing from the file.")
        return in_sections(blocks, *book.title_and_author(contents), warnings)
