import pytest

from preread.text.numbers import numbers, values_in
from preread.text.quotes import wording
from preread.text.sentences import MOST_CHARACTERS, sentence_spans
from preread.text.terms import terms
from tests.pdfs import filler


def sentences(text):
    return [text[start:end] for start, end in sentence_spans(text)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Lee paid $3.50 to Acme Inc. on\nMonday of that week.", "She left before it rained."],
        ["4.2 Term. The lease runs for five years.", "It then renews every year."],
        ["Der Vertrag beginnt am 1. März 2021 und endet am 31. Dezember.", "Er wird dann nicht mehr verlängert."],
        ["The whole of the repair costs approx. 5 dollars.", "It takes about an hour."],
        ["契約は五年間有効です。", "その後は毎年更新されます。"],
    ],
)
def test_sentences_end_where_a_reader_ends_them(expected):
    assert sentences(" ".join(expected)) == expected


def test_rows_of_figures_stand_alone():
    rows = ["Florida 15,907 59,940 38,314", "Georgia 14,111 16,635 15,227"]
    assert sentences("\n".join(rows)) == rows


def test_a_forms_fields_stand_alone():
    lines = ["Customer: Ames Trading", "Insurance: $680.74", "Total due: $2,292.76", "Please pay by the 16th."]
    assert sentences("\n".join(lines)) == lines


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
    assert terms(one) == terms(other)
    assert terms(one) != []


def is_stated(claim, document):
    return all(number.values & values_in(document) for number in numbers(claim)) and bool(numbers(claim))


@pytest.mark.parametrize(
    ("document", "claim"),
    [
        ("10 000 km", "10,000"),
        ("1.250,50 Euro", "1250.5"),
        ("twenty-five days", "25"),
        ("Five hundred and six thousand", "$506,000"),
        ("p < .05", "0.05"),
        ("二十七年", "27年"),
        ("3万円", "30,000"),
        ("1½ hours", "1 1/2"),
        ("1914–18", "1918"),
        ("5 to 6 million", "5 million"),
        ("Ohio 120 340 515", "340"),
        ("on 24.12.2021", "24 December 2021"),
        ("the third", "3rd"),
    ],
)
def test_a_number_is_found_in_another_notation(document, claim):
    assert is_stated(claim, document)


@pytest.mark.parametrize(
    ("document", "claim"),
    [
        ("5 million", "5 billion"),
        ("3,5 Prozent", "5,3"),
        ("1.5", "15"),
        ("10⁶", "106"),
        ("七年", "九年"),
        ("1,250", "250"),
    ],
)
def test_another_number_is_not(document, claim):
    assert not is_stated(claim, document)


def test_scripts_without_spaces_give_pairs():
    assert terms("保証期間") == ["保証", "証期", "期間"]


def test_a_quote_is_found_across_ligatures_quotes_and_hyphens():
    assert wording('the "final" payment') in wording("So the “ﬁnal” pay-\r\nment is due.")
    assert wording("is 15 percent") not in wording("It is 1.5 percent.")
