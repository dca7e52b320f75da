"""A typed cell holds the value that its cited answer gives, or none: never another."""

from datetime import date
from decimal import Decimal

import pytest

from preread.export.page_scales import with_page_scale
from preread.export.totals import total_of, value_text
from preread.export.values import Value, value_of
from preread.library.chats import Finish
from preread.library.evidence import Calculation, Claim, Verdict
from preread.text.columns import Column, ColumnType, columns_of
from tests.turns import cell_of, cited, doubted, quote

NUMBER, DATE, YES_NO = ColumnType.NUMBER, ColumnType.DATE, ColumnType.YES_NO
SALES, RENT, NOTICE, INCOME = (
    "What were net sales?",
    "What is the rent?",
    "How long is the notice?",
    "What was net income?",
)
STAFF = "How many employees are there?"


@pytest.mark.parametrize(
    ("question", "said", "shown"),
    [
        (
            SALES,
            cited("In 2022, net sales were $513,983 million.", "Net sales | 469,822 | 513,983"),
            "$513,983,000,000",
        ),
        (SALES, cited("Net sales were **$583,600**.", "| 583,600 |", caveat="in thousands"), "$583,600,000"),
        (SALES, cited("Net sales were 4,200 (in thousands)."), "4,200,000"),
        (SALES, cited("As of December 31, 2019, sales were £3.5bn (see Note 12)."), "£3,500,000,000"),
        (SALES, cited("In the fourth quarter of 2018 they were USD 1.2 billion, on page 7."), "$1,200,000,000"),
        (SALES, cited("The Form 10-K for fiscal 2021 gives €7m."), "€7,000,000"),
        (SALES, cited("Sales fell to $5 million."), "$5,000,000"),
        (SALES, cited("Sales were 3 crore rupees."), "Rs 30,000,000"),
        ("What were 2022 net sales?", cited("The 2022 net sales were $9 million."), "$9,000,000"),
        (INCOME, cited("Net income was $(2,722) million.", "Net income | (2,722)"), "−$2,722,000,000"),
        (INCOME, cited("Net income was (2,722).", "Net income | 33,364 | (2,722)"), "−2,722"),
        (INCOME, cited("Net income was -$5.5 million."), "−$5,500,000"),
        (INCOME, cited("It had a net loss of $2,722 million.", "Net income (loss) | $(2,722)"), "−$2,722,000,000"),
        ("What was the net loss?", cited("The net loss was $2,722.", "Net loss | (2,722)"), "$2,722"),
        (RENT, cited("Under section 4.2 the rent is 900 euros."), "€900"),
        (RENT, cited("The rent is 1950 euros."), "€1,950"),
        (RENT, cited("The monthly rent is €900."), "€900 per month"),
        (RENT, cited("The rent is €10,800 a year."), "€10,800 per year"),
        (RENT, cited("The rent is $30 per square foot."), "$30 per square foot"),
        ("What is the monthly rent?", cited("The rent is €900 per month."), "€900"),
        (RENT, cited("The rent is $900.", "The rent is C$900."), "CAD 900"),
        (RENT, cited("The rent is 900.", "The rent is £900."), "£900"),
        (RENT, cited("The rent is five hundred dollars ($500)."), "$500"),
        (RENT, cited("The rent is 1.250 Euro.", "Die Miete beträgt 1.250 Euro."), "€1,250"),
        (RENT, cited("Die Miete beträgt 1.250,50 €."), "€1,250.50"),
        (RENT, cited("Le loyer est de 1\u202f250,5 euros."), "€1,250.50"),
        (RENT, cited("The rent is CHF 1'250."), "CHF 1,250"),
        (SALES, cited("Der Umsatz betrug 4,5 Mio. EUR."), "€4,500,000"),
        ("What is the fee for 10 users?", cited("The fee for 10 users is $400."), "$400"),
        ("What is the rate?", cited("The rate is 3.125%."), "3.125%"),
        (NOTICE, cited("Notice is thirty (30) days, under clause 12.3(b)."), "30 days"),
        (NOTICE, cited("Notice is one year."), "1 year"),
        (NOTICE, cited("It is a notice of (30) days."), "30 days"),
        (NOTICE, cited("It takes at least ten business days."), "at least 10 business days"),
        (NOTICE, cited("It says: “12.1 Either party may end it on a 60-day notice.”"), "60 days"),
        (STAFF, cited("It had approximately 1,541,000 full-time employees."), "about 1,541,000"),
        (STAFF, cited("It had 1,541,000 full-time and part-time employees."), "1,541,000"),
        ("How far is it?", cited("It is 12 furlongs from here."), "12 furlongs"),
    ],
)
def test_a_number_is_taken_with_its_sign_scale_and_unit(question, said, shown):
    value = value_of(cell_of(question, said), NUMBER)
    assert value.reason == ""
    assert value_text(value) == shown


