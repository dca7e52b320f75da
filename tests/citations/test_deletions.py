"""Struck text supports no claim."""

import numpy as np
import pytest

from preread.answering import confirming
from preread.citations.judge import Judge
from preread.documents.text import Page
from preread.library.evidence import Verdict
from preread.retrieval.index import PassageIndex
from preread.text.deletions import as_deleted
from tests.citations.test_verifier import verified
from tests.pdfs import filler

REDLINE = "The customer shall pay within [deleted: 30] 60 days. The warehouse is [deleted: not] liable for damage."


def test_no_passage_begins_inside_a_long_deletion():
    text = f"Kept first. {as_deleted(f'One [a] ends. {filler(300)}. Two ends.')} Kept last."
    index = PassageIndex((("a", (Page(1, "1", text),)),))
    assert len(index.passages) > 2
    assert index.statement(range(len(index.passages))).split() == ["Kept", "first.", "Kept", "last."]


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("The customer must pay within 60 days.", Verdict.CITED),
        ("The customer must pay within 30 days.", Verdict.UNSUPPORTED),
        ("The warehouse is liable for damage.", Verdict.CITED),
        ("The warehouse is not liable for damage.", Verdict.UNSUPPORTED),
    ],
)
def test_a_claim_is_checked_against_what_stands(entailment, claim, verdict):
    assert [each.verdict for each in verified(Judge(entailment), claim, pages=[REDLINE])] == [verdict]


def test_a_struck_clause_is_not_quoted_for_a_yes_or_no():
    text = "4. [deleted: The customer may sublet the space.] The space is for the customer alone."
    index = PassageIndex((("a", (Page(1, "1", text),)),))
    assert index.statement(confirming._clauses(index, np.array([1, 0.1], np.float32))) == text.partition("] ")[2]
