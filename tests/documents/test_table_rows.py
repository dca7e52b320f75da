from preread.text.tables import tables

REPORT = """|  |  | Years ended December 31, |
| --- | --- | --- |
|  | 2019 | 2018 |
|  |  | (in thousands, except per share amounts) |
| Net loss | $(19,898) | $(26,199) |
| Margin | 4% |  |
| Net loss per share: |  |  |
| Basic | $(0.28) | $(0.38) |"""


def test_each_cell_stands_under_its_header_and_only_amounts_take_the_tables_scale():
    [table] = tables(REPORT)
    assert [row.statement for row in table.rows] == [
        "Net loss - 2019: $(19,898) thousand; 2018: $(26,199) thousand.",
        "Margin - 2019: 4%.",
        "Net loss per share, Basic - 2019: $(0.28); 2018: $(0.38).",
    ]


def test_a_header_is_not_carried_into_the_next_span_of_the_row_above():
    (table,) = tables(
        "Costs, in millions\n\n| | 2019 | | 2018 | |\n|---|---|---|---|---|\n"
        "| | | % of | | % of |\n| | Amount | sales | Amount | sales |\n| Games | 260 | 50% | 203 | 47% |"
    )
    assert [(cell.header, cell.scale) for cell in table.rows[0].cells] == [
        ("2019 Amount", "million"),
        ("2019 % of sales", ""),
        ("2018 Amount", "million"),
        ("2018 % of sales", ""),
    ]


def test_a_table_right_behind_another_has_its_scale():
    text = "Sales in millions:\n\n| | 2031 |\n|---|---|\n| Ships | 5 |\n\n| | 2030 |\n|---|---|\n| Ships | 4 |"
    assert tables(text)[1].rows[0].statement == "Ships - 2030: 4 million."