@pytest.mark.parametrize(
    ("question", "said", "reason"),
    [
        (SALES, cited("Sales were $5 million, up from $4 million."), "several figures"),
        (SALES, cited("Sales were 5 to 6 million."), "several figures"),
        (SALES, cited("Sales were $5-6 million."), "several figures"),
        (SALES, cited("Sales are in Note 12 of the report for 2022."), "no figure"),
        (SALES, cited("Sales were $514 billion.", "Net sales | 513,983"), "this very figure"),
        (SALES, cited("Sales were $5.2.", "Sales were $5.2 million."), "another scale"),
        (SALES, cited("Der Umsatz betrug 2 Billionen Euro."), "scale that differs"),
        ("What were sales in 2022?", cited("In 2021, sales were $5 million."), "another year"),
        (STAFF, cited("It has 2000 employees in 12 offices."), "several figures"),
        (STAFF, cited("The staff was 2019."), "could be a year"),
        (STAFF, cited("They work at 12 Gough Square."), "part of a name"),
        (STAFF, cited("They work for Party 2."), "part of a name"),
        (STAFF, cited("(1) Our staff is large."), "no figure"),
        (INCOME, cited("Net income was $2,722 million.", "Net income (loss) | (2,722)"), "negative"),
        (INCOME, cited("It made a loss of $3 million."), "negative"),
        ("What was the change?", cited("It was a decrease of 4%."), "negative"),
        (RENT, cited("The rent ($900) is due in advance."), "brackets"),
        (RENT, cited("The rent is EUR 1.250."), "1.250 or as 1,250"),
        (RENT, cited("The rent is $900.", "The rent is €900."), "another unit"),
        (RENT, cited("The tenant does not pay the $900."), "denies"),
        (RENT, cited("The rent is $1234567890.1234567."), "too many digits"),
        (NOTICE, cited("Notice is two and a half years."), "fraction"),
        (NOTICE, cited("Notice is 2½ years."), "fraction"),
        (RENT, doubted("The rent is $900."), "does not state"),
    ],
)
def test_an_unclear_number_stays_text(question, said, reason):
    value = value_of(cell_of(question, said), NUMBER)
    assert value.value is None
    assert reason in value.reason


@pytest.mark.parametrize(
    ("calculation", "kind", "shown"),
    [
        (Calculation("5 - 7.5", -2.5, "$ million"), NUMBER, "−$2,500,000"),
        (Calculation("1 / 3 * 100", 100 / 3, "%"), NUMBER, "33.33%"),
        (Calculation("5 + 7", 12.0, "thousand"), NUMBER, "£12,000"),
        (Calculation("5 / 8", 0.625), NUMBER, "0.625"),
        (Calculation("2024-03-01 + 30", "2024-03-31", "days"), DATE, "31 Mar 2024"),
        (Calculation("2024-03-01 + 30", "2024-03-31", "days"), NUMBER, ""),
        (Calculation("5 + 7", 12.0), DATE, ""),
    ],
)
def test_a_calculation_gives_its_result_and_not_its_operands(calculation, kind, shown):
    cell = cell_of(SALES, cited("**12** = 5 + 7"), "\n\n- ", cited("5: Sales, 2019 £"), calculations=(calculation,))
    assert value_text(value_of(cell, kind)) == shown


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (cited("It ends on March 31, 2031.", "It ends on the 31st day of March, 2031."), date(2031, 3, 31)),
        (cited("It ends on 13/04/2024."), date(2024, 4, 13)),
        (cited("The lease of 1 May 2020 ends on 2031-03-04."), date(2031, 3, 4)),
        (cited("It ends on 03/04/2024."), "two days"),
        (cited("It ends on March 4, 2024.", "It ends on 03/04/2024."), "03/04/2024 can be read as two days"),
        (cited("It ends on March 4, 2024.", "It ends in March 2024."), "not in the cited passage"),
        (cited("It ends in March 2031."), "no day"),
        (cited("It runs from 2 May 2020 to 1 May 2030."), "several dates"),
        (cited("It runs for five years from 1 March 2020."), "counts from a date"),
        (cited("It ends on the first anniversary of 1 March 2020."), "counts from a date"),
        (cited("It does not end on 1 March 2020."), "denies"),
    ],
)
def test_a_date_is_taken_only_where_it_is_one_day(said, expected):
    value = value_of(cell_of("When does the lease of 1 May 2020 end?", said), DATE)
    assert value.value == (expected if isinstance(expected, date) else None)
    assert isinstance(expected, date) or expected in value.reason


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([cited("Yes. “The tenant may not sublet, except with consent.”")], True),
        ([cited("**No**, pets are banned.")], False),
        ([cited("Nein. “Tiere sind verboten.”")], False),
        ([cited("No notice is needed.")], None),
        ([cited("No. 5 is the flat.")], None),
        ([cited("Yes, but only if the landlord agrees.")], None),
        ([cited("Yes. It may."), "\n", cited("No. It may not.")], None),
        ([doubted("No."), " ", cited("“Pets are banned.”")], None),
    ],
)
def test_yes_or_no_is_the_answers_supported_first_word(parts, expected):
    assert value_of(cell_of("May it?", *parts), YES_NO).value is expected


