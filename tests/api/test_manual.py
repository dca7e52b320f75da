"""The manual's examples run as they are written."""

import re
from pathlib import Path

from tests.pdfs import write_pdf

MANUAL = Path(__file__).parents[2] / "docs" / "python.md"


def test_the_examples_run_with_real_weights(smol, parse_here, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PREREAD_MODEL", smol)
    write_pdf(tmp_path / "lease.pdf", "The deposit is 900 euros.", "The lease ends on 31 March 2031.")
    for name, total in (("a", "412.50"), ("b", "77.25")):
        write_pdf(tmp_path / "invoices" / f"{name}.pdf", f"The total amount due is {total} euros.")
    names, printed = {}, []
    for example in re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL):
        exec(example, names)
        printed.append(capsys.readouterr().out)
    asked, streamed, checked, found, table, listed, refused = printed
    assert found.splitlines()[0] == "lease.pdf 2 The lease ends on 31 March 2031."
    assert re.fullmatch(r".*2031.* 2\n", asked, re.DOTALL)
    assert "900" in streamed
    assert checked.endswith("unsupported Pets are welcome. []\n")
    assert re.fullmatch(r"a\.pdf .*412\.50.*\nb\.pdf .*77\.25.*", table, re.DOTALL)
    assert listed == "lease ['lease.pdf']\ninvoices ['a.pdf', 'b.pdf']\n"
    assert refused == 'There is no collection named "leese". Collections: "lease".\n'
    assert (tmp_path / "lease chat.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "totals.xlsx").read_bytes().startswith(b"PK")
