"""Nothing is deleted or overwritten that the user did not mean."""

import re
import shutil

import pytest

from tests.pdfs import write_pdf

pytestmark = pytest.mark.usefixtures("parse_here")


def files(run, collection="c"):
    return [document["file"] for document in run("list", collection, "--json").json["documents"]]


def test_an_empty_value_is_refused_wherever_it_stands(run, tmp_path, monkeypatch):
    run("add", "c", "a.pdf", "--lazy")
    before = sorted(tmp_path.rglob("*"))
    for empty in ("", " "):
        for command in (
            ["remove", "c", "--chat", empty],
            ["remove", "c", f"--chat={empty}"],
            ["remove", "c", empty],
            ["remove", empty],
            ["remove", "c", "--data-dir", empty],
            ["add", "c", empty],
            ["ask", "c", "Who?", "--only", empty],
            ["ask", "c", "Who?", "--chat", empty],
            ["ask", "c", "Who?", "--model", empty],
            ["export", "c", "-o", empty],
            ["storage", "clear", empty],
            ["storage", "move", empty],
            ["backup", empty],
            ["list", empty],
            [empty],
        ):
            assert "it is empty" in run(*command, status=2).err
    assert "needs a document" in run("remove", "c", "--no-with-chats", status=2).err
    assert sorted(tmp_path.rglob("*")) == before
    monkeypatch.setenv("PREREAD_DATA_DIR", "")
    assert "PREREAD_DATA_DIR is empty" in run("remove", "c", status=1).err
    assert run("add", "c", "a.pdf", "--lazy", "--password", "", "--data-dir", "data", "--json").json["failed"] == []


@pytest.fixture
def twins(run, tmp_path):
    run("add", "c", *(write_pdf(tmp_path / name / "report.pdf", f"Report {name}.") for name in "ab"), "--lazy")
    assert files(run) == ["report.pdf", "report (2).pdf"]


@pytest.mark.parametrize("state", ["there", "gone", "changed", "swapped"])
@pytest.mark.parametrize(("folder", "path"), [(".", "b/report.pdf"), ("a", "../b/report.pdf"), ("b", "./report.pdf")])
def test_a_path_means_the_document_that_came_from_it(run, twins, tmp_path, monkeypatch, state, folder, path):
    if state == "gone":
        (tmp_path / "b" / "report.pdf").unlink()
    elif state == "changed":
        write_pdf(tmp_path / "b" / "report.pdf", "Another.")
    elif state == "swapped":
        shutil.copy(tmp_path / "a" / "report.pdf", tmp_path / "b")
    monkeypatch.chdir(tmp_path / folder)
    assert run("remove", "c", path, "--json").json["removed"] == ["report (2).pdf"]
    assert "has no document" in run("remove", "c", "../nowhere/report.pdf", status=1).err


def test_a_name_that_fits_two_is_refused_with_both(run, twins, tmp_path):
    for command in (["remove", "c", "report.pdf"], ["ask", "c", "Who?", "--only", "report.pdf"]):
        said = run(*command, status=1).err
        assert str(tmp_path / "a" / "report.pdf") in said
        assert str(tmp_path / "b" / "report.pdf") in said
    (tmp_path / "b" / "report.pdf").unlink()
    asked = run("ask", "c", "Who?", "--only", tmp_path / "b" / "report.pdf", "--max-tokens", 1, "--json").json
    assert [read["file"] for read in asked["read"]] == ["report (2).pdf"]
    run("remove", "c", "report (2).pdf")
    assert run("remove", "c", "report.pdf", "--json").json["removed"] == ["report.pdf"]


def test_two_versions_from_one_path_can_each_be_named(run, tmp_path):
    run("add", "c", "a.pdf", "--lazy")
    run("add", "c", write_pdf(tmp_path / "a.pdf", "Second."), "--lazy")
    first_mark = re.search(r"@\w{8}", run("remove", "c", "a.pdf", status=1).err)[0]
    assert run("remove", "c", first_mark, "--json").json["removed"] == ["a.pdf"]
    assert files(run) == ["a (2).pdf"]


def test_no_export_lands_on_prereads_own_files(run, tmp_path):
    run("add", "c", "a.pdf")
    run("storage", "move", tmp_path)
    run("ask", "c", "Who?", "--max-tokens", 1)
    run("list", "--data-dir", "other")
    (tmp_path / "link.md").symlink_to(tmp_path / "data" / "library.sqlite3")
    (tmp_path / "linked").symlink_to(tmp_path / "data")
    own = [path for folder in ("data", "other", "preread-cache-*") for path in tmp_path.glob(f"{folder}/**/*")]
    before = {path: path.read_bytes() for path in own if path.is_file()}
    for target in (*before, "link.md", "linked/library.sqlite3", "data/names/../library.sqlite3-journal"):
        assert "Preread's own files" in run("export", "c", "-o", target, status=1).err
    assert "own files" in run("ask", "c", "Who?", "--each", "-o", "data/documents/t.csv", status=1).err
    assert "own files" in run("backup", "other/library.sqlite3", status=1).err
    assert {path: path.read_bytes() for path in before} == before
    run("export", "c", "-o", "data/chat.md")  # the directory may be a folder of the user's too
    if not (tmp_path / "data" / "Documents").exists():  # the disk tells it from documents/
        (tmp_path / "data" / "Documents").mkdir()
        run("export", "c", "-o", "data/Documents/chat.md")


def test_a_changed_file_keeps_its_good_version_until_the_new_one_has_parsed(run, tmp_path):
    asking = "ask", "a.pdf", "Who?", "--max-tokens", 1, "--json"
    run(*asking)
    good = (tmp_path / "a.pdf").read_bytes()
    (tmp_path / "a.pdf").write_bytes(good[:200])
    assert "cut off" in run(*asking, status=1).err
    assert files(run, "a.pdf") == ["a.pdf"]
    (tmp_path / "a.pdf").write_bytes(good)
    assert run(*asking).json["stats"]["saved_s"] > 0
    write_pdf(tmp_path / "a.pdf", "One page now.")
    assert run(*asking).json["coverage"]["pages_total"] == 1
    assert files(run, "a.pdf") == ["a.pdf"]
