import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from preread.documents import discovery
from preread.documents.discovery import Passed, find_files
from tests.pdfs import write_pdf


def test_folders_are_searched_by_content_in_natural_order(tmp_path):
    names = ["A.PDF", "ch2.pdf", "ch10.pdf", "deep/no extension", "deep/合同.pdf", "z.docx"]
    for name in names:
        write_pdf(tmp_path / name, name)
    (tmp_path / "notes.py").write_text("not one")
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    found = find_files([tmp_path, tmp_path / "A.PDF"])
    assert found.files == tuple(tmp_path / name for name in names)
    assert list(found.notices()) == ["Passed over 1 file in other formats: notes.py."]


@pytest.mark.skipif(sys.platform != "linux", reason="needs long paths")
def test_folders_may_be_deeper_than_pythons_stack(tmp_path):
    folders = [tmp_path / ("d/" * depth) for depth in range(1, 1100)]
    for folder in folders:
        folder.mkdir()
    deep = write_pdf(folders[-1] / "a.pdf", "Deep.")
    try:
        assert find_files([tmp_path]).files == (deep,)
    finally:  # pytest's own cleaning recurses
        deep.unlink()
        for folder in reversed(folders):
            folder.rmdir()


def test_a_scan_leaves_the_systems_bins_and_prereads_own_files_alone(desk, tmp_path):
    desk.add("a.pdf", "Mine.")
    desk.prepare()
    write_pdf(tmp_path / "$RECYCLE.BIN" / "S-1-5" / "$R1.pdf", "Deleted.")
    beside = write_pdf(desk.library.folder / "beside.pdf", "The data directory may be a folder of the user's.")
    ordinary = write_pdf(tmp_path / "documents" / "b.pdf", "Only the name is like Preread's.")
    (tmp_path / "link").symlink_to(desk.library.directory.documents)
    found = find_files([tmp_path])
    assert found.files == (tmp_path / "a.pdf", beside, ordinary)
    assert found.passed_over[Passed.OTHER_FORMAT] == [tmp_path / "$RECYCLE.BIN"]
    assert desk.library.directory.documents in found.passed_over[Passed.OWN]


@pytest.mark.parametrize("marks", [{"st_file_attributes": 0x400020}, {"st_flags": 0x40000000}])
def test_a_placeholder_is_named_and_never_opened(tmp_path, monkeypatch, marks):
    for name in ("cloud.pdf", "cloud.mp4", "here.pdf"):
        (tmp_path / name).touch()
    monkeypatch.setattr(
        Path, "lstat", lambda path: SimpleNamespace(**marks) if path.stem == "cloud" else os.lstat(path)
    )
    monkeypatch.setattr(discovery, "format_of", lambda path: pytest.fail(f"{path} was opened"))
    found = find_files([tmp_path])
    assert found.files == (tmp_path / "here.pdf",)
    assert found.passed_over[Passed.IN_THE_CLOUD] == [tmp_path / "cloud.pdf"]
