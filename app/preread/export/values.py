"""Code takes a typed cell's value from its cited answer. Where there is no one clear, supported value, it says why."""

import re
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from preread.citations.claims import asserted
from preread.export.markers import doubt
from preread.export.page_scales import ScaledCell
from preread.library.cells import Cell
from preread.library.chats import Finish, Turn
from preread.library.evidence import POSSIBLY, Claim, Verdict
from preread.text.amounts import CURRENCIES, PERIODS, Amount, amounts, period_in, unit_and_exponent
from preread.text.columns import ColumnType
from preread.text.dates import dates
from preread.text.numbers import currencies_in
from preread.text.tables import scale_in

_MOST_DIGITS = 15  # that a spreadsheet keeps
_YES, _NO = "yes|ja|oui|sí|sì|sim|да", "no|nein|non|não|nee|нет"
_DECISION = re.compile(rf"(?:(?P<yes>{_YES})|{_NO})(?:$|\s?[.,:;!–—](?!\s?\d))", re.IGNORECASE)
_CONDITION = re.compile(
    r"\b(?:but|if|unless|except|only|provided|however|although|subject to|(?:as|so) long as|without|on condition"
    r"|with\b.{0,40}\b(?:consent|approval|permission|notice)|aber|wenn|mais|pero)\b",
    re.IGNORECASE,
)
_DENIAL = re.compile(
    r"\b(?:not|no|never|neither|nicht|keine?)\b(?! (?:to )?(?:exceed|more|less|fewer|later|earlier)\b|\.)|n['’]t\b",
    re.IGNORECASE,
)
_FALL = re.compile(
    r"\b(?:loss(?:es)?|lost|deficit|outflows?|shortfall|verlust|perte|pérdida|used in"
    r"|(?:decreas|declin|reduc|drop|fell|fall|down|lower|shr[aiu]nk)\w*\b(?! to\b))",
    re.IGNORECASE,
)
_RISE = re.compile(r"\b(?:income|profit|gain|earnings|result|increase|growth|change|surplus|provided)", re.IGNORECASE)
_RELATIVE = re.compile(
    r"anniversary|\b(?:year|month|week|day)s? from\s(?:the\s)?$"
    r"|(?<!on or )\b(?:after|before|following|prior to)\s(?:the\s)?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Value:
    """This is what a cell of a typed column holds: a value, or the reason why it has none."""

    value: Decimal | date | bool | None = None
    unit: str = ""  # of a number: a currency's sign or code, %, or a measure
    rate: str = ""  # "month" for an amount per month
    bound: str = ""  # such as "at least" or "about"
    reason: str = ""

    @property
    def full_unit(self) -> str:
        """Only numbers that have the same one may be added."""
        return f"{self.unit} per {self.rate}".strip() if self.rate else self.unit


class _Unclear(Exception):
    """Its message completes "There is no value, because"."""


def value_of(cell: Cell, column_type: ColumnType) -> Value:
    """Give neither a value nor a reason in a column of text. For a number, pass the cell through `with_page_scale`."""
    if column_type is ColumnType.TEXT:
        return Value()
    try:
        _require_support(cell)
        if column_type is ColumnType.NUMBER:
            return _number(cell)
        return _date(cell.turn) if column_type is ColumnType.DATE else _decision(cell.turn)
    except _Unclear as unclear:
        return Value(reason=str(unclear))


def _require_support(cell: Cell) -> None:
    claims = cell.turn.evidence.claims
    if not cell.is_stated:
        raise _Unclear("the document does not state it")
    if cell.turn.finish is not Finish.COMPLETE:
        raise _Unclear("the answer is unfinished")
    if any(map(doubt, claims)):
        raise _Unclear("a part of the answer is in doubt")
    if any(claim.verdict is Verdict.DECLINED for claim in claims):
        raise _Unclear("the answer says that the document leaves something out")


def _sentences(turn: Turn) -> list[tuple[Claim, str]]:
    return [(claim, asserted(turn.answer[claim.start : claim.end])) for claim in turn.evidence.claims]


def _quoted(claim: Claim) -> str:
    return " ; ".join(" ".join(citation.quote.split()) for citation in claim.citations)


def _require_plain(sentence: str, question: str) -> None:
    if _DENIAL.search(sentence):
        raise _Unclear("the sentence that gives it denies something")
    asked, said = (set(re.findall(r"(?<![\d$€£])(?:19|20)\d\d(?![.,]?\d)", text)) for text in (question, sentence))
    if asked and said and not asked & said and not dates(question):
        raise _Unclear("the answer names another year than the question")


def _decision(turn: Turn) -> Value:
    sentences = [sentence for _, sentence in _sentences(turn)]
    first = _DECISION.match(asserted(turn.answer))
    if first is None or not _DECISION.match(sentences[0]):
        raise _Unclear("the answer does not begin with yes or no")
    if any(bool(other["yes"]) != bool(first["yes"]) for other in map(_DECISION.match, sentences) if other):
        raise _Unclear("the answer says both yes and no")
    if _CONDITION.search(_own_words(first.string)):  # a quoted clause's own conditions have been weighed
        raise _Unclear("its yes or no has a condition")
    return Value(bool(first["yes"]))


def _own_words(answer: str) -> str:
    """Preread's own form is one word and a quotation, which may hold further quotation marks."""
    return "" if re.fullmatch(r"\w+\.\s+“.*”", answer, re.DOTALL) else re.sub(r'“[^”]*”|"[^"]*"', "", answer)


def _date(turn: Turn) -> Value:
    if calculated := [each.value for each in turn.evidence.calculations]:
        if len(calculated) > 1 or not isinstance(calculated[0], str):
            raise _Unclear("the result of its calculation is not one date")
        return Value(date.fromisoformat(calculated[0]))
    asked = {each.values for each in dates(turn.question)}
    found = [(*pair, each) for pair in _sentences(turn) for each in dates(pair[1]) if each.values not in asked]
    if len({each.values for _, _, each in found}) != 1:
        raise _Unclear("the answer gives several dates" if found else "the answer gives no day, month and year")
    claim, sentence, said = found[0]
    sources = [each for each in dates(_quoted(claim)) if each.values & said.values]
    if not sources:
        raise _Unclear("the date is not in the cited passage")
    if len(said.values) > 1 or all(len(each.values) > 1 for each in sources):
        raise _Unclear(f"{said.written if len(said.values) > 1 else sources[0].written} can be read as two days")
    if _RELATIVE.search(sentence.partition(said.written)[0]) or any(a.unit in PERIODS for a in amounts(sentence)):
        raise _Unclear("the answer counts from a date, and may mean another")
    if re.search(r"(?i)\b(?:whichever|(?:earlier|later) of)\b", sentence):
        raise _Unclear("the answer gives the date as one of several")
    _require_plain(sentence, "")
    return Value(min(said.values))


def _number(cell: Cell) -> Value:
    turn = cell.turn
    amount = _calculated(turn) if turn.evidence.calculations else _stated(turn)
    if isinstance(cell, ScaledCell) and _may_lack_scale(amount, turn):
        raise _Unclear(cell.reason)
    if not amount.value.is_finite() or len(amount.value.normalize().as_tuple().digits) > _MOST_DIGITS:
        raise _Unclear("the figure has too many digits")
    rate = "" if amount.rate == period_in(turn.question) else amount.rate
    return Value(amount.value + 0, amount.unit, rate, amount.bound)  # the sum has no -0


def _may_lack_scale(amount: Amount, turn: Turn) -> bool:
    """A page's scale holds for money and for a table's counts, but not for percentages, spans or amounts per share."""
    if (
        amount.exponent
        or amount.unit in ("%", *PERIODS)
        or re.search(r"(?i)\bper\b.{0,20}\bshare|\bEPS\b", turn.answer)
    ):
        return False
    return amount.unit in CURRENCIES or any("|" in citation.quote for citation in turn.evidence.support)


def _calculated(turn: Turn) -> Amount:
    calculation, *others = turn.evidence.calculations
    if others or isinstance(calculation.value, str):
        raise _Unclear("the result of its calculation is not one number")
    unit, exponent = unit_and_exponent(calculation.unit)
    if not unit and (exponent or "/" not in calculation.expression):  # the heads of its columns may name a currency
        named = currencies_in(turn.answer)
        if len(named) > 1:
            raise _Unclear("its calculation mixes currencies")
        unit = named.pop() if named else ""
    return Amount(Decimal(f"{calculation.value:.{_MOST_DIGITS}g}"), 0 if unit == "%" else exponent, unit)


def _stated(turn: Turn) -> Amount:
    question = turn.question
    asked = {(each.value, each.unit) for each in amounts(question)}
    asked |= {(value, "") for value, unit in asked if unit not in CURRENCIES}
    found = [
        (claim, sentence, amount)
        for claim, sentence in _sentences(turn)
        for amount in amounts(sentence, question, _quoted(claim))
        if (amount.value, amount.unit) not in asked and not (amount.unclear and (amount.value, "") in asked)
    ]
    if len({(amount.value, amount.unit) for _, _, amount in found}) != 1:
        raise _Unclear("the answer gives several figures" if found else "the answer gives no figure of its own")
    claim, sentence, amount = found[0]
    if amount.unclear:
        raise _Unclear(f"the figure {amount.unclear}")
    _require_plain(sentence, question)
    if not amount.exponent and amount.unit != "%":
        caveat = "" if claim.caveat.startswith(POSSIBLY) else claim.caveat
        scale = scale_in(caveat) or scale_in(" ".join(re.findall(r"\bin \w+s\b", sentence, re.IGNORECASE)))
        amount = replace(amount, exponent=unit_and_exponent(scale)[1])
    sources = _sources(amount, amounts(_quoted(claim), question, sentence))
    amount = replace(amount, unit=_unit(amount, sources), rate=amount.rate or period_in(sentence) or sources[0].rate)
    return _signed(amount, sources, sentence, question)


def _sources(amount: Amount, quoted: list[Amount]) -> list[Amount]:
    """Give the places where the quotes have this very figure. A table's row leaves its scale to the table's head."""
    alike = [each for each in quoted if abs(each.digits) == abs(amount.digits) or abs(each.value) == abs(amount.value)]
    if not alike:
        raise _Unclear("the cited passage does not have this very figure")
    if not (sources := [each for each in alike if abs(each.value) == abs(amount.value) or not each.exponent]):
        raise _Unclear("the cited passage has the figure in another scale")
    return sources


def _unit(amount: Amount, sources: list[Amount]) -> str:
    """Take the currency from the document, which may say C$ where the answer says $ or nothing."""
    named = {each.unit for each in sources if each.unit in CURRENCIES or each.unit.endswith(("$", "%"))}
    if not named or amount.unit in named:
        return amount.unit
    if len(named) > 1 or amount.unit not in ("", "$") or (amount.unit and named & {"€", "£", "¥", "%"}):
        raise _Unclear("the cited passage has the figure in another unit")
    return named.pop()


def _signed(amount: Amount, sources: list[Amount], sentence: str, question: str) -> Amount:
    """Give a loss its minus, unless the question asks for the loss itself."""
    if not amount.digits or (amount.digits > 0 and _FALL.search(question) and not _RISE.search(question)):
        return amount
    signs = {each.digits < 0 for each in sources if "brackets" not in each.unclear or each.digits * amount.digits > 0}
    is_fall = bool(_FALL.search(sentence)) and amount.unit not in PERIODS
    if signs == {amount.digits < 0} and (amount.digits < 0 or not is_fall):
        return amount
    if signs == {True} and is_fall:
        return replace(amount, digits=-amount.digits)
    raise _Unclear("it is unclear whether the figure is negative")
