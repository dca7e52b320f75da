"""Work out an expression that a model wrote: sums, differences, products, ratios and spans of dates. No code is run."""

import ast
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from preread.text.dates import DATE, dates
from preread.text.numbers import SCALES

Value = Decimal | date

_MOST_CHARACTERS = 600
_AMOUNT = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?(?![\d,])|\d+(?:\.\d+)?|\.\d+"
_OPERAND = re.compile(rf"(?P<date>{DATE})|(?P<amount>{_AMOUNT})(?:\s?(?P<scale>{'|'.join(SCALES)})s?\b)?")
_UNIT = re.compile(r"\b[A-Z]{0,2}\$|[$€£¥%]|\b(?:USD|EUR|GBP|CHF|euros?|dollars?|days?)\b")
_SIGNS = str.maketrans("×x·÷−–[]", "***/--()")
_OPERATIONS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


class NotArithmetic(ValueError):
    """Its message completes "It cannot be worked out, because"."""


@dataclass(frozen=True)
class Operand:
    written: str
    value: Value
    scale: str = ""  # the word behind its digits, which `value` is not multiplied by


class Expression:
    def __init__(self, text: str) -> None:
        self.operands: list[Operand] = []
        named = _UNIT.sub("", _OPERAND.sub(self._named, text)).translate(_SIGNS).strip().removesuffix(".")
        try:
            if len(text) > _MOST_CHARACTERS or "_" in text or not re.fullmatch(r"[-+*/() _\d]*", named):
                raise SyntaxError
            self.tree = ast.parse(named, mode="eval").body
            self._check(self.tree)
        except SyntaxError:
            raise NotArithmetic("it is not plain arithmetic on figures") from None

    def _named(self, match: re.Match[str]) -> str:
        if match["date"]:
            readings = [value for found in dates(match[0]) for value in found.values]
            if len(readings) != 1:
                raise NotArithmetic(f"{match[0]} can be read as two days" if readings else f"there is no {match[0]}")
            self.operands.append(Operand(match[0], readings[0]))
        else:
            amount = match["amount"]
            self.operands.append(Operand(amount, Decimal(amount.replace(",", "")), match["scale"] or ""))
        return f" _{len(self.operands) - 1} "

    def _check(self, tree: ast.expr) -> None:
        allowed = ast.BinOp, ast.UnaryOp, ast.Name, ast.Load, ast.USub, ast.UAdd, *_OPERATIONS
        if not all(isinstance(node, allowed) for node in ast.walk(tree)):
            raise SyntaxError

    def fold(self, leaf: Callable[[int], Any], join: Callable[[type[ast.AST], Any, Any], Any]) -> Any:
        """`leaf` takes an operand's index, and `join` an operator and its two sides. A sign's left one is None."""

        def visit(node: ast.expr) -> Any:
            if isinstance(node, ast.BinOp):
                return join(type(node.op), visit(node.left), visit(node.right))
            if isinstance(node, ast.UnaryOp):
                return join(type(node.op), None, visit(node.operand))
            return leaf(int(ast.unparse(node)[1:]))

        return visit(self.tree)

    def factors(self) -> dict[int, bool]:
        """Give the operands that multiply or divide, and whether each plainly is a count or makes a percentage."""
        found = {}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.BinOp):
                for side, other in ((node.left, node.right), (node.right, node.left)):
                    if isinstance(side, ast.Name) and (isinstance(node.op, ast.Mult | ast.Div) or _is_ratio(other)):
                        value = self.operands[at := int(side.id[1:])].value
                        terms = _terms(other)
                        found[at] = terms > 1 and value in (terms, 100, 1)
        return found

    def negated(self) -> set[int]:
        """Give the operands that have a minus sign of their own. In an average, one that is subtracted has too."""
        signed = []
        for node in ast.walk(self.tree):
            if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
                signed.append(node.operand)
            elif isinstance(node, ast.BinOp) and self._is_average(node):
                steps = (step for step in ast.walk(node.left) if isinstance(step, ast.BinOp))
                signed += [step.right for step in steps if isinstance(step.op, ast.Sub)]
        return {int(node.id[1:]) for node in signed if isinstance(node, ast.Name)}

    def _is_average(self, node: ast.BinOp) -> bool:
        count = self.operands[int(node.right.id[1:])].value if isinstance(node.right, ast.Name) else None
        return _is_ratio(node) and count == _terms(node.left)

    def value(self, factor: Callable[[int], Decimal] = lambda at: Decimal(1)) -> Value:
        """Work it out, with each amount multiplied by its `factor`. Between two dates lie days."""

        def leaf(at: int) -> Value:
            return value if isinstance(value := self.operands[at].value, date) else value * factor(at)

        try:
            found: Value = self.fold(leaf, _apply)
        except ArithmeticError:
            raise NotArithmetic("it divides by zero, or its result is out of range") from None
        except TypeError:
            raise NotArithmetic("dates can only be subtracted, or moved by days") from None
        return found

    def written(self, operand: Callable[[int], str]) -> str:
        """Write it with the signs of print, which Markdown leaves alone."""
        text = ast.unparse(self.tree).translate(str.maketrans("*/-", "×÷−"))
        return re.sub(r"_(\d+)", lambda match: operand(int(match[1])), text)


def _terms(node: ast.expr) -> int:
    return sum(isinstance(each, ast.Name) for each in ast.walk(node))


def _is_ratio(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div)


def _apply(kind: type[Any], left: Any, right: Any) -> Any:
    if left is None:
        return -right if kind is ast.USub else +right
    if isinstance(left, date) != isinstance(right, date) and kind in (ast.Add, ast.Sub):
        left, right = (each if isinstance(each, date) else timedelta(int(each)) for each in (left, right))
    found = _OPERATIONS[kind](left, right)
    return Decimal(found.days) if isinstance(found, timedelta) else found
