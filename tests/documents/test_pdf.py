import pypdfium2
import pytest
from pypdf.generic import ByteStringObject, NameObject

from preread.documents.dispatch import parse_file
from preread.documents.parser import Parser
from preread.documents.text import Heading, PasswordNeeded, UnreadableFile
from tests.pdfs import filler, pdf_writer, write_pdf


def test_pages_labels_outline_and_metadata(tmp_path):
    writer = pdf_writer(["Preface", "Café, “quoted”", "The end"])
    writer.set_page_label(0, 0, style="/r")
    writer.set_page_label(1, 2, style="/D", start=10)
    chapter = writer.add_outline_item(title="Chapter", page_number=1)
    writer.add_outline_item(title="Section", page_number=2, parent=chapter)
    writer.add_metadata({"/Title": "A lease"})
    writer.write(tmp_path / "a.pdf")
    with Parser() as parser:
        text = parser.parse(tmp_path / "a.pdf")
    assert [(page.number, page.label, page.text) for page in text.pages] == [
        (1, "i", "Preface"),
        (2, "10", "Café, “quoted”"),
        (3, "11", "The end"),
    ]
    assert text.outline == (Heading("Chapter", 2, 0), Heading("Section", 3, 1))
    assert text.title == "A lease"
    assert text.warnings == ()


def test_half_a_character_in_a_bookmark_or_an_attachments_name_costs_no_text(tmp_path):
    writer, broken = pdf_writer(["text"]), ByteStringObject(b"\xfe\xff\0A\xd8\0" + ".txt".encode("utf-16-be"))
    writer.add_outline_item(title="a", page_number=0).get_object()[NameObject("/Title")] = broken
    writer.add_attachment("a.txt", b"more")
    writer.root_object["/Names"]["/EmbeddedFiles"]["/Names"][1].get_object()[NameObject("/UF")] = broken
    writer.write(tmp_path / "a.pdf")
    text = parse_file(tmp_path / "a.pdf")
    assert [page.text[-4:] for page in text.pages] == ["text", "more"]
    assert text.outline[0] == Heading("A\ufffd.txt", 1, 0)


def test_pages_without_text_are_named(tmp_path):
    text = parse_file(write_pdf(tmp_path / "a.pdf", "one", "", "", "four", ""))
    assert text.warnings == ("Pages 2-3, 5: no text found (blank, or only a picture).",)


def test_a_word_broken_at_a_line_end_is_joined(tmp_path):
    text = parse_file(write_pdf(tmp_path / "a.pdf", "the termi-\nnation of the Anglo-\nSaxon lease"))
    assert " ".join(text.pages[0].text.split()) == "the termination of the Anglo-Saxon lease"


def test_pypdf_stands_in_where_pdfium_fails(tmp_path, monkeypatch):
    def refuse(*arguments, **more):
        raise pypdfium2.PdfiumError("Data format error")

    monkeypatch.setattr(pypdfium2, "PdfDocument", refuse)
    assert [page.text for page in parse_file(write_pdf(tmp_path / "a.pdf", "one", "two")).pages] == ["one", "two"]


@pytest.mark.parametrize("share", [0.05, 0.5, 0.9, 0.98])
def test_a_cut_off_file_is_refused_not_parsed_in_part(tmp_path, share):
    path = write_pdf(tmp_path / "a.pdf", *(filler(100, seed) for seed in range(6)))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(UnreadableFile, match="cut off"):
        parse_file(path)


def test_a_cut_behind_an_earlier_end_mark_is_found(tmp_path):
    path = write_pdf(tmp_path / "a.pdf", "first draft")
    path.write_bytes(path.read_bytes() + b"\n9 0 obj\n<< /Length 900 >>\nstream\nBT")
    with pytest.raises(UnreadableFile, match="cut off"):
        parse_file(path)


def test_padding_around_a_file_is_no_cut(tmp_path):
    path = write_pdf(tmp_path / "a.pdf", "whole")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes() + bytes(5000))
    assert parse_file(path).pages[0].text == "whole"


def test_a_file_with_no_page_that_opens(tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.4\nnonsense\n%%EOF\n")
    with pytest.raises(UnreadableFile, match="damaged"):
        parse_file(tmp_path / "a.pdf")


def test_passwords(tmp_path):
    for name, password in (("locked.pdf", "sesame"), ("open.pdf", "")):
        writer = pdf_writer(["secret"])
        writer.encrypt(password, "owner", algorithm="AES-256")
        writer.write(tmp_path / name)
    with pytest.raises(PasswordNeeded, match="needs a password"):
        parse_file(tmp_path / "locked.pdf")
    with pytest.raises(PasswordNeeded, match="wrong"):
        parse_file(tmp_path / "locked.pdf", "other")
    for name, password in (("locked.pdf", "sesame"), ("open.pdf", None), ("open.pdf", "sesame")):
        text = parse_file(tmp_path / name, password)
        assert text.pages[0].text == "secret"
        assert text.was_locked == (name == "locked.pdf")
