"""Write small office files and messages for tests."""

import struct
import zipfile
from html import escape

from preread.documents.dispatch import parse_file

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
M = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
R = 'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
_OPEN = {name: name for name in ("office", "text", "table", "style", "drawing")} | {"fo": "xsl-fo-compatible"}
OPEN = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in _OPEN.items())
_END, _FREE = 0xFFFFFFFE, 0xFFFFFFFF


def zipped(path, parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def whole(path):
    return "\n\n".join(page.text for page in parse_file(path).pages)


def word_run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def write_docx(path, body, **parts):
    """`parts` are by their relation's id, which is their kind too: each is a name under word/ and its content."""
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = "".join(f'<Relationship Id="{k}" Type="{kinds}/{k}" Target="{name}"/>' for k, (name, _) in parts.items())
    links = (
        f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{links}</Relationships>'
    )
    document = f"<w:document {W} {M} {R}><w:body>{body}</w:body></w:document>"
    others = {f"word/{name}": content for name, content in parts.values()}
    return zipped(path, {"word/document.xml": document, "word/_rels/document.xml.rels": links, **others})


def write_open(path, kind, body, styles=""):
    content = f"<office:automatic-styles>{styles}</office:automatic-styles>"
    content += f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    content = f"<office:document-content {OPEN}>{content}</office:document-content>"
    return zipped(path, {"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content})


def compound(tree):
    """Give a compound file of small streams. A dict in the tree is a storage."""
    entries, small, chains = [], bytearray(), []

    def add(name, content, kind):
        entries.append(entry := {"name": name, "kind": kind, "next": _FREE, "child": _FREE, "start": _END, "size": 0})
        if isinstance(content, dict):
            before, link = entry, "child"
            for inner, held in content.items():
                before[link] = len(entries)
                before, link = add(inner, held, 1 if isinstance(held, dict) else 2), "next"
        elif content:
            assert len(content) < 4096
            entry.update(start=len(chains), size=len(content))
            small.extend(content + bytes(-len(content) % 64))
            chains.extend([*range(len(chains) + 1, len(small) // 64), _END])
        return entry

    add("Root Entry", tree, 5).update(start=1, size=len(small))
    layout, listing = struct.Struct("<64sHBBIII36xIQ"), b""
    for each in entries:
        name = each["name"].encode("utf-16-le")
        links = _FREE, each["next"], each["child"]
        listing += layout.pack(name, len(name) + 2, each["kind"], 1, *links, each["start"], each["size"])
    table, body, starts = [0xFFFFFFFD], b"", []
    for part in (bytes(small) or b"\0", struct.pack(f"<{len(chains) + 1}I", *chains, _FREE), listing):
        starts.append(len(table))
        body += part + bytes(-len(part) % 512)
        table += [*range(len(table) + 1, 1 + len(body) // 512), _END]
    counts = 0, 1, starts[2], 0, 4096, starts[1], starts[2] - starts[1], _END, 0
    head = struct.pack("<8s16x5H6x9I", bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 0xFFFE, 9, 6, *counts)
    return head + struct.pack("<237I", 0, *[_FREE] * 108, *table, *[_FREE] * (128 - len(table))) + body


def mapi(properties, header=8, **storages):
    """Give an Outlook storage. A property's type follows from its value's."""
    tree, listed = dict(storages), bytes(header)
    for number, value in properties.items():
        kind = {str: 0x1F, bytes: 0x102, int: 3, dict: 0xD}[type(value)]
        listed += struct.pack("<HHIQ", kind, number, 6, value if kind == 3 else 0)
        if kind != 3:
            tree[f"__substg1.0_{number:04X}{kind:04X}"] = value.encode("utf-16-le") if kind == 0x1F else value
    return {"__properties_version1.0": listed, **tree}


def outlook_message(properties, recipients=(), attachments=(), header=32):
    inner = {f"__recip_version1.0_#{n:08X}": mapi(each) for n, each in enumerate(recipients)}
    inner |= {f"__attach_version1.0_#{n:08X}": mapi(each) for n, each in enumerate(attachments)}
    return mapi({0x340D: 0x40000, **properties}, header, **inner)
