"""Transcripts, pleadings, bills and patents number their lines, every one or every fifth, beside the text."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from preread.documents.layout.fragments import Fragment, Row
from preread.documents.text import Box

_TRANSCRIPT_LINES = range(20, 33)
_LEAST_LINES = 6  # that are each numbered


def without_line_numbers(rows: list[Row], page: Box) -> list[Row]:
    figures = [
        (at, each) for at, row in enumerate(rows) for each in row if each.text.isdecimal() and len(each.text) < 5
    ]
    if len(figures) < 2:
        return rows
    numbers = {each for series in _series(figures) if _numbers_lines(series, rows, page) for _, each in series}
    return [kept for row in rows if (kept := [each for each in row if each not in numbers])] if numbers else rows


def _series(figures: Sequence[tuple[int, Fragment]]) -> Iterator[list[tuple[int, Fragment]]]:
    """Give the runs of figures that stand below each other and rise by one step, each with its row."""
    runs: list[list[tuple[int, Fragment]]] = []
    for at, figure in figures:
        for run in reversed(runs[-8:]):
            last, step = run[-1][1], int(figure.text) - int(run[-1][1].text)
            is_in_step = step == int(last.text) - int(run[-2][1].text) if len(run) > 1 else step in (1, 5, 10)
            if is_in_step and last.left - 1 < figure.right and figure.left < last.right + 1:
                run.append((at, figure))
                break
        else:
            runs.append([(at, figure)])
    return (run for run in runs if len(run) > 1)


def _numbers_lines(series: Sequence[tuple[int, Fragment]], rows: Sequence[Row], page: Box) -> bool:
    numbers = [number for _, number in series]
    step, first = int(numbers[1].text) - int(numbers[0].text), int(numbers[0].text)
    left, right = min(each.left for each in numbers), max(each.right for each in numbers)
    beside = rows[series[0][0] : series[-1][0] + 1]
    texts = [text for row in beside if (text := [each for each in row if each not in numbers])]
    if any(each.left < right and left < each.right for text in texts for each in text):
        return False
    is_prose = 2 * sum(max(len(each.words) for each in text) > 3 for text in texts) > len(texts)
    if step > 1:  # two columns may have their lines on different rows
        is_spaced = all(0.6 * step <= after - before <= 2.2 * step for (before, _), (after, _) in pairwise(series))
        return is_prose and is_spaced and first % step == 0
    if 2 * sum(len(text) > 1 for text in texts) > len(texts):  # the numbers of a table's rows
        return False
    is_tall = numbers[-1].middle - numbers[0].middle > 0.6 * (page[3] - page[1])
    if first == 1 and len(numbers) in _TRANSCRIPT_LINES and is_tall and all(rows[at][0] is n for at, n in series):
        return is_prose or len(texts) < 0.8 * len(numbers)
    runs_on = sum(text[0].text[:1].islower() for text in texts) > 0.3 * len(texts)  # as a list's items do not
    is_wrapped = 2 * sum(text[-1].text[-1:] not in ".;:" for text in texts) > len(texts)
    return is_prose and runs_on and is_wrapped and len(numbers) >= max(_LEAST_LINES, 0.9 * len(beside))
