from types import SimpleNamespace

import numpy as np
import pytest

from preread.backends.local.token_map import TokenMap
from preread.citations.claims import claim_spans, fact_spans
from preread.citations.judge import Judge
from preread.citations.verifier import Verifier, spans_to_check
from preread.documents.text import Page
from preread.export.markers import chat_markdown, with_sources
from preread.library.chats import Finish
from preread.library.evidence import Evidence
from preread.retrieval.index import PassageIndex
from tests.desk import profile_of

LEASE = [
    Page(
        1,
        "i",
        "The lease begins on 1 March 2021. The monthly rent is 1,250 euros.\nThe tenant may keep one small\n- 1 -",
    ),
    Page(
        2,
        "ii",
        "Lease ii\ndog in the flat. Smoking is forbidden in all rooms.\nThe landlord doesn’t provide parking.",
    ),
    Page(3, "1", "Windows are cleaned yearly. Keys are cut by Ames. Bins go out weekly. The boiler is 14 years old."),
]
NOTE = [Page(1, "1", "Smoking is forbidden in all rooms."), Page(2, "2", "保証期間は七年です。修理は大阪で行います。")]
TEXT = (("lease.pdf", LEASE), ("note_1.pdf", NOTE))
DOCUMENTS = [SimpleNamespace(digest=name, name=name) for name in ("lease.pdf", "note_1.pdf")]


@pytest.fixture(scope="module")
def prompter(tiny):
    return profile_of(tiny()).prompter


@pytest.fixture(scope="module")
def passages():
    return PassageIndex(TEXT)


@pytest.fixture
def claims(passages, entailment):
    def claims_of(answer, question="", is_finished=True, attended=None):
        prior = np.array([0.02 * (p.document == attended) for p in passages.passages], np.float32)
        verifier = Verifier(Judge(entailment), passages, DOCUMENTS, lambda *_: prior, question)
        return tuple(claim for span in spans_to_check(answer, is_finished) for claim in verifier.claims(*span))

    return claims_of


def places(claim):
    return [(citation.file, citation.page) for citation in claim.citations]


def test_each_passage_knows_its_tokens(prompter, passages):
    ids = [
        *prompter.system_ids,
        *prompter.encode_document("lease.pdf", LEASE),
        *prompter.encode_document("note_1.pdf", NOTE),
    ]
    tokens = TokenMap(prompter, TEXT)
    assert list(tokens.ids) == ids
    members = tokens.by_passage(np.eye(len(ids), dtype=np.float32), passages.passages).T  # [passages, tokens]
    for passage, member in zip(passages.passages, members, strict=True):
        if passage.text.isascii():
            spanned = prompter.tokenizer.decode(np.array(ids)[member == 1].tolist())
            assert spanned.startswith(passage.parts[0].text)
            assert spanned.endswith(passage.parts[-1].text)
            assert len(passage.parts) > 1 or spanned == passage.parts[0].text


def test_each_claim_cites_the_pages_own_text_whatever_page_the_model_names(claims):
    rent, boiler = claims("Page 77 says that the rent is **1250** euros a month. The boiler is fourteen years old [9].")
    [citation] = rent.citations
    assert citation.page == 1
    assert citation.label == "i"
    assert citation.quote == "The monthly rent is 1,250 euros."
    assert LEASE[0].text[citation.start :].startswith(citation.quote)
    assert places(boiler) == [("lease.pdf", 3)]


@pytest.mark.parametrize(
    ("answer", "question", "expected"),
    [
        ("A small dog is allowed in the flat.", "", [("lease.pdf", 1), ("lease.pdf", 2)]),
        ("The monthly rent is 1,250 euros, and the old boiler has 14 years.", "", [("lease.pdf", 1), ("lease.pdf", 3)]),
        ('It allows "one small dog in the flat".', "", [("lease.pdf", 1), ("lease.pdf", 2)]),
        ("**1.250 euros**", "What is the rent?", [("lease.pdf", 1)]),
        ("The rent is 1250 euros (pages 7, 8) [Page 9, numbered 33].", "", [("lease.pdf", 1)]),
        ("Yes, they are cleaned every year.", "Are the windows cleaned?", [("lease.pdf", 3)]),
        ("The landlord doesn't provide parking.", "", [("lease.pdf", 2)]),
        ("修理は大阪です。", "", [("note_1.pdf", 2)]),
    ],
)
def test_claims_find_their_pages(claims, answer, question, expected):
    assert [places(claim) for claim in claims(answer, question)] == [expected]


@pytest.mark.parametrize("document", [0, 1])
def test_attention_decides_between_equal_passages(claims, document):
    [claim] = claims("Smoking is forbidden in all rooms.", attended=document)
    assert [file for file, _ in places(claim)] == [DOCUMENTS[document].name]


