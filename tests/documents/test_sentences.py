import pytest

from preread.documents.quotes import occurrences
from preread.documents.sentences import MOST_CHARACTERS, sentence_spans
from preread.documents.terms import numbers, terms
from tests.pdfs import filler


def sentences(text):
    return [text[start:end] for start, end in sentence_spans(text)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Lee paid $3.50 to Acme Inc. on\nMonday of that week.", "She left before it rained."],
        ["4.2 Term. The lease runs for five years.", "It then renews every year."],
        ["契約は五年間有効です。", "その後は毎年更新されます。"],
    ],
)
def test_sentences_end_where_a_reader_ends_them(expected):
    assert sentences(" ".join(expected)) == expected


def test_headings_and_items_stand_alone():
    lines = ["Warranty", "The warranty covers faults in materials and in manufacture:", "- the mast", "- the display"]
    assert sentences("\n".join(lines)) == lines


@pytest.mark.parametrize("text", [filler(900), "字" * 2000, "", " \n ", "a\n\n\nb. C."])
def test_every_character_is_in_one_short_sentence(text):
    found = sentences(text)
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(0 < len(sentence) <= MOST_CHARACTERS for sentence in found)


@pytest.mark.parametrize(
    ("one", "other"),
    [("The Cafés", "cafe"), ("1,200.50", "1200.5"), ("seven", "7th"), ("ﬁled", "filing"), ("٤٢", "42")],
)
def test_spellings_of_one_word_are_one_term(one, other):
    assert terms(one) == terms(other) != []


def test_numbers_keep_their_value_and_scripts_without_spaces_give_pairs():
    assert numbers("100 or 10.0, not 1,000") == {"100": "100", "10": "10.0", "1000": "1,000"}
    assert terms("保証期間") == ["保証", "証期", "期間"]


def test_a_quote_is_found_across_ligatures_quotes_and_hyphens():
    text = "So the “ﬁnal” pay-\r\nment is due. The final payment"
    assert [text[a:b] for a, b in occurrences(text, 'the "final" payment')] == [text[3:24], "The final payment"]
    assert occurrences(text, "first payment") == occurrences(text, "…") == []
