"""A message gives its headers, its body and its attachments."""

import random
from email.message import EmailMessage

import compressed_rtf
import pytest

from preread.documents import attachments, dispatch, formats
from preread.documents.dispatch import parse_file
from preread.documents.text import UnreadableFile
from tests.offices import compound, outlook_message, whole, write_open, zipped
from tests.pdfs import write_pdf

BODIES = {
    "cp1252": "Zoë pays 385 €.",
    "koi8-r": "Срок пять лет.",
    "utf-8": "契約 <b> is text.",
    "cp1250": "Nájem měsíčně.",
}


def message(body="See below.", subject="Gravel", **more):
    made = EmailMessage()
    made["From"], made["To"], made["Subject"] = "Zoë <zoe@example.org>", "yard@example.org", subject
    made.set_content(body, **more)
    return made


def saved(path, content):
    path.write_bytes(bytes(content))
    return path


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("suffix", ["eml", "msg", "mht"])
def test_a_random_message_gives_its_body_once_and_each_attachment(tmp_path, suffix, seed):
    chance = random.Random(seed)
    (charset, body), is_html = chance.choice(list(BODIES.items())), chance.random() < 0.5 or suffix == "mht"
    html = f"<p>{body.replace('<', '&lt;')}<span style='display:none'>unseen</span>"
    files = {f"é{n}.pdf": write_pdf(tmp_path / "in.pdf", f"Sum {n}").read_bytes() for n in range(chance.randint(0, 2))}
    coding = {"charset": charset, "cte": chance.choice(["base64", "quoted-printable", "8bit"])}
    expected = [f"From: Zoë <zoe@example.org>\nTo: yard@example.org\nSubject: {body}", body]
    if suffix == "mht":
        (content := EmailMessage()).add_related(html, subtype="html", **coding)
        content.add_related(b"p { margin: 0 }", "text", "css")
        content["MIME-Version"], files, expected = "1.0", {}, [body]
    elif suffix == "eml":
        content = message(body, body, **coding)
        if is_html:
            content.add_alternative(html, subtype="html", **coding)
        for name, data in files.items():
            content.add_attachment(data, "application", "octet-stream", filename=name)
    else:
        page = {
            0x1013: html.encode(charset),
            0x3FDE: {"koi8-r": 20866, "utf-8": 65001}.get(charset) or int(charset[2:]),
        }
        facts = {0x37: body, 0x1000: body, 0xC1A: "Zoë", 0xC1F: "zoe@example.org"} | (page if is_html else {})
        attached = [{0x3705: 1, 0x3707: name, 0x3701: data} for name, data in files.items()]
        content = compound(outlook_message(facts, [{0x3001: "yard@example.org", 0xC15: 1}], attached))
    expected[0] += f"\nAttachments: {', '.join(files)}" if files else ""
    expected += [each for n, name in enumerate(files) for each in (f"[Attachment: {name}, page 1]", f"Sum {n}")]
    assert whole(saved(tmp_path / f"a.{suffix}", content)).split("\n\n") == expected


def test_an_outlook_message_with_a_rich_body_and_another_message_in_it(tmp_path):
    inner = outlook_message({0x37: "First", 0x1000: "The price is 385."}, header=24)
    rich = compressed_rtf.compress(rb"{\rtf1\ansi Now {\strike 385}400.\par}")
    facts = {0x37: "Again", 0x1000: "Now 385400.", 0x1009: rich}
    content = compound(outlook_message(facts, attachments=[{0x3705: 5, 0x3001: "First", 0x3701: inner}]))
    assert whole(saved(tmp_path / "a.msg", content)).split("\n\n") == [
        *["Subject: Again\nAttachments: First", "Now [deleted: 385]400."],
        *["[Attachment: First, section 1]", "Subject: First", "The price is 385."],
    ]


def test_messages_in_messages_are_read_to_a_depth_and_the_rest_is_named(tmp_path):
    content = message("Level 0")
    for level in range(1, dispatch.DEEPEST + 2):
        (outer := message(f"Level {level}")).add_attachment(content)
        content = outer
    text = parse_file(saved(tmp_path / "a.eml", content))
    assert [page.text[-7:] for page in text.pages] == [f"Level {n}" for n in range(dispatch.DEEPEST + 1, 0, -1)]
    assert text.warnings[0].endswith("was not read: it lies inside more than 4 other files.")


def test_spaces_at_the_ends_of_lines_leave_the_body_decoded(tmp_path):
    assert whole(saved(tmp_path / "a.eml", bytes(message(cte="base64")).replace(b"\n", b"  \n"))).endswith("See below.")


def test_a_message_that_is_cut_off_says_so(tmp_path):
    (content := message()).add_attachment(b"x" * 900, "text", "plain", filename="a.txt")
    assert "cut off" in parse_file(saved(tmp_path / "a.eml", bytes(content)[:-300])).warnings[0]


def test_limits_refuse_before_any_work(tmp_path, monkeypatch):
    (content := message()).add_attachment(b"x", "text", "plain", filename="a.txt")
    monkeypatch.setattr(attachments, "MOST_ATTACHMENTS", 0)
    with pytest.raises(UnreadableFile, match="1 attachments, and the limit is 0"):
        parse_file(saved(tmp_path / "a.eml", content))
    monkeypatch.setattr(formats, "MOST_MARKUP_BYTES", 9)
    files = {"a.eml": content, "a.msg": compound(outlook_message({})), "a.xls": compound({"Workbook": b"a"})}
    for name, data in (files | {"a.rtf": rb"{\rtf1 ten bytes}"}).items():
        with pytest.raises(UnreadableFile, match="the limit is 9"):
            formats.format_of(saved(tmp_path / name, data))
    with pytest.raises(UnreadableFile, match="the limit is 9"):
        formats.format_of(write_open(tmp_path / "a.odt", "text", ""))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (compound({"WordDocument": b"a"}), r"Word 97-2003 document \(DOC\); save it as DOCX"),
        (compound({"PowerPoint Document": b"a"}), r"\(PPT\); save it as PPTX"),
        (compound({"EncryptedPackage": b"a"}), "password-protected"),
        ({"mimetype": "application/vnd.oasis.opendocument.presentation"}, r"\(ODP\); save it as PPTX"),
        ({"xl/workbook.bin": "a"}, r"\(XLSB\); save it as XLSX"),
        ({"a.txt": "a"}, "ZIP archive; unpack it"),
        (b"From - Tue Mar 4 2031\nTo: a@example.org\n", r"\(mbox\); save its messages"),
        (b"!BDN\0\0", r"\(PST\); save its messages"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_an_unsupported_format_is_refused_by_its_true_name(tmp_path, content, cause):
    with pytest.raises(UnreadableFile, match=cause):
        parse_file((zipped if isinstance(content, dict) else saved)(tmp_path / "a.docx", content))
