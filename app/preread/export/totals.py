"""A typed column's values are written out, put in order and added up."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from preread.export.markers import cell_note, cell_text
from preread.export.values import Value
from preread.library.cells import Cell
from preread.text.amounts import CURRENCIES
from preread.text.columns import ColumnType
from preread.units import format_count


def affixes(value: Value) -> tuple[str, str]:
    """Give what stands before a number's digits and behind them, apart from its bound and its minus."""
    rate = f" per {value.rate}" if value.rate else ""
    if value.unit in CURRENCIES or value.unit.endswith("$"):
        return value.unit + " " * value.unit.isalpha(), rate
    is_one = value.value in (1, -1) and value.unit.endswith(("days", "weeks", "months", "years", "hours"))
    return "", " " * (value.unit not in ("", "%")) + value.unit.removesuffix("s" * is_one) + rate


def decimals(value: Value) -> int:
    """Count the places that a number is shown with. A quotient is rounded, and money has its cents."""
    if not isinstance(value.value, Decimal):
        return 0
    _, digits, exponent = value.value.normalize().as_tuple()
    places = max(0, -int(exponent))
    if places > 6 or (places > 2 and len(digits) > 12):
        return max(2, 2 - value.value.adjusted())
    return 2 if places == 1 and value.unit in CURRENCIES else places


def value_text(value: Value) -> str:
    match value.value:
        case bool(is_so):
            return "Yes" if is_so else "No"
        case date() as day:
            return f"{day.day} {day:%b} {day.year}"
        case Decimal() as number:
            before, behind = affixes(value)
            return f"{value.bound} {'−' * (number < 0)}{before}{abs(number):,.{decimals(value)}f}{behind}".strip()
    return ""


def typed_note(cell: Cell, value: Value) -> str:
    """Give the answer that a value was taken from, or why there is none, and then the quotes."""
    if value.value is not None:
        return f"{cell_text(cell)}\n{cell_note(cell)}"
    return (
        f"No value, because {value.reason}.\n{cell_note(cell)}" if value.reason and cell.is_stated else cell_note(cell)
    )


def sort_key(value: Value) -> tuple[str, Decimal]:
    """Numbers of different units do not compare, so each unit's stay together."""
    number = value.value.toordinal() if isinstance(value.value, date) else value.value
    return value.full_unit, Decimal(number or 0)


@dataclass(frozen=True)
class Total:
    sums: tuple[Value, ...] = ()  # one for each unit
    remark: str = ""  # the count of a yes/no column, and what is left out

    @property
    def text(self) -> str:
        """Of many units the last may be out of sight, but never the remark."""
        sums = list(map(value_text, self.sums))
        return "\n".join(filter(None, [*sums[:3], self.remark, *sums[3:]]))


def total_of(column_type: ColumnType, values: Sequence[Value | None]) -> Total:
    """Add up a column that has a value for each row, or None where it has not been asked."""
    if column_type not in (ColumnType.NUMBER, ColumnType.YES_NO):
        return Total()
    taken = [value for value in values if value is not None and value.value is not None]
    sums: dict[tuple[str, str], Decimal] = {}
    if column_type is ColumnType.YES_NO:
        agreeing = sum(value.value is True for value in taken)
        remarks = [f"{agreeing:,} yes, {len(taken) - agreeing:,} no"]
    else:
        remarks = ["Percentages are not added"] * any(value.unit == "%" for value in taken)
        taken = [value for value in taken if value.unit != "%"]
        for value in taken:
            if isinstance(value.value, Decimal):
                sums[value.unit, value.rate] = sums.get((value.unit, value.rate), 0) + value.value
        if inexact := sum(bool(value.bound) for value in taken):
            remarks.append(f"Includes {format_count(inexact, 'figure')} given as a limit or an estimate")
    if left_out := len(values) - len(taken):
        remarks.insert(
            1 if column_type is ColumnType.YES_NO else 0,
            f"Leaves out {left_out:,} of {format_count(len(values), 'cell')}",
        )
    return Total(tuple(Value(total, *unit) for unit, total in sorted(sums.items())), ". ".join(remarks))
