"""An evaluation's answers are summed up as a table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from preread.measure.arms import TOPS
from preread.measure.evaluation import Evaluation, Outcome
from preread.measure.questions import KINDS, Article, Query
from preread.measure.scores import f1, holds_gold, holds_number, interval, paired_interval

Similarity = Callable[[str, Sequence[str]], float]


@dataclass(frozen=True)
class Row:
    arm: str
    questions: int
    gold_span: float | None
    against_best_retrieval: tuple[float, float, float] | None  # the difference in `right`, and its 95% interval
    f1: float | None
    similarity: float | None
    citation_accuracy: float | None  # of the right answers, those whose first citation is in a gold paragraph
    right_doubted: float | None
    unanswerable_doubted: float | None
    answer_tokens: float | None
    first_token_s: float | None
    seconds: float | None
    right: tuple[float, float, float] | None  # of all that are scored, silent cases too, with its 95% interval
    kinds: dict[str, tuple[int, int]]  # for each kind of question: how many are right, of how many
    wrongly_silent: float | None  # of those that the documents answer
    wrong_marked: float | None
    numbers_cited: float | None  # of the right numbers, those that are cited and unmarked


def summarise(
    evaluation: Evaluation, articles: Sequence[Article], arms: Sequence[str], similarity: Similarity | None
) -> tuple[list[Row], str | None]:
    """Give a row for each arm, and the name of the best retrieval arm."""

    def pairs(arm: str) -> list[tuple[Query, Outcome]]:
        asked = ((article, query) for article in articles for query in article.queries)
        return [(query, outcome) for article, query in asked if (outcome := evaluation.outcome(article, query, arm))]

    scored = {arm: [(query, outcome) for query, outcome in pairs(arm) if query.is_scored] for arm in arms}
    hits = {arm: [is_right(*pair) for pair in scored[arm]] for arm in arms}
    best = max((arm for arm in arms if arm in TOPS and hits[arm]), key=lambda arm: sum(hits[arm]), default=None)
    rows = []
    for arm in arms:
        answers = [(q, o) for q, o in scored[arm] if q.answers]
        right = [(q, o) for q, o in answers if is_right(q, o)]
        verified = [] if arm in TOPS else scored[arm]
        kinds = {kind: [is_right(q, o) for q, o in scored[arm] if q.kind == kind] for kind in KINDS}
        rows.append(
            Row(
                arm=arm,
                questions=len(answers),
                gold_span=_mean(is_right(q, o) for q, o in answers),
                against_best_retrieval=paired_interval(hits[arm], hits[best]) if best and arm != best else None,
                f1=_mean(f1(o.answer, q.answers) for q, o in answers),
                similarity=_mean(similarity(o.answer, q.answers) for q, o in answers) if similarity else None,
                citation_accuracy=_mean(o.cited_page in q.gold_pages for q, o in right),
                right_doubted=None if arm in TOPS else _mean(o.doubted for _, o in right),
                unanswerable_doubted=_mean(o.doubted for q, o in pairs(arm) if not q.is_scored),
                answer_tokens=_mean(o.tokens for _, o in answers),
                first_token_s=_mean(o.first_token_s for _, o in answers),
                seconds=_mean(o.seconds for _, o in answers),
                right=(fmean(hits[arm]), *interval(hits[arm])) if hits[arm] else None,
                kinds={kind: (sum(found), len(found)) for kind, found in kinds.items() if found},
                wrongly_silent=_mean(not o.stated for q, o in verified if q.answers),
                wrong_marked=_mean(o.marked for q, o in verified if not is_right(q, o)),
                numbers_cited=_mean(not o.doubted for q, o in verified if q.kind == "number" and is_right(q, o)),
            )
        )
    return rows, best


def is_right(query: Query, outcome: Outcome) -> bool:
    """Of a calculation only the result counts, and not the figures that went into it."""
    answer = outcome.answer.partition(" = ")[0] if outcome.calculated else outcome.answer
    if query.kind == "none":
        return not outcome.stated
    if query.kind == "number":
        return any(holds_number(answer, gold, query.scale) for gold in query.answers)
    return holds_gold(answer, query.answers)


def _mean(values: Iterable[float]) -> float | None:
    return fmean(listed) if (listed := list(values)) else None


def table(rows: Sequence[Row], best: str | None) -> str:
    """Write the rows as Markdown. A column without a figure is left out."""

    def column(field: str, form: str) -> list[str]:
        return ["" if (value := getattr(row, field)) is None else form.format(value) for row in rows]

    columns = {
        "Arm": column("arm", "{}"),
        "Right": column("right", "{0[0]:.1%} ({0[1]:.0%} to {0[2]:.0%})"),
        **{kind: ["{} of {}".format(*row.kinds[kind]) if kind in row.kinds else "" for row in rows] for kind in KINDS},
        f"Against {best}, points": [
            "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * value for value in found)) if found else ""
            for found in (row.against_best_retrieval for row in rows)
        ],
        "F1": column("f1", "{:.3f}"),
        "Similarity": column("similarity", "{:.3f}"),
        "Cited right": column("citation_accuracy", "{:.1%}"),
        "Right, doubted": column("right_doubted", "{:.1%}"),
        "Wrong, marked": column("wrong_marked", "{:.1%}"),
        "Wrongly silent": column("wrongly_silent", "{:.1%}"),
        "Numbers cited": column("numbers_cited", "{:.1%}"),
        "Off topic, doubted": column("unanswerable_doubted", "{:.1%}"),
        "Tokens": column("answer_tokens", "{:.1f}"),
        "First token, s": column("first_token_s", "{:.2f}"),
        "Answer, s": column("seconds", "{:.2f}"),
    }
    padded = [
        [cell.ljust(width) for cell in (name, "-" * width, *cells)]
        for name, cells in columns.items()
        if any(cells)
        for width in [max(map(len, (name, *cells)))]
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))
