"""The evaluation takes questions of several kinds, with earlier turns, and claims."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from preread.measure.evaluation import Outcome
from preread.measure.questions import Article, Query, joined, read_articles
from preread.measure.report import summarise
from preread.measure.scores import holds_number, interval
from preread.shipped import resource


def question(text, kind, answers, earlier=()):
    return {"question": text, "kind": kind, "answers": answers, "pages": [1], "earlier": list(earlier)}


@pytest.mark.parametrize(
    ("answer", "gold", "scale", "is_right"),
    [
        ("-$31,284 thousand", "-31284", "thousand", True),
        ("It fell by 5.", "-5", "", True),
        ("It rose by 5.", "-5", "", False),
        ("-5", "5", "", False),
        ("12.5%", "12.47", "percent", True),
        ("12%", "12.47", "percent", False),
        ("$3,200,000", "3.2", "million", True),
        ("70,000", "69747.5", "", False),
    ],
)
def test_a_number_is_scored_by_value_and_sign(answer, gold, scale, is_right):
    assert holds_number(answer, gold, scale) == is_right


def test_wilsons_interval():
    assert interval([True] * 8 + [False] * 2) == pytest.approx((0.490, 0.943), abs=0.001)


def test_both_errors_about_silence_are_counted_and_an_operand_is_no_result():
    cases = [
        (Query("a", (), frozenset(), "none"), "Not said.", {"stated": False}),
        (Query("b", (), frozenset(), "none"), "No.", {"marked": True}),
        (Query("c", ("no",), frozenset(), "yesno"), "Not said.", {"stated": False}),
        (Query("d", ("7",), frozenset(), "number"), "**2** = 9 − 7", {"calculated": True}),
        (Query("e", ("2",), frozenset(), "number"), "**2** = 9 − 7", {"calculated": True}),
    ]
    outcomes = {query: Outcome("", "focus", "", text, 1, 1, 1, 1, False, **more) for query, text, more in cases}
    evaluation = SimpleNamespace(outcome=lambda article, query, arm: outcomes[query])
    [row], _ = summarise(evaluation, [Article("a", (), tuple(outcomes))], ["focus"], None)
    assert row.kinds == {"yesno": (0, 1), "number": (1, 2), "none": (1, 2)}
    assert row.right[0] == 0.4
    assert row.wrongly_silent == 1 / 3
    assert row.wrong_marked == 1 / 3


def test_every_arm_takes_earlier_turns_and_silent_cases_and_the_caches_can_be_kept(run):
    earlier = [{"question": "Who?", "answer": "Ames"}]
    questions = [question("And where?", "span", ["Kassel"], earlier), question("Is it red?", "none", [])]
    document = {"name": "a", "pages": ["Ames lives in Kassel."], "questions": questions}
    Path("set.json").write_text(json.dumps({"documents": [document]}))
    found = run("eval", "set.json", "--arms", "plain,focus,bm25@1", "--max-tokens", 2, "--caches", "kept", "--json")
    assert [row["kinds"] for row in found.json["arms"]] == [{"span": [0, 1], "none": [0, 1]}] * 3
    assert any(Path("kept/segments").iterdir())


def test_claims_are_checked_and_counted(run):
    claims = [
        {"source": "The mill is in Kassel.", "claim": claim, "supported": supported}
        for claim, supported in [("The mill is in Kassel.", True), ("Owls hoot.", True), ("It has 9 doors.", False)]
    ]
    Path("claims.json").write_text(json.dumps({"claims": claims}))
    found = run("eval", "claims.json", "--json").json
    assert found["true_claims"] == {"supported": 1, "contradicted": 0, "not found": 1}
    assert found["balanced_accuracy"][0] == 0.75


def test_joined_articles_keep_their_gold_pages():
    first, second, *_ = read_articles(resource("minimal-pairs.json"), 3000)
    query = Query("Where?", ("There",), frozenset({1}))
    [moved] = joined([Article("a", first.pages, ()), Article("b", second.pages, (query,))]).queries
    assert moved.gold_pages == {len(first.pages) + 1}
