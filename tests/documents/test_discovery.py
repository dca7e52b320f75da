from preread.documents.discovery import find_files
from tests.pdfs import write_pdf


def test_folders_are_searched_by_content_in_natural_order(tmp_path):
    names = ["A.PDF", "ch2.pdf", "ch10.pdf", "deep/no extension", "deep/合同.pdf", "z.docx"]
    for name in names:
        write_pdf(tmp_path / name, name)
    (tmp_path / "notes.py").write_text("not one")
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    found = find_files([tmp_path, tmp_path / "A.PDF"])
    assert found.files == tuple(tmp_path / name for name in names)
    assert found.passed_over_notice() == "Passed over 1 file in other formats: notes.py."
