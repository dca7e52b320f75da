import json

import pytest

from preread.cli.main import main
from preread.documents.text import Page
from preread.measure import volumes, workload
from preread.measure.questions import Article, Query
from preread.measure.shapes import named_config
from tests.pdfs import filler


def bench(capsys, *arguments):
    assert main(["bench", "--json", "--device", "cpu", "--questions", "2", *map(str, arguments)]) == 0
    return json.loads(capsys.readouterr().out)


def test_every_figure_is_measured_at_each_length_and_nothing_is_left(tiny, capsys, tmp_path):
    runs = bench(capsys, "--model", tiny(), "--tokens", "1500,800")["runs"]
    assert [run["tokens"] for run in runs] == [800, 1500]
    for run in runs:
        run.pop("questions_to_pay_off")  # on so small a model the cache may gain nothing
        assert min(run.values()) > 0
    assert not [path for path in (tmp_path / "data").rglob("*.safetensors") if "prepared" not in path.parts]


def test_random_weights_need_no_model(capsys, monkeypatch):
    monkeypatch.setattr(workload, "named_config", lambda size, name: named_config("tiny", "qwen3.5"))
    found = bench(capsys, "--shape", "qwen3.5-4b", "--tokens", 300)
    assert found["model"] == "qwen3.5-4b (random weights)"
    assert found["runs"][0]["decode_drafting_tokens_per_s"] > 0
    assert found["runs"][0]["step_tokens_per_s"] > 0


@pytest.mark.parametrize(("tokens", "cause"), [(200, "no paragraph that has a question"), (7000, "up to 6,144 tokens")])
def test_a_length_that_cannot_be_timed_is_refused(tiny, capsys, tokens, cause):
    assert main(["bench", "--model", str(tiny()), "--tokens", str(tokens)]) == 1
    assert cause in capsys.readouterr().err


def test_the_comparison_of_volumes_finds_the_gold_page_and_resumes(open_desk, tiny):
    desk = open_desk(tiny(), context=1024)
    articles = [
        Article(name, (Page(1, "1", f"{filler(90)} {word}"),), (Query(f"{asked}?", ("nobody",), frozenset([1])),))
        for name, word, asked in (("a", "crane", "Which crane"), ("b", "violin", "Whose crane"))
    ]
    found = list(volumes.compare(desk.session, articles, 2))
    [first, second] = found
    assert first["gold page read"] is True
    assert first["volumes read"] == 1
    assert second["gold page read"] is False
    assert second["volumes read"] == 1
    desk.restart()
    assert list(volumes.compare(desk.session, articles, 2)) == found
    assert not desk.backend.is_loaded
