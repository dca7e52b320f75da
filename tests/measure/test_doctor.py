import json
import os
import subprocess
import sys
from pathlib import Path

from preread.child import Child
from preread.cli.main import main
from preread.engine import probes
from preread.errors import PrereadError
from preread.measure import cache_bits
from preread.measure.shapes import named_config
from preread.measure.trial import Timings, run_stock
from preread.models.placement import Placement
from tests.pdfs import filler


def test_doctor_passes_without_network_qt_or_a_model(tmp_path):
    (tmp_path / "PySide6.py").write_text("raise ImportError('no Qt here')")
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "preread", "doctor", "--json", "--tokens", "64", "--device", "cpu"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    statuses = {check["name"]: check["status"] for check in report["checks"]}
    assert statuses.pop("smollm2-135m, 64 tokens: estimate against peak") != "failed"
    assert set(statuses.values()) == {"ok"}
    assert {
        "nf4 product",
        "llama: lean step",
        "qwen3.5: save and restore",
        "gemma-4: against stock transformers",
    } <= set(statuses)
    assert report["versions"]["torch"].startswith("2.")


def test_a_failed_probe_fails_the_command_and_the_others_still_run(monkeypatch, capsys):
    def call(child, function, *arguments):
        if function is probes.check_nf4:
            raise PrereadError("no kernel image")
        return (Timings(1, 1, 1), 1 << 40) if function.__name__ == "run_ours" else 0.0

    monkeypatch.setattr(Child, "call", call)
    assert main(["doctor", "--device", "cpu"]) == 1
    out, err = capsys.readouterr()
    assert "ok       qwen3.5: save and restore" in out
    assert "preread: nf4 product: no kernel image" in err
    assert "peak 1 TiB" in err


def test_the_report_holds_the_checks_and_nothing_of_the_users(run, monkeypatch, tmp_path):
    run("add", "Smith v Jones", "a.pdf")
    run("ask", "Smith v Jones", "Who owes what?", "--max-tokens", 1)

    def call(child, function, *arguments):
        if function is probes.check_nf4:
            raise PrereadError(f"cannot open {tmp_path / 'library.so'}")
        return (Timings(1, 1, 1), 1 << 30) if function.__name__ == "run_ours" else 0.0

    monkeypatch.setattr(Child, "call", call)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    told = run("doctor", "--json", status=1).json
    text = Path(told["report"]).read_text()
    assert json.loads(text)["checks"][1:] == told["checks"][1:]
    assert any(start["check"].startswith("first use") for start in json.loads(text)["starts"])
    assert "cannot open ~" in text
    assert not [word for word in ("Smith", "a.pdf", "owes", "page two", tmp_path.parent.name) if word in text]
    run("doctor", "--report", "mine.json", status=1)
    assert json.loads((tmp_path / "mine.json").read_text())["ok"] is False
    assert "folder that exists" in run("doctor", "--report", "absent/mine.json", status=1).err


def test_stock_transformers_is_timed_on_the_same_random_model():
    timings = run_stock(named_config("tiny", "qwen3.5"), Placement("cpu", "nf4", "float32", 16, 8192, 2048), 32)
    assert min(timings.prefill_tokens_per_s, timings.first_token_s, timings.decode_tokens_per_s) > 0


def test_fewer_cache_bits_measure_further_from_16(desk):
    qas = [{"id": "q", "question": "Who?", "answers": [{"text": "nobody at all"}]}]
    article = {"paragraphs": [{"context": filler(40, seed), "qas": qas} for seed in range(4)]}
    scores = cache_bits.compare(desk.engine(), desk.profile.prompter, article, 600, 1)
    exact, eight, four = (sum(scores[f"{bits} KL divergence"]) for bits in (16, 8, 4))
    assert exact == 0 < eight < four
    assert scores["16 right answers"] == [False]
