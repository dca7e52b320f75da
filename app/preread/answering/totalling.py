"""The model names the line of a document that goes into a total. Code finds its like in the others, and adds up."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from preread.answering.calculating import MOST_DOCUMENTS, said_amount
from preread.answering.findings import Finding
from preread.answering.intent import Reach
from preread.backends.primers import primer
from preread.backends.protocol import Backend, Generation
from preread.citations.citing import cite
from preread.citations.figures import SCALE_NAMES, Figure, figures_in
from preread.library.chats import Finish
from preread.library.documents import Document
from preread.library.evidence import Calculation, Claim, Verdict
from preread.library.summaries import Note
from preread.retrieval.index import PassageIndex
from preread.text.dates import DATE, MONTH, months_in
from preread.text.numbers import numbers
from preread.text.terms import subject_terms, terms
from preread.units import format_names

MOST_LINES = 10
MOST_WRITTEN = 24  # operands in the working; the list below it has them all
_LINE_CHARACTERS = 160
_OPENING_CHARACTERS = 100
_DATED = re.compile(rf"{DATE}|\d{{1,2}}\.? (?:{MONTH})\b|\b(?:{MONTH})\b(?: \d{{1,2}}(?![.,]?\d))?")

Label = tuple[tuple[str, ...], str | int]
"""A label has a line's words without its figures and dates, and a figure's column or its place from the line's end."""


@dataclass(frozen=True)
class Operand:
    value: Decimal  # with its sign, in units of `scale`
    written: str
    unit: str
    scale: int
    label: Label
    note: Note
    heading: str  # the opening of its page, or of its document
    place: tuple[int, int, int]  # its document's id, its page and its character

    @property
    def digest(self) -> str:
        return self.note.citations[0].digest

    @property
    def setting(self) -> str:
        return f"{self.note.citations[0].file}\n{self.heading}\n{self.note.text}"


