import os

import pytest

from preread.documents import discovery
from preread.events import Refused
from preread.export.markers import coverage
from preread.importing.watching import new_or_changed


@pytest.fixture
def folder(desk, tmp_path):
    (tmp_path / "in" / "sub").mkdir(parents=True)
    desk.library.watches.add(desk.collection.id, tmp_path / "in")
    return tmp_path / "in"


def follow(desk):
    return desk.add_paths(*new_or_changed(desk.library, desk.collection.id))


def texts(desk):
    return {d.name: desk.library.documents.pages(d)[0].text for d in desk.library.documents.of(desk.collection.id)}


def test_new_and_changed_files_are_noticed_and_the_old_draft_goes(desk, folder):
    assert follow(desk) == []
    for name, text in (("a.txt", "Draft one."), ("sub/a.txt", "Another."), ("sub/copy.txt", "Draft one.")):
        (folder / name).write_text(text)
    follow(desk)
    desk.prepare()
    assert texts(desk) == {"a.txt": "Draft one.", "a (2).txt": "Another."}
    assert follow(desk) == []
    (folder / "a.txt").write_text("Draft two.")
    assert "a.txt has changed" in follow(desk)[1].text
    assert texts(desk) == {"a (2).txt": "Another.", "a.txt": "Draft two."}
    assert desk.files() == []
    follow(desk)
    assert texts(desk)["copy.txt"] == "Draft one."
    assert desk.ask("Which?").turn.evidence.warnings == ()


def test_a_bad_file_is_not_tried_again_until_it_changes_and_its_old_version_is_announced(desk, folder):
    (folder / "a.txt").write_text("Sound.")
    follow(desk)
    (folder / "a.txt").write_bytes(bytes(range(256)))
    assert isinstance(follow(desk)[-1], Refused)
    assert follow(desk) == []
    assert texts(desk) == {"a.txt": "Sound."}
    assert "older version" in desk.ask("Which?").turn.evidence.warnings[0]
    (folder / "a.txt").write_text("Mended.")
    follow(desk)
    assert texts(desk) == {"a.txt": "Mended."}


def test_a_moved_file_is_followed_and_a_deleted_one_announced(desk, folder):
    (folder / "a.txt").write_text("Text.")
    follow(desk)
    (folder / "a.txt").rename(folder / "b.txt")
    follow(desk)
    assert desk.ask("Which?").turn.evidence.warnings == ()
    (folder / "b.txt").unlink()
    desk.ask("Which?")
    assert "no longer in its watched folder" in desk.notices[0]


def test_a_document_that_came_from_elsewhere_follows_its_copy_in_the_folder(desk, folder, tmp_path):
    for path in (tmp_path / "a.txt", folder / "a.txt"):
        path.write_text("One.")
    desk.add_paths(tmp_path / "a.txt")
    follow(desk)
    (folder / "a.txt").write_text("Second.")
    follow(desk)
    assert texts(desk) == {"a.txt": "Second."}


def test_a_removed_document_does_not_come_back(desk, folder):
    (folder / "a.txt").write_text("Text.")
    desk.library.remove_document(follow(desk)[-1].document)
    assert follow(desk) == []


def test_an_unwatched_file_that_changes_is_announced_and_one_that_is_touched_is_not(desk, tmp_path):
    (tmp_path / "a.txt").write_text("One.")
    desk.add_paths(tmp_path / "a.txt")
    os.utime(tmp_path / "a.txt", (1, 1))
    assert desk.ask("Which?").turn.evidence.warnings == ()
    (tmp_path / "a.txt").write_text("Two.")
    assert desk.ask("Which?").turn.evidence.warnings == tuple(desk.notices)
    assert desk.notices


def test_every_answer_names_the_watched_files_that_it_could_not_use(desk, folder):
    (folder / "a.txt").write_text("Sound.")
    (folder / "b.pdf").write_text("No PDF.")
    follow(desk)
    for _ in range(2):
        evidence = desk.ask("Which?").turn.evidence
        assert coverage(evidence) == "Read 1 of 1 page; 1 watched file not read"
        assert evidence.warnings == (
            "b.pdf is in a watched folder, but answers do not use it: it is not a PDF file, though its name says so.",
        )
    (folder / "b.pdf").unlink()
    assert desk.ask("Which?").turn.evidence.unread_files == ()


def test_a_watched_file_in_the_cloud_is_named_until_it_arrives(desk, folder, monkeypatch):
    for name in ("a.txt", "b.txt"):
        (folder / name).write_text(f"Text of {name}.")
    with monkeypatch.context() as patch:
        patch.setattr(discovery, "is_in_the_cloud", lambda path: path.name == "b.txt")
        follow(desk)
        assert "only in the cloud" in desk.ask("Which?").turn.evidence.warnings[0]
    follow(desk)
    assert list(texts(desk)) == ["a.txt", "b.txt"]
    monkeypatch.setattr(discovery, "is_in_the_cloud", lambda path: True)
    assert follow(desk) == []
    assert desk.ask("Which?").turn.evidence.warnings == ()


def test_a_folder_that_was_empty_is_no_unread_file(desk, folder):
    desk.add_paths(folder)
    (folder / "a.txt").write_text("Text.")
    follow(desk)
    assert desk.ask("Which?").turn.evidence.warnings == ()


def test_a_new_version_takes_the_old_answers_from_the_model_but_not_the_questions(desk, folder):
    (folder / "a.txt").write_text("One.")
    follow(desk)
    desk.ask("Second question?", chat=(chat := desk.ask("First question?").chat))
    (folder / "a.txt").write_text("Two.")
    follow(desk)
    prompt = desk.prompt(desk.ask("Third?", chat=chat))
    assert "Second question?" in prompt
    assert prompt.count("That answer came from") == 2
