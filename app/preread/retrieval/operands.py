"""The rows and sentences that may hold a calculation's figures are chosen, and written out briefly."""

from dataclasses import replace

import numpy as np

from preread.retrieval.index import PassageIndex
from preread.retrieval.lexical import Scores
from preread.text.terms import subject_terms

MOST_RANKED = 8
MOST_CHARACTERS = 1000
_WIDE_ROW = 140  # characters


def operand_lines(index: PassageIndex, question: str, scores: Scores) -> dict[int, str]:
    """A table's rows share few words with a question, and the text on its page many: so that brings the table in."""
    order = [int(at) for at in np.argsort(-scores, kind="stable") if index.values[at] and not index.is_table_header(at)]
    pages = [index.passages[at].parts[0].page for at in order[:2]]
    rows = [at for at in order if at in index.rows and index.passages[at].parts[0].page in pages]
    rows = rows or [at for at in order[:MOST_RANKED] if at in index.rows]
    lines, room, words = dict[int, str](), MOST_CHARACTERS, subject_terms(question)
    for at in dict.fromkeys([*order[:1], *rows[:3], *order[1:2], *rows[:6], *order[:MOST_RANKED], *rows]):
        if len(line := _line(index, at, words)) <= room or not lines:
            lines[at] = line
            room -= len(line)
    return dict(sorted(lines.items()))


def _line(index: PassageIndex, at: int, words: set[str]) -> str:
    """Of a wide row keep the columns that the question names best. Two that it names alike may be compared."""
    if at not in index.rows or len((row := index.rows[at][1]).statement) < _WIDE_ROW:
        return index.statement([at])
    counts = [len(words & subject_terms(cell.header)) * bool(cell.text) for cell in row.cells]
    is_series = any(word.isdecimal() for cell in row.cells for word in subject_terms(cell.header) & words)
    kept = [cell for cell, count in zip(row.cells, counts, strict=True) if is_series or 2 * count >= max(counts)]
    return replace(row, cells=tuple(kept)).statement
