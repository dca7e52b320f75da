"""The real entailment model verifies claims. The language model is scripted."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from preread.citations.judge import Judge
from preread.citations.verifier import Verifier, spans_to_check
from preread.documents.text import Page
from preread.retrieval.index import PassageIndex
from preread.shipped import resource
from tests.scripted import ScriptedBackend

TABLE = """Results (in thousands)

| | 2019 | 2018 |
|---|---|---|
| Revenue | $6,412 | $5,980 |
| Interest expense | $310 | $275 |
| Margin | 12.47% | 11.0% |"""
TERMS = (
    "Invoices are due within 45 days. The Buyer must not discuss the prices. The Supplier is not liable for delay.\n\n"
    "The plant opened on 2021-03-04. It lies in Kassel. Smoking is forbidden in all rooms. Sales were $6.4 million."
)
TRUE, FALSE, UNKNOWN = [0, -9, -9], [-9, 0, -9], [-9, -9, 0]


def verified(judge, text, question="", pages=(TERMS, TABLE)):
    index = PassageIndex((("a.txt", tuple(Page(n, str(n), page) for n, page in enumerate(pages, start=1))),))
    prior = np.zeros(len(index.passages), np.float32)
    verifier = Verifier(judge, index, [SimpleNamespace(digest="a", name="a.txt")], lambda *_: prior, question)
    return [claim for span in spans_to_check(text, is_finished=True) for claim in verifier.claims(*span)]


def quotes(citations):
    return [citation.quote for citation in citations]


def agreeing(pairs):
    return np.array([[1, 0]] * len(pairs), np.float32)


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("Yes, the Supplier has no liability for delay.", "The Supplier is not liable for delay."),
        ("The Buyer must not discuss prices.", "The Buyer must not discuss the prices."),
        ("The plant opened on 4 March 2021.", "The plant opened on 2021-03-04."),
        ("Revenue was $6,412 thousand in 2019.", "| Revenue | $6,412 | $5,980 |"),
    ],
)
def test_a_true_claim_in_other_words_is_cited(entailment, text, quote):
    [claim] = verified(Judge(entailment), text, "What is agreed?")
    assert claim.verdict == "cited"
    assert quotes(claim.citations) == [quote]


def test_a_claim_may_need_two_passages(entailment):
    [claim] = verified(Judge(entailment), "The plant in Kassel opened in 2021.")
    assert sorted(quotes(claim.citations)) == ["It lies in Kassel.", "The plant opened on 2021-03-04."]


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("The Supplier is liable for delay.", "The Supplier is not liable for delay."),
        ("Smoking is allowed in all rooms.", "Smoking is forbidden in all rooms."),
        (
            "Invoices are due within 45 days, and the Supplier is liable for delay.",
            "The Supplier is not liable for delay.",
        ),
    ],
)
def test_a_false_claim_gets_the_passage_against_it_and_no_citation(entailment, text, quote):
    [claim] = verified(Judge(entailment), text)
    assert claim.verdict == "unsupported"
    assert claim.citations == ()
    assert quote in quotes(claim.contradicted_by)


def test_what_the_documents_never_touch_is_not_called_contradicted(entailment):
    [claim] = verified(Judge(entailment), "Paris is the capital of France.")
    assert claim.verdict == "unsupported"
    assert claim.passages == ()


@pytest.mark.parametrize(
    ("text", "verdicts"),
    [
        ("The documents do not say.", ["declined"]),
        ("The deposit is not specified.", ["declined"]),
        ("The text does not mention a garden in 1999.", ["declined"]),
        ("The text does not include a deposit of 7,777 euros.", ["unsupported"]),
        ("The Supplier must not mention the plant.", ["unsupported"]),
        ("Invoices are due within 45 days, but the document does not specify the currency.", ["cited", "declined"]),
    ],
)
def test_declining_is_told_by_meaning(entailment, text, verdicts):
    claims = verified(Judge(entailment), text, "Was there a garden in 1999?")
    assert [claim.verdict for claim in claims] == verdicts


def test_no_false_claim_of_the_english_minimal_pairs_is_cited(entailment):
    document = json.loads(resource("minimal-pairs.json").read_bytes())["documents"][0]
    for _, false in document["pairs"]:
        assert [claim.citations for claim in verified(Judge(entailment), false, pages=document["pages"])] == [()], false


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("Invoices are due within 45 weeks.", "Invoices are due within 45 days."),
        ("Sales were $6.4 billion.", "Sales were $6.4 million."),
        ("Sales were €6.4 million.", "Sales were $6.4 million."),
        ("Revenue was $6,412 million in 2019.", "| Revenue | $6,412 | $5,980 |"),
        ("Revenue was $5,980 thousand in 2019.", "| Revenue | $6,412 | $5,980 |"),
        ("Revenue was $310 thousand in 2019.", "| Revenue | $6,412 | $5,980 |"),
    ],
)
def test_code_overrules_a_judge_on_unit_scale_column_and_row(text, quote):
    [claim] = verified(Judge(agreeing), text)
    assert claim.citations == ()
    assert quotes(claim.contradicted_by) == [quote]


@pytest.mark.parametrize(
    ("text", "verdict", "caveat"),
    [
        ("Revenue was $6.4 million in 2019.", "cited", ""),
        ("The margin was 12.5% in 2019.", "cited", ""),
        ("Revenue rose by 432 from 5,980 in 2018 to 6,412 in 2019, in thousands.", "cited", ""),
        ("Revenue was $6,412 in 2019.", "cited", "in thousands"),
        ("Revenue was $6.5 million in 2019.", "unsupported", ""),
        ("Revenue rose by 532 from 5,980 in 2018 to 6,412 in 2019.", "unsupported", ""),
        ("The plant opened on 3 April 2021.", "unsupported", ""),
    ],
)
def test_figures_may_be_rounded_or_worked_out_but_not_changed(text, verdict, caveat):
    [claim] = verified(Judge(agreeing), text)
    assert claim.verdict == verdict
    assert claim.caveat == caveat


@pytest.mark.parametrize(
    ("above", "text", "caveat"),
    [
        ("All sums are in millions.", "Revenue was $6,412 in 2019.", "possibly in millions"),
        ("All sums are in millions.", "Revenue was $6,412 million in 2019.", ""),
        ("All sums are in millions.", "The margin was 12.47% in 2019.", ""),
        ("We have millions of users and owe $5 million.", "Revenue was $6,412 in 2019.", ""),
    ],
)
def test_a_scale_that_stands_far_from_its_table_is_a_caveat(above, text, caveat):
    page = TABLE.replace("Results (in thousands)", f"{above}\n\nThe year went well.\n\nResults")
    [claim] = verified(Judge(agreeing), text, pages=[page])
    assert claim.verdict == "cited"
    assert claim.caveat == caveat


@pytest.mark.parametrize("head", ["€ million", "EUR million", "In millions of euros"])
def test_a_currency_is_compared_with_that_of_the_tables_head(entailment, head):
    pages = [f"| {head} | 2024 | 2023 |\n|---|---|---|\n| Sales | 508.9 | 476.2 |"]
    [true] = verified(Judge(entailment), "Sales were €508.9 million in 2024.", pages=pages)
    [false] = verified(Judge(agreeing), "Sales were $508.9 million in 2024.", pages=pages)
    assert quotes(true.citations) == quotes(false.contradicted_by) == ["| Sales | 508.9 | 476.2 |"]


@pytest.mark.parametrize(
    "text", ["At 11 bar the drain valve opens.", "Below 95 °C the motor shuts down automatically."]
)
def test_a_doubtful_entailment_gets_a_second_opinion(entailment, text):
    backend = ScriptedBackend(None)
    backend.weights[" true"] = lambda text: FALSE
    page = (
        "Never open the drain valve while the tank is under pressure. The safety valve opens at 11 bar. "
        "The motor stops by itself when its temperature exceeds 95 °C."
    )
    [claim] = verified(Judge(entailment, backend), text, pages=[page])
    assert claim.citations == ()
    assert claim.contradicted_by


@pytest.mark.parametrize(("weights", "verdict"), [(TRUE, "cited"), (FALSE, "unsupported"), (UNKNOWN, "unsupported")])
def test_the_language_model_judges_another_language_and_the_translation_only_finds_the_passage(weights, verdict):
    backend = ScriptedBackend(None)
    backend.completions["Rauchen"] = "Smoking is forbidden."
    backend.weights[" true"] = lambda text: weights
    [claim] = verified(Judge(agreeing, backend), "Das Rauchen ist überall untersagt.")
    assert claim.verdict == verdict
    assert quotes(claim.passages) == ([] if weights is UNKNOWN else ["Smoking is forbidden in all rooms."])
    assert backend.steps[-1].endswith("Claim: Das Rauchen ist überall untersagt.\nVerdict:")