@pytest.mark.parametrize(
    ("answer", "question", "verdict", "missing"),
    [
        ("The monthly rent is 1,520 euros.", "", "unsupported", ("1,520",)),
        ('The lease calls smoking "strictly forbidden".', "", "unsupported", ("“strictly forbidden”",)),
        ("The monthly rent is 14 euros.", "", "unsupported", ()),
        ("The monthly rent is 2021 euros.", "", "unsupported", ()),
        ("The monthly rent is 14 euros.", "Is the monthly rent 14 euros?", "unsupported", ()),
        ("Yes.", "Is the monthly rent 5,000 euros?", "unsupported", ()),
        ("**9,999 euros**", "", "unsupported", ("9,999",)),
        ("The rent is 9,999 euros for these:", "", "unsupported", ("9,999",)),
        ("The text does not include a deposit of 7,777 euros.", "", "unsupported", ("7,777",)),
        ("It says 'keep one small dragon'.", "", "unsupported", ("“keep one small dragon”",)),
        ("People with type I diabetes do not have enough insulin.", "", "unsupported", ()),
        ("The monthly rent is not specified.", "What is the rent?", "declined", ()),
        ("Paris is the capital of France.", "", "unsupported", ()),
        ("The keys are cut by Brown.", "Who cuts the keys?", "unsupported", ()),
        ("No.", "Are the windows cleaned?", "unsupported", ()),
        ("Yes.", "Is Pluto a planet?", "unsupported", ()),
        ("The documents do not mention a garden in 1999.", "Was there a garden in 1999?", "declined", ()),
    ],
)
def test_what_the_documents_do_not_support_gets_no_citation(claims, answer, question, verdict, missing):
    [claim] = claims(answer, question)
    assert claim.verdict == verdict
    assert claim.missing == missing
    assert claim.citations == ()


def test_a_sentence_that_half_declines_is_still_checked(claims):
    found = claims("The monthly rent is 1,250 euros, but the document does not specify the due date.", "When?")
    assert [claim.verdict for claim in found] == ["cited", "declined"]


def test_the_models_own_references_differ_from_citations(claims):
    answer = "1. ```\n   x\n   ```\nThe monthly rent is 1,250 euros [2]."
    copied = with_sources(SimpleNamespace(answer=answer, evidence=Evidence(1, 1, claims(answer))))
    assert "   ```\n\n   [no support found]\nThe monthly rent is 1,250 euros [2]. [S1]\n\n[S1] lease.pdf" in copied


def test_a_number_that_the_length_limit_cut_is_not_called_false(claims):
    answer = "The lease begins on 1 March 20"
    assert claims(answer, is_finished=False)[0].verdict == "cited"
    assert claims(answer, is_finished=True)[0].verdict == "unsupported"


def test_markdown_is_parted_into_claims():
    code = "```sh\nls\n\npwd\n```"
    table = "| A | B |\n|:-:|:--|\n| x | y |"
    answer = f"# Terms\n**Rent**\nIt says:\n\n12. One is first. It is also short.\n- Two\n\n{table}\n\n{code}"
    found = [answer[start:end] for start, end in claim_spans(answer)]
    assert found == ["One is first. It is also short.", "Two", "x | y", code]


def test_copy_and_export_keep_citations_and_doubts(claims):
    answer = "The monthly rent is 1,250 euros. The deposit is 900 euros. 修理は大阪です。\n```\nunfinished"
    evidence = Evidence(5, 6, claims(answer))
    assert Evidence.from_json(evidence.to_json()) == evidence
    turn = SimpleNamespace(question="How *much*?", answer=answer, evidence=evidence, finish=Finish.LENGTH)
    assert with_sources(turn).split("\n\n") == [
        "The monthly rent is 1,250 euros. [1] The deposit is 900 euros. [not in the documents: 900] "
        "修理は大阪です。 [2]\n```\nunfinished\n```",
        "[1] lease.pdf, page 1 (numbered i): “The monthly rent is 1,250 euros.”",
        "[2] note_1.pdf, page 2: “修理は大阪で行います。”",
    ]
    exported = chat_markdown("Flat", [turn])
    for part in ("## How \\*much\\*?", "[2] note\\_1.pdf", "Read 5 of 6 pages", "unfinished."):
        assert part in exported


@pytest.mark.parametrize(
    ("claim", "facts"),
    [
        (
            "Rent is due monthly; keys are cut by Ames, but bins go out.",
            ["Rent is due monthly", "keys are cut by Ames", "bins go out."],
        ),
        ("It sells red apples, pears, and ripe plums.", ["It sells red apples, pears, and ripe plums."]),
        ('It says "pay the rent, and keep the peace".', ['It says "pay the rent, and keep the peace".']),
    ],
)
def test_a_sentence_is_split_into_its_facts(claim, facts):
    assert [claim[start:end] for start, end in fact_spans(claim)] == facts
