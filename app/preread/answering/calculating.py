"""The model names the figures and writes one expression. Code finds each in the documents and works it out."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import ROUND_HALF_UP, Decimal

import numpy as np

from preread.answering.findings import Worked
from preread.backends.primers import phrase, primer
from preread.backends.protocol import Backend, Generation, Message, OpenVolume
from preread.citations.citing import cite
from preread.citations.figures import SCALE_NAMES, Figure, figures_in, named_columns
from preread.library.documents import Document
from preread.library.evidence import Calculation, Claim, Verdict
from preread.retrieval.index import PassageIndex
from preread.retrieval.lexical import Scores
from preread.retrieval.operands import operand_lines
from preread.text.arithmetic import Expression, NotArithmetic, Operand
from preread.text.dates import dates
from preread.text.languages import language_of
from preread.text.numbers import SCALES, numbers, values_in
from preread.text.terms import subject_terms

EXPRESSION_INSTRUCTIONS = "Write only one arithmetic expression that answers it, with figures copied from the text."
LEAST_SHARE = 0.4  # of the question's words that the documents hold, on the pages of the operands
MOST_TOKENS = 120  # of the expression
MOST_DOCUMENTS = 2  # that operands come from: from the few lines that it sees, the model cannot tell what belongs
_CURRENCIES = "$€£¥"
_CONSTANTS = {*range(1, 25), 52, 100, 360, 365, 1000}  # counts and conversions, which need no source


@dataclass(frozen=True)
class _Quantity:
    """It describes an operand or a result."""

    unit: str = ""
    scale: int = 1
    is_constant: bool = False
    is_ratio: bool = False
    passage: int | None = None
    figure: Figure | None = None


def calculate(
    backend: Backend, index: PassageIndex, documents: Sequence[Document], asked: str, scores: Scores
) -> Worked | None:
    """Have the expression written behind a primer, over the likeliest figures alone."""
    shown = operand_lines(index, asked, scores)
    lines = dict.fromkeys(shown.values())
    generation = backend.complete(primer("expression"), "\n".join([*lines, f"Q: {asked}", "A:"]), MOST_TOKENS)
    return _worked_out(generation, index, documents, asked, list(shown))


def calculate_in_volume(
    opened: OpenVolume, message: Message, index: PassageIndex, documents: Sequence[Document], asked: str, scores: Scores
) -> Worked | None:
    """Have it written with the whole volume in view, which finds figures that share no word with the question."""
    count = 0
    for count, piece in enumerate(opened.generate(message, MOST_TOKENS), start=1):
        if count == MOST_TOKENS or re.search(r"[=\n]", piece):
            break
    ranked = [int(at) for at in np.argsort(-scores, kind="stable") if index.values[at]]
    return _worked_out(opened.generation(), index, documents, asked, ranked) if count < MOST_TOKENS else None


def _worked_out(
    generation: Generation, index: PassageIndex, documents: Sequence[Document], asked: str, shown: Sequence[int]
) -> Worked | None:
    """Give nothing if the model's expression is a mere figure, or holds one that is in none of the passages."""
    try:
        expression = Expression(generation.text.partition("=")[0])
        found = _sources(index, shown, expression, asked)
        if found is None or len(found) < 2 or all(each.passage is None for each in found):
            return None
        if len(amounts := [each for each in found if each.figure]) > 1 and len(set(amounts)) == 1:
            return None  # one figure has been set against itself
        least = min(each.scale for each in found if not each.is_constant)
        value = expression.value(lambda at: Decimal(1 if found[at].is_constant else found[at].scale // least))
    except NotArithmetic:
        return None
    leaves = [each if each.is_constant else replace(each, scale=least) for each in found]
    result = _result(expression, leaves)
    if result.unit == "day":
        result = replace(result, unit=phrase("days", language_of(asked)))
    is_mixed = len({each.scale for each in found if not each.is_constant}) > 1

    def operand(at: int) -> str:
        return _amount(expression.operands[at].written, replace(found[at], scale=found[at].scale if is_mixed else 1))

    text = f"**{_said(value, result)}** = {expression.written(operand)}"
    sources = [each.passage for each in found if each.passage is not None]
    claims = [Claim(0, len(text), Verdict.CITED, cite(index, documents, sources))]
    is_misread = _adds_unknown_scale(expression, found) or _loses_sign(expression, found)
    is_misread |= len({index.passages[at].document for at in sources}) > MOST_DOCUMENTS
    if is_misread or _is_muddled(found, result) or not _fits(index, found, asked):
        claims = [Claim(0, len(text), Verdict.UNSUPPORTED)]
    text += "\n"
    for line, passage in _listed(index, expression, found).items():
        text += f"\n- {line}"
        claims.append(Claim(len(text) - len(line), len(text), Verdict.CITED, cite(index, documents, [passage])))
    calculation = Calculation(
        expression=_plain(expression, found, least),
        value=value.isoformat() if isinstance(value, date) else float(value),
        unit=f"{result.unit} {SCALE_NAMES.get(result.scale, '')}".strip(),
    )
    return Worked(text, tuple(claims), generation, (calculation,))


def _sources(index: PassageIndex, shown: Sequence[int], expression: Expression, asked: str) -> list[_Quantity] | None:
    """Find each operand. One that stands in several places is taken where the question's words name it best."""
    words = subject_terms(asked)

    def closeness(figure: Figure) -> tuple[int, int]:
        if figure.cell is None:
            return len(words & subject_terms(index.passages[figure.passage].text)), 0
        row = index.rows[figure.passage][1]
        return len(words & subject_terms(f"{row.label} {figure.cell.header}")), 1

    figures = sorted((figure for at in shown for figure in figures_in(index, at)), key=closeness, reverse=True)
    factors, found = expression.factors(), list[_Quantity]()
    for at, operand in enumerate(expression.operands):
        alike = [figure for figure in figures if operand.value in figure.digits]
        unused = [figure for figure in alike if figure not in (each.figure for each in found)]
        if isinstance(operand.value, date):
            holders = [each for each in shown if _has_date(index.statement([each]), operand)]
            if not holders and not _has_date(asked, operand):
                return None
            found.append(_Quantity("day", passage=next(iter(holders), None)))
        elif operand.value in _CONSTANTS and at in factors and (not alike or factors[at]):
            found.append(_Quantity(is_constant=True))
        elif figure := next(iter(unused or alike), None):
            found.append(_Quantity(figure.number.unit, figure.scale, passage=figure.passage, figure=figure))
        elif operand.value in values_in(asked) or not operand.value:
            found.append(_Quantity(scale=SCALES.get(operand.scale, 1), is_constant=not operand.scale))
        else:
            return None
    return found


def _has_date(text: str, operand: Operand) -> bool:
    return any(operand.value in found.values for found in dates(text))


def _result(expression: Expression, leaves: Sequence[_Quantity]) -> _Quantity:
    """Follow the units through the expression. A ratio has none, and a hundred times a ratio is a percentage."""

    def leaf(at: int) -> _Quantity:
        is_hundred = leaves[at].is_constant and expression.operands[at].value == 100
        return replace(leaves[at], unit="%") if is_hundred else leaves[at]

    def join(operator: type[ast.AST], left: _Quantity | None, right: _Quantity) -> _Quantity:
        if left is None:
            return right
        if left.is_constant or right.is_constant:
            constant, other = (left, right) if left.is_constant else (right, left)
            is_percent = operator is ast.Mult and constant.unit == "%" and other.is_ratio
            return _Quantity("%") if is_percent else other
        if operator is ast.Div:
            return _Quantity(is_ratio="day" not in {left.unit} ^ {right.unit})
        if operator is ast.Mult:
            return _Quantity(left.unit if right.unit in ("", "%") else right.unit, left.scale)
        return replace(left, unit=left.unit or right.unit)

    result: _Quantity = expression.fold(leaf, join)
    return result


def _fits(index: PassageIndex, found: Sequence[_Quantity], asked: str) -> bool:
    """Say whether the operands' pages are about the question, and each column that it names has given one."""
    words = sorted(word for word in subject_terms(asked) if index.holds_word(word) and not word.isdecimal())
    pages = {index.passages[each.passage].parts[0].page for each in found if each.passage is not None}
    held = subject_terms(" ".join(page.text for page in pages))
    if words and index.weights(words) @ np.array([word in held for word in words]) < LEAST_SHARE:
        return False
    cells = [(each.figure.passage, each.figure.cell) for each in found if each.figure and each.figure.cell]
    named = {header for at, _ in cells for header in named_columns(index.rows[at][1], asked)}
    return named <= {cell.header for _, cell in cells} or len(cells) < sum(not each.is_constant for each in found)


def _is_muddled(found: Sequence[_Quantity], result: _Quantity) -> bool:
    """Say whether it divides unlike units, or takes many cells that lie in no whole rows or columns."""
    units = {each.unit for each in found if each.unit}
    cells = {(each.passage, each.figure.cell.header) for each in found if each.figure and each.figure.cell}
    grid = len({row for row, _ in cells}) * len({column for _, column in cells})
    return (len(units) > 1 and (result.is_ratio or result.unit == "%")) or (len(cells) > 4 and grid > len(cells))


def _adds_unknown_scale(expression: Expression, found: Sequence[_Quantity]) -> bool:
    """Say whether it adds thousands or millions to a cell whose table names no scale, and so may mean them too."""

    def leaf(at: int) -> set[str]:
        each = found[at]
        return {"scaled"} if each.scale > 1 else {"bare"} if each.figure and each.figure.cell else set()

    def join(operator: type[ast.AST], left: set[str] | None, right: set[str]) -> set[str]:
        both = right | (left or set())
        if not both >= {"scaled", "bare"}:
            return both
        return both | {"added"} if operator in (ast.Add, ast.Sub) else both - {"bare"}

    return "added" in expression.fold(leaf, join)


def _loses_sign(expression: Expression, found: Sequence[_Quantity]) -> bool:
    """Say whether one row gave a negative amount without its sign, and another amount as it stands."""
    negated = expression.negated()
    cells = [(at, each.figure) for at, each in enumerate(found) if each.figure]
    taken = {(figure.passage, figure.cell.is_negative and at not in negated) for at, figure in cells if figure.cell}
    return len(taken) > len({row for row, _ in taken})


def _listed(index: PassageIndex, expression: Expression, found: Sequence[_Quantity]) -> dict[str, int]:
    lines, has_several = (
        {},
        len({index.passages[each.passage].document for each in found if each.passage is not None}) > 1,
    )
    for operand, source in zip(expression.operands, found, strict=True):
        if source.passage is not None:
            line = _amount(operand.written, source)
            if source.figure and source.figure.cell:
                names = filter(None, [index.rows[source.passage][1].label, source.figure.cell.header])
                line = f"{'−' * source.figure.cell.is_negative}{line}: {', '.join(names)}".removesuffix(": ")
            name = index.names[index.passages[source.passage].document]
            lines[f"{name}: {line}" if has_several else line] = source.passage
    return lines


def _plain(expression: Expression, found: Sequence[_Quantity], least: int) -> str:
    """Write the expression as a program would, with every amount in the result's scale."""

    def operand(at: int) -> str:
        value = expression.operands[at].value
        return (
            str(value)
            if isinstance(value, date) or found[at].is_constant
            else f"{value * (found[at].scale // least):f}"
        )

    return expression.written(operand).translate(str.maketrans("×÷−", "*/-"))


def said_amount(value: Decimal, unit: str, scale: int) -> str:
    """Write an amount as a result is written, but keep the cents of money."""
    if unit and unit in _CURRENCIES and scale == 1 and value % 1:
        return f"{'-' * (value < 0)}{unit}{abs(value).quantize(Decimal('0.01'), ROUND_HALF_UP):,f}"
    return _said(value, _Quantity(unit, scale))


def _said(value: Decimal | date, result: _Quantity) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if result.is_ratio:
        return f"{_said(value, _Quantity())} ({_said(100 * value, _Quantity('%'))})"
    places = Decimal(10) ** (min(-2, value.adjusted() - 2) if value else 0)
    digits = f"{abs(value).quantize(places, ROUND_HALF_UP).normalize():,f}"
    return "-" * (value < 0) + _amount(digits, result)


def _amount(digits: str, quantity: _Quantity) -> str:
    if dates(digits) or not numbers(digits):
        return digits
    unit, scaled = quantity.unit, f"{digits} {SCALE_NAMES.get(quantity.scale, '')}".strip()
    return f"{unit}{scaled}" if unit in _CURRENCIES else f"{digits}%" if unit == "%" else f"{scaled} {unit}"
