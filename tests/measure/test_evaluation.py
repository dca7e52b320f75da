import json
from itertools import islice
from types import SimpleNamespace

import pytest
import torch
from transformers import BertConfig, BertModel

from preread.answering.request import message_text
from preread.cli.main import main
from preread.engine.engine import Engine
from preread.measure.arms import ARMS
from preread.measure.evaluation import Outcome
from preread.measure.questions import Article, Query, draw, read_articles
from preread.measure.report import summarise, table
from preread.measure.retrieval import answer_by_retrieval
from preread.measure.scores import f1, holds_gold, paired_interval
from preread.measure.similarity import load_similarity
from tests.desk import finish
from tests.tiny import save_tokenizer


def paragraph(thing, place):
    qas = [{"question": f"Where is the {thing}?", "answers": [{"text": place}]}]
    return {"context": f"The {thing} is in {place}.", "qas": qas}


@pytest.fixture
def squad(tmp_path):
    articles = [
        {
            "title": "Town",
            "paragraphs": [paragraph(*pair) for pair in zip(["mill", "inn", "pier"], "XYZ", strict=True)],
        },
        {"title": "Farm", "paragraphs": [paragraph("barn", "V"), paragraph("well", "W")]},
    ]
    (tmp_path / "squad.json").write_text(json.dumps({"data": articles}))
    return tmp_path / "squad.json"


def test_the_measures():
    assert holds_gold("It was the U.S. Navy's ship.", ["u.s. navy"])
    for gold in ("1985", "no", "5 m", "Vitamin A"):
        assert not holds_gold("In 19855 no 3.5 m of vitamin C.", [gold])
    assert f1("The red barn door", ["a red barn", "blue"]) == pytest.approx(0.8)
    mean, low, high = paired_interval([1] * 60 + [0] * 40, [1] * 40 + [0] * 60)
    assert mean == pytest.approx(0.2, abs=0.011)
    assert low == pytest.approx(0.2 - 1.96 * 0.04, abs=0.011)
    assert high == pytest.approx(0.2 + 1.96 * 0.04, abs=0.011)


def test_questions_are_seeded_spread_and_only_from_what_was_kept(squad):
    town, farm = articles = read_articles(squad, most_words=10)
    assert [query.gold_pages for query in town.queries] == [{1}, {2}]
    assert town.left_out == 1
    small, large = draw(articles, 2, 0, seed=3), draw(articles, 4, 2, seed=3)
    assert [article.queries for article in small] == [article.queries[:1] for article in large]
    stray = large[0].queries[-1]
    assert stray.answers == ()
    assert stray.text in [query.text for query in farm.queries]


def test_hotpot(tmp_path):
    context = [["A", ["One.", " Two."]], ["B", ["Three."]], ["C", ["Four."]]]
    entry = {"question": "Q?", "answer": "yes", "context": context, "supporting_facts": [["A", 1], ["C", 0]]}
    (tmp_path / "h.json").write_text(json.dumps([entry]))
    [article] = read_articles(tmp_path / "h.json", 3000)
    assert article.pages[0].text == "A\nOne. Two."
    assert article.queries == (Query("Q?", ("yes",), frozenset({1, 3})),)


def test_retrieval_answers_as_if_each_top_were_prefilled_alone(desk, squad):
    article, engine, prompter = read_articles(squad, 3000)[0], desk.engine(), desk.profile.prompter
    found = list(answer_by_retrieval(engine, prompter, article, "Where is the inn?", [1, 3], 6))
    for each, order in zip(found, ([1], [1, 0, 2]), strict=True):
        text = prompter.encode_document("Town", [article.pages[index] for index in order])
        ids = [*prompter.system_ids, *text, *prompter.opening, *prompter.message_ids(message_text("Where is the inn?"))]
        assert each.best_page == 2
        assert each.ids == list(islice(engine.decode(engine.new_cache([], 512), ids, ()), 6))


def test_the_table_counts_citations_and_doubts_among_right_answers():
    queries = (*(Query(text, ("gold",), frozenset({1})) for text in "abcd"), Query("e", (), frozenset()))
    said = {
        "focus": [("gold", 1, False), ("gold", 2, False), ("gold", None, True), ("tin", 1, True), ("tin", None, True)],
        "bm25@1": [("tin", 1, False)] * 4,
        "bm25@3": [("gold", 1, False)] + [("tin", 1, False)] * 3,
    }
    outcomes = {
        (query, arm): Outcome("", arm, query.text, answer, 4, 1, 2, page, doubted)
        for arm, answers in said.items()
        for query, (answer, page, doubted) in zip(queries, answers, strict=False)
    }
    evaluation = SimpleNamespace(outcome=lambda article, query, arm: outcomes.get((query, arm)))
    rows, best = summarise(evaluation, [Article("a", (), queries)], list(said), None)
    assert best == "bm25@3"
    assert rows[0].gold_span == 0.75
    assert rows[0].against_best_retrieval[0] == 0.5
    assert rows[0].citation_accuracy == 1 / 3
    assert rows[0].right_doubted == 1 / 3
    assert rows[0].unanswerable_doubted == 1
    assert "75.0%" in table(rows, best).splitlines()[2]


def test_eval_runs_every_arm_and_resumes_after_a_torn_line(squad, tiny, tmp_path, capsys, monkeypatch):
    def run(*more):
        given = ["eval", squad, "--model", tiny(), "--questions", 2, "--off-topic", 1, "--max-tokens", 3, "--json"]
        assert main(list(map(str, [*given, *more]))) == 0
        return json.loads(capsys.readouterr().out)

    first, results = run(), tmp_path / "data" / "evaluation.jsonl"
    assert [(row["arm"], row["questions"], row["answer_tokens"]) for row in first["arms"]] == [(a, 2, 3) for a in ARMS]
    assert len(results.read_text().splitlines()) == 2 * 7 + 3
    results.write_bytes(results.read_bytes()[:-20])
    decodes, decode = [], Engine.decode
    monkeypatch.setattr(Engine, "decode", lambda *given, **named: decodes.append(1) or decode(*given, **named))
    second = run()
    assert run() == second
    assert len(decodes) == 1
    run("--max-tokens", 2, "--arms", "plain")
    assert len(decodes) == 4
    assert not any((tmp_path / "data" / "segments").iterdir())


@pytest.mark.parametrize("content", ["", "{}", "[1]", '{"data": [{"paragraphs": 3}]}', "[]"])
def test_a_file_of_another_format_is_refused_by_name(tmp_path, capsys, content):
    (tmp_path / "bad.json").write_text(content)
    assert main(["eval", str(tmp_path / "bad.json")]) == 1
    assert "bad.json" in capsys.readouterr().err


def test_similarity_is_the_cosine_to_the_nearest_gold_answer(tmp_path):
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=128, hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32
    )
    BertModel(config).save_pretrained(tmp_path)
    save_tokenizer(tmp_path)
    similarity = finish(load_similarity(str(tmp_path)))
    assert similarity("red barn", ["blue", "red barn"]) == pytest.approx(1)
    near = similarity("red barn", ["red barns"])
    assert similarity("red barn", ["blue"]) < near
    assert near < 0.9999
