"""A stored document keeps its text until it is read again, at a cost that is said first."""

import json
from dataclasses import replace

import pytest

from preread import Preread, PrereadError
from preread.citations.relocating import place_of
from preread.documents.text import DocumentText, Page, Unit
from preread.importing.rereading import parse_again, take_texts
from preread.library.evidence import Citation
from preread.library.library import Library
from tests.desk import InProcessParser, finish
from tests.pdfs import filler, write_pdf
from tests.stored import store_as_older, unpack

CZECH = "Nájemné je splatné měsíčně."


def test_changed_text_voids_its_caches_and_those_behind_only_once_it_is_taken(desk, tmp_path):
    desk.add("first.pdf", filler(40))
    old = store_as_older(
        desk.library, write_pdf(tmp_path / "lease.pdf", "Pay in sixty days."), "Pay in zebra sixty days."
    )
    desk.add("last.pdf", filler(40, 1))
    desk.ask("When?")
    files = desk.files()
    found = finish(parse_again(desk.library, InProcessParser(), [old], None, None))
    assert found.changed == (old,)
    assert 0 < found.seconds < sum(desk.library.database.column("SELECT read_s FROM segments"))
    assert desk.files() == files
    finish(take_texts(desk.library, found))
    assert len(desk.files()) == 1
    assert not any(document.has_older_reader for document in desk.library.documents.of(1))
    assert "zebra" not in desk.prompt(desk.ask("When?"))
    assert desk.library.words.blocks(1, "zebra") == {}
    assert b"zebra" not in (desk.library.folder / "library.sqlite3").read_bytes()


def test_text_that_comes_out_as_before_keeps_its_caches(desk, tmp_path):
    old = store_as_older(desk.library, write_pdf(tmp_path / "lease.pdf", "Pay in sixty days."), "Pay in sixty days.")
    desk.prefill_ahead()
    found = finish(parse_again(desk.library, InProcessParser(), [old], None, None))
    finish(take_texts(desk.library, found))
    assert found.changed == ()
    assert not desk.library.documents.of(1)[0].has_older_reader
    assert desk.backend.ready_volumes(desk.plan()) == list(desk.plan().volumes)
    assert desk.prefill_ahead() == 0


def test_adding_the_file_to_another_collection_leaves_the_stored_text_and_its_index(desk, tmp_path):
    store_as_older(desk.library, path := write_pdf(tmp_path / "lease.pdf", "A walrus."), "A zebra.")
    desk.collection = desk.library.collections.create("other")
    notice, added = desk.add_paths(path)[-2:]
    assert "until you read it again" in notice.text
    assert desk.library.documents.pages(added.document)[0].text == "A zebra."
    assert desk.library.words.blocks(desk.collection.id, "walrus") == {}


def test_the_command_reads_a_released_library_again_and_keeps_its_chats(run, tmp_path):
    data = ["--data-dir", unpack(1, tmp_path / "old"), "--json"]

    def listed():
        return json.loads(run("list", "c", *data).out)

    before = listed()
    assert [each["older_reader"] for each in before["documents"]] == [True, True]
    assert json.loads(run("reread", "c", "--dry-run", *data).out)["unchanged"] == ["Договор.pdf", "note.md"]
    assert listed() == before
    assert "reads nothing again" in run("reread", "c", *data).err
    assert [each["older_reader"] for each in listed()["documents"]] == [False, False]
    assert listed()["chats"] == before["chats"]


def test_a_named_encoding_overrides_the_guess_and_is_kept(run, tmp_path, desk):
    (path := tmp_path / "a.txt").write_bytes(CZECH.encode("cp1250"))
    assert json.loads(run("text", path, "--encoding", "cp1250", "--json").out)["pages"][0]["text"] == CZECH
    assert "not in the encoding utf-8" in run("text", path, "--encoding", "utf-8", status=1).err
    desk.add_paths(path)
    assert "--encoding" in desk.library.documents.of(1)[0].warnings[0]
    for more in (["--encoding", "cp1250"], []):
        run("reread", "c", "a.txt", "--data-dir", desk.library.folder, *more)
        with Library(desk.library.folder) as library:
            assert library.documents.text(library.documents.of(1)[0]) == DocumentText(
                (Page(1, "1", CZECH, Unit.SECTION),), encoding="cp1250"
            )


@pytest.mark.parametrize(
    ("quote", "expected"),
    [
        ("Pay within thirty sixty days.", "Pay within [deleted: thirty] sixty days"),
        ("| Fuel 1,240 | $ | 986 |", "Fuel | 1,240 | $986"),
        ("The earlier draft awarded more.", None),
    ],
)
def test_an_old_citation_is_found_by_its_words(quote, expected):
    text = "Pay now.\n\n| Oil | 1,240 | 7 |\n| Fuel | 1,240 | $986 |\n\nPay within [deleted: thirty] sixty days."
    pages, citation = [Page(1, "1", filler(30)), Page(2, "2", text)], Citation("d", "a", 2, "2", quote, 3)
    for cited in (citation, replace(citation, page=1, unit="section")):
        place = place_of(cited, pages)
        assert (place and (place[0], text[slice(*place[1])])) == (expected and (2, expected))


def test_a_script_names_an_encoding_and_reads_again(tmp_path, tiny, parse_here):
    (path := tmp_path / "a.txt").write_bytes(CZECH.encode("cp1250"))
    with Preread(tmp_path / "data", tiny()) as app:
        assert app.add("c", path, encoding="cp1250", lazy=True).documents[0].warnings == []
        assert app.reread("c", "a.txt").unchanged == ["a.txt"]
        assert app.reread("c", "a.txt", encoding="cp1252", dry_run=True).changed == ["a.txt"]
        assert app.search("c", "měsíčně").hits[0].quote == CZECH
        with pytest.raises(PrereadError, match="no encoding named"):
            app.reread("c", "a.txt", encoding="czech")
