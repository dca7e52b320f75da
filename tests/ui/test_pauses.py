import subprocess
import sys
from zipfile import ZipFile

from tests.pdfs import write_pdf


def test_the_benchmark_goes_from_a_drop_to_both_exports(tiny, tmp_path):
    files = [write_pdf(tmp_path / name, "The rent is due.") for name in ("a.pdf", "b.pdf")]
    command = [sys.executable, "-m", "preread.ui.pauses", tmp_path / "job", *files, "--model", tiny(), "--ask", "Who?"]
    options = ["--each", "How much? [number]", "--context", "1024"]
    result = subprocess.run([*command, *options], capture_output=True, text=True, timeout=120)
    assert result.stdout.splitlines()[-1].startswith("Remove a document"), result.stderr
    for name, part in (("chat.docx", "word/document.xml"), ("table.xlsx", "xl/sharedStrings.xml")):
        with ZipFile(tmp_path / "job" / name) as exported:
            assert ("Who?" if "chat" in name else "How much?") in exported.read(part).decode()
