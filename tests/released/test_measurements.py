"""`doctor`, `bench`, `eval` and the two measuring modules keep the flags and output of release 0.1.0."""

import json
import re
import runpy
import sys
from pathlib import Path

import pytest

from tests.released import keys
from tests.released.record import RENT, broken_keys

ARTICLES = {
    "Flat": [("The rent is 900 euros.", RENT, "900 euros"), ("Tom has two keys.", "Who has keys?", "Tom")],
    "Mill": [("The mill grinds rye.", "What is ground?", "rye"), ("It was built in 1802.", "When?", "1802")],
}


@pytest.fixture(autouse=True)
def _squad(tmp_path):
    def paragraph(text, question, answer):
        return {"context": text, "qas": [{"id": question, "question": question, "answers": [{"text": answer}]}]}

    data = [{"title": title, "paragraphs": [paragraph(*each) for each in own]} for title, own in ARTICLES.items()]
    (tmp_path / "squad.json").write_text(json.dumps({"data": data}))


@pytest.fixture
def run_module(preread, monkeypatch, capsys):
    """Run a module as `python -m` does, and give its lines by the name before the colon."""

    def run(name, arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments.split()])
        monkeypatch.delitem(sys.modules, name, raising=False)  # runpy warns of one that another test has imported
        runpy.run_module(name, run_name="__main__")
        return dict(line.split(": ") for line in capsys.readouterr().out.splitlines())

    return run


def test_doctor_reports_a_machine_whose_probes_fail(preread, monkeypatch, tmp_path):
    """A sound machine's checks take half a minute, so here the probes' processes find a broken PyTorch."""
    preread("estimate", "--tokens", 1)  # this process has loaded the sound one now
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "torch.py").write_text("raise ImportError('PyTorch is broken')")
    monkeypatch.syspath_prepend(tmp_path / "broken")
    report = preread("doctor", "--shape", "smollm2-135m", "--tokens", 8, "--device", "cpu", "--json", status=1).json
    assert broken_keys(keys.DOCTOR, report) == []
    assert report["ok"] is False
    statuses = {check["name"]: check["status"] for check in report["checks"]}
    assert statuses["smollm2-135m: compiled kernel"] == "warning"
    assert statuses["smollm2-135m: save and restore"] == "failed"
    assert statuses["smollm2-135m, 8 tokens: estimate against peak"] == "failed"


def test_bench_times_each_length_of_the_given_text(preread, library):
    """The made-up text has no question within so few tokens."""
    found = preread("bench", "--tokens", "210,200", "--text", "squad.json", "--questions", 1, "--json").json
    assert broken_keys(keys.BENCH, found) == []
    assert [run["tokens"] for run in found["runs"]] == [200, 210]


def test_bench_takes_a_shape_in_place_of_the_model(preread):
    """The shape's own context shows in the refusal, which comes before its costly weights."""
    assert "6,144 tokens" in preread("bench", "--shape", "smollm2-135m", "--tokens", 7000, status=1).err


def test_eval_takes_every_arm_and_names_them_as_its_default(preread, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    arms = "no-cache,plain,focus,bm25@1,bm25@3,bm25@5,bm25@10"
    assert f"default: {arms}" in preread("eval", "--arms", arms, "--help").out


def test_eval_compares_arms(preread, library):
    flags = "--questions 1 --off-topic 1 --seed 3 --arms focus,bm25@1 --json"
    found = preread("eval", "squad.json", *flags.split()).json
    assert broken_keys(keys.EVAL, found) == []
    assert [row["arm"] for row in found["arms"]] == ["focus", "bm25@1"]
    assert found["questions"] == 1
    assert found["off_topic"] == 1
    assert found["seed"] == 3
    assert found["results"] == str(library / "evaluation.jsonl")


def test_eval_can_be_narrowed(preread, library):
    flags = "--articles 1-1 --words 5 --arms plain --max-tokens 3 --results answers.jsonl --json"
    found = preread("eval", "squad.json", *flags.split()).json
    [row] = found["arms"]
    assert found["articles"] == 1
    assert row["questions"] == 1
    assert row["answer_tokens"] == 3
    assert row["gold_span"] == 1
    assert row["citation_accuracy"] == 1
    assert len(Path("answers.jsonl").read_text().splitlines()) == 1


def test_eval_with_similarity_asks_the_hub_for_its_model(preread, hub):
    assert "all-MiniLM-L6-v2" in preread("eval", "squad.json", "--similarity", status=1).err


def test_the_volumes_module(run_module):
    lines = run_module("preread.measure.volumes", "squad.json llama own --questions 4")
    assert lines == {
        "gold page read": "mean 1.000 of 4",
        "volumes read": "mean 1.000 of 4",
        "right": "mean 0.250 of 4",
        "right in its first paragraph": "mean 0.250 of 4",
        "right alone": "mean 0.250 of 4",
        "words": "mean 11.000 of 4",
        "words alone": "mean 11.000 of 4",
        "difference": "+0.000 (+0.000 to +0.000)",
    }
    assert Path("own/library.sqlite3").is_file()


def test_the_cache_bits_module(run_module):
    lines = run_module("preread.measure.cache_bits", "squad.json llama --articles 1 --tokens 60 --questions 1")
    measures = ["right answers", "same answers", "same next token", "KL divergence"]
    assert list(lines) == [f"{bits} {measure}" for bits in (16, 8, 4) for measure in measures]
    assert [line for line in lines.values() if not re.fullmatch(r"mean -?\d\.\d{5} of \d+", line)] == []
    assert lines["16 right answers"] == "mean 1.00000 of 1"
    assert lines["16 KL divergence"] == "mean 0.00000 of 34"
