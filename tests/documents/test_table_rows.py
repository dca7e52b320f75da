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