def test_no_value_comes_from_an_answer_with_any_doubt():
    rent, silent = cited("The rent is $900."), ("The rest is not said.", Claim(0, 0, Verdict.DECLINED))
    assert value_of(cell_of(RENT, rent), NUMBER) == Value(Decimal(900), "$")
    assert "in doubt" in value_of(cell_of(RENT, rent, doubted("It is void.")), NUMBER).reason
    assert "unfinished" in value_of(cell_of(RENT, rent, finish=Finish.LENGTH), NUMBER).reason
    assert "leaves something out" in value_of(cell_of(RENT, silent, rent), NUMBER).reason
    assert "does not state" in value_of(cell_of(RENT, rent, is_pertinent=False), NUMBER).reason


def test_a_figure_without_a_scale_stays_text_where_its_page_names_one(open_desk):
    desk = open_desk()
    document = desk.add("a.pdf", "All sums are in thousands of dollars.", "We paid five million to millions of users.")

    def taken(text, page, **more):
        cell = cell_of(RENT, cited(text, quote(text, page), **more), document=document)
        value = value_of(with_page_scale(desk.library.documents, cell), NUMBER)
        return value.reason or value_text(value)

    assert "in thousands" in taken("It is $900.", 1)
    assert "does not say" in taken("It is $900.", 1, caveat="possibly in thousands")
    assert taken("It is $900.", 2) == "$900"
    assert "cannot be read" in taken("It is $900.", 3)
    assert taken("It is $900 thousand.", 1) == "$900,000"
    assert taken("It is 9%.", 1) == "9%"
    assert taken("It is $9 per share.", 1) == "$9 per share"


def test_a_total_keeps_units_apart_and_says_what_it_leaves_out():
    said = "$0.10", "$0.20", "about €5", "€7 per month", "9%", "3 or 4"
    values = [value_of(cell_of(RENT, cited(f"It is {each}.")), NUMBER) for each in said]
    assert total_of(NUMBER, values[:2]).text == "$0.30"
    *sums, remark = total_of(NUMBER, [*values, None]).text.split("\n")
    assert sums == ["$0.30", "€5", "€7 per month"]
    assert "1 figure given as a limit or an estimate" in remark
    assert remark.startswith("Leaves out 3 of 7 cells")
    counted = total_of(YES_NO, [Value(True), Value(False), Value(True), Value(reason="doubt")])
    assert counted.text == "2 yes, 1 no. Leaves out 1 of 4 cells"


def test_a_tag_at_the_end_of_a_line_is_its_type():
    lines = ["Rent?", " When? [Date] ", "", "Rent? [number]", "Is [date] a word?", "[number]", "May it?[date] [yes/no]"]
    columns = columns_of(lines)
    plain = [Column("Is [date] a word?"), Column("[number]")]
    assert columns == [Column("Rent?", NUMBER), Column("When?", DATE), *plain, Column("May it?", YES_NO)]
    assert columns_of(column.line for column in columns) == columns


@pytest.mark.parametrize(
    ("kind", "said", "shown"),
    [
        (NUMBER, cited("The fee is $1,250.", "For items 1,2 and 3 the fee is $1,250."), "$1,250"),
        (NUMBER, cited("The fee is $12,000, payable in monthly instalments."), "$12,000"),
        (NUMBER, cited("The fee is $5MM."), "$5,000,000"),
        (NUMBER, cited("The fee is $5 mill."), "$5,000,000"),
        (NUMBER, cited("The fee is $5 bil."), "$5,000,000,000"),
        (NUMBER, cited("The fee is ₹5 Cr."), "INR 50,000,000"),
        (NUMBER, cited("The fee is a quarter of a million dollars."), None),
        (NUMBER, cited("The fee is TEUR 500."), None),
        (YES_NO, cited("Yes, subject to a fee."), None),
        (YES_NO, cited("Yes, with the landlord's prior written consent."), None),
        (YES_NO, cited("No, not without notice."), None),
        (YES_NO, cited("Yes, the “Tenant” may assign it, but only once."), None),
        (DATE, cited("It ends a year from 1 March 2024."), None),
        (DATE, cited("It ends on 1 March 2024 or on completion, whichever is earlier."), None),
    ],
)
def test_a_value_is_not_bent_by_the_words_around_it(kind, said, shown):
    value = value_of(cell_of("What does it say?", said), kind)
    assert (None if value.reason else value_text(value)) == shown