@dataclass
class Tally:
    backend: Backend
    question: str
    operands: list[Operand] = field(default_factory=list)
    passed_over: dict[str, str] = field(default_factory=dict)  # the names of documents, by digest
    doubts: list[str] = field(default_factory=list)
    generation: Generation | None = None

    def take(self, index: PassageIndex, documents: Sequence[Document], ranked: Sequence[int]) -> list[Note]:
        """Take the figures of one document's passages, which are given with the likeliest first."""
        document, labels = documents[index.passages[ranked[0]].document], Counter(each.label for each in self.operands)
        figures = [pair for at in ranked for pair in _labelled(index, at, document)]
        opening = " ".join(index.passages[at].text for at in sorted(ranked)[:4])[:_OPENING_CHARACTERS]
        case = f"Q: {' '.join(self.question.split())}\nDocument: {document.name}, {opening}\n"
        known = max((label for _, label in figures if label in labels), key=labels.__getitem__, default=None)
        has_given = any(each.digest == document.digest for each in self.operands)
        label = known or (self._chosen(index, figures, case) if figures and not has_given else None)
        found = [_operand(index, documents, figure, label) for figure, own in figures if label and own == label]
        new = [each for each in found if each not in self.operands]  # neighbouring volumes share a page
        self.operands += new
        self.passed_over |= {} if found else {document.digest: document.name}
        return [each.note for each in new]

    def drop_strays(self) -> None:
        """A line that no other document has counts only if its document is of the question's kind.

        The question's words in its name or opening show that. Otherwise the model says, and against a clear majority
        of documents its yes is doubted.
        """
        holders = Counter(label for label, _ in {(each.label, each.digest) for each in self.operands})
        has_majority = max(holders.values(), default=0) >= max(3, 2 * holders.total() / 3)
        asked = subject_terms(self.question)
        for stray in {each.digest: each for each in self.operands if holders[each.label] == 1 < len(holders)}.values():
            name, heading = stray.note.citations[0].file, " ".join(stray.heading.split())
            if asked & subject_terms(f"{name} {heading}") - set(stray.label[0]):
                continue
            case = f"Q: {' '.join(self.question.split())}\nDocument: {name}, {heading}\nCounts:"
            yes, no = self.backend.weigh(primer("counts"), case, [" yes", " no"])
            if no >= yes:
                self.operands = [each for each in self.operands if each.digest != stray.digest]
                self.passed_over[stray.digest] = name
            elif has_majority:
                self.doubts.append(f"The figure of {name} comes from another kind of line than the others.")

    def limit(self) -> None:
        """Keep the operands of the months, years or names that the question is limited to.

        Asked of each document whether it is of that time, a small model says yes to most. So it names the limits once.
        """
        said = self.backend.complete(primer("only"), f"{' '.join(self.question.split())} =>", 48).text
        names = [] if said == "none" else [name.strip() for name in said.split(";") if terms(name)]
        by_sort: dict[str, list[str]] = {}
        for name in names:
            by_sort.setdefault("year" if name.isdecimal() else "month" if months_in(name) else "name", []).append(name)
        for alternatives in by_sort.values():
            kept = [each for each in self.operands if any(_mentions(each.setting, name) for name in alternatives)]
            if not kept:
                self.doubts.append(
                    f"No document was found to be about {' or '.join(alternatives)}, so none was left out."
                )
            for citation in (each.note.citations[0] for each in self.operands if kept and each not in kept):
                self.passed_over[citation.digest] = citation.file
            self.operands = kept or self.operands

    @property
    def is_one_line(self) -> bool:
        """Say whether the only operand's line and heading hold all of the question but its word for a total."""
        said = " ".join(each.setting for each in self.operands)
        return len(self.operands) == 1 and len(subject_terms(self.question) - subject_terms(said)) <= 1

    def _chosen(self, index: PassageIndex, figures: Sequence[tuple[Figure, Label]], case: str) -> Label | None:
        shown = sorted(list(dict.fromkeys(figure.passage for figure, _ in figures))[:MOST_LINES])
        lines = "".join(f"{index.statement([at])[:_LINE_CHARACTERS]}\n" for at in shown)
        self.generation = self.backend.complete(primer("line"), f"{case}{lines}Line:", 48)
        said = self.generation.text
        values, words = {value for number in numbers(said) for value in number.values}, set(terms(said))
        fitting = [
            (figure, label)
            for figure, label in figures
            if figure.passage in shown and values & (figure.digits | figure.number.values)
        ]
        best = max(fitting, key=lambda pair: len(words & {*pair[1][0], *terms(str(pair[1][1]))}), default=None)
        return best and best[1]

    def finding(self, reach: Reach, is_whole: bool) -> tuple[Finding, list[str]] | None:
        """Give the result and its warnings, or nothing where there are not two figures to add up."""
        operands, repeated = _without_repeats(sorted(self.operands, key=lambda each: each.place))
        if len(operands) < 2:
            return None
        least, units = min(each.scale for each in operands), {each.unit for each in operands} - {""}
        amounts = [each.value * (each.scale // least) for each in operands]
        value, unit = sum(amounts, Decimal(0)), "" if len(units) > 1 else "".join(units)
        expression = " + ".join(f"{amount:f}" for amount in amounts).replace("+ -", "- ")
        written = [each.written for each in operands]
        written = written if len(written) <= MOST_WRITTEN else [*written[:2], "…", written[-1]]
        working = " + ".join(written).replace("+ -", "− ")
        if reach is Reach.AVERAGE:
            count = len(operands)
            value, expression, working = value / count, f"({expression}) / {count}", f"({working}) ÷ {count}"
        text = f"**{said_amount(value, unit, least)}** = {working}"
        claim = Claim(0, len(text), Verdict.CITED, tuple(c for each in operands for c in each.note.citations))
        doubts = _doubts(operands, units) + ["This is the result so far, and not the whole."] * (not is_whole)
        doubts += self.doubts
        finding = Finding(
            text=text,
            claims=(Claim(0, len(text), Verdict.UNSUPPORTED) if doubts else claim,),
            finish=Finish.COMPLETE,
            calculations=(Calculation(expression, float(value), f"{unit} {SCALE_NAMES.get(least, '')}".strip()),),
        )
        lines = [Note(f"{each.note.citations[0].file}: {each.note.text}", each.note.citations) for each in operands]
        taken = {each.digest for each in operands}
        left = [name for digest, name in self.passed_over.items() if digest not in taken]
        notes = [f"No figure was taken from {format_names(left)}."] if left else []
        notes += [f"A figure that stands more than once in {format_names(repeated)} was counted once."] * bool(repeated)
        return finding.followed_by("", lines), [*doubts, *notes]


def adding_up(finding: Finding) -> Reach | None:
    """Say whether a calculation has turned out to be a total or an average over documents, which needs them all."""
    cited = {citation.digest for claim in finding.claims for citation in claim.citations}
    expression = finding.calculations[0].expression if finding.calculations and len(cited) > MOST_DOCUMENTS else ""
    if re.fullmatch(r"[\d.+* ]+", expression):
        return Reach.TOTAL
    return Reach.AVERAGE if re.fullmatch(r"\([\d.+ ]+\) / \d+", expression) else None


def _labelled(index: PassageIndex, at: int, document: Document) -> list[tuple[Figure, Label]]:
    """A column under a year alone means another thing in the next year's report, so it matches in no other."""
    text = index.passages[at].text
    figures = [] if index.is_table_header(at) else [each for each in figures_in(index, at) if each.number.in_digits]
    if at in index.rows:
        words = _words(" ".join([index.rows[at][1].section, index.rows[at][1].label]))
        return [
            (each, (words, " ".join(_words(each.cell.header)) or f"{each.cell.header} {document.digest}"))
            for each in figures
            if each.cell
        ]
    dates = [range(*match.span()) for match in _DATED.finditer(text)]
    figures = [each for each in figures if not any(each.number.start in span for span in dates)]
    return [(figure, (_words(text), place - len(figures))) for place, figure in enumerate(figures)]


def _words(text: str) -> tuple[str, ...]:
    return tuple(sorted(term for term in subject_terms(_DATED.sub(" ", text)) if not term[0].isdecimal()))


def _operand(index: PassageIndex, documents: Sequence[Document], figure: Figure, label: Label) -> Operand:
    number, text = figure.number, index.passages[figure.passage].text
    before, after = text[: number.start], text[number.start + len(number.written) :]
    is_signed = re.search(r"(?<![\w-])[-−]\s?[$€£¥]$|(?<![\w-])[-−]$", before) or (
        re.search(r"\([$€£¥]?$", before) and after == ")"
    )
    is_negative = figure.cell.is_negative if figure.cell else bool(is_signed)
    # Outside English, 1.250 is over a thousand and 1,250 is not.
    value = (min if "," in number.written else max)(number.values) / number.scale * (-1 if is_negative else 1)
    unit = number.unit or figure.currency
    note = Note(index.statement([figure.passage]), cite(index, documents, [figure.passage]))
    opening = index.passages[figure.passage].parts[0].page
    first = next(each for each in index.passages if each.document == index.passages[figure.passage].document)
    is_bound = opening.number > 1 and not months_in(opening.text[:_OPENING_CHARACTERS])  # to the first page's heading
    heading = (first.parts[0].page if is_bound else opening).text[:_OPENING_CHARACTERS]
    place = documents[index.passages[figure.passage].document].id, note.citations[0].page, note.citations[0].start
    return Operand(value, said_amount(value, unit, figure.scale), unit, figure.scale, label, note, heading, place)


def _mentions(setting: str, name: str) -> bool:
    months = months_in(name)
    return bool(months & months_in(setting)) if months else set(terms(name)) <= set(terms(setting))


def _without_repeats(operands: Sequence[Operand]) -> tuple[list[Operand], list[str]]:
    """A bill repeats its sum on the payment slip. But one file alone may hold many bills, a page each."""
    is_one_file, repeated = len({each.digest for each in operands}) == 1, []
    kept: dict[tuple[object, ...], Operand] = {}
    for each in operands:
        citation = each.note.citations[0]
        if (key := (each.digest, each.note.text, each.value, citation.page if is_one_file else 0)) in kept:
            repeated.append(citation.file)
        kept.setdefault(key, each)
    return list(kept.values()), list(dict.fromkeys(repeated))


def _doubts(operands: Sequence[Operand], units: set[str]) -> list[str]:
    doubts = [f"The figures are in different units ({', '.join(sorted(units))})."] if len(units) > 1 else []
    if len({each.scale > 1 for each in operands}) > 1:
        doubts.append("Some figures are in thousands or millions, and others name no scale.")
    times = Counter((each.note.citations[0].file, *_DATED.findall(each.setting)) for each in operands)
    if crowded := list(dict.fromkeys(file for (file, *_), count in times.items() if count > 1)):
        doubts.append(f"Several figures were taken from {format_names(crowded)} that no date tells apart.")
    return doubts
