"""An evaluation's answers are summed up as a table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from preread.measure.arms import TOPS
from preread.measure.evaluation import Evaluation, Outcome
from preread.measure.questions import Article, Query
from preread.measure.scores import f1, holds_gold, paired_interval

Similarity = Callable[[str, Sequence[str]], float]


@dataclass(frozen=True)
class Row:
    arm: str
    questions: int
    gold_span: float | None
    against_best_retrieval: tuple[float, float, float] | None  # the difference in `gold_span`, and its 95% interval
    f1: float | None
    similarity: float | None
    citation_accuracy: float | None  # of the right answers, those whose first citation is in a gold paragraph
    right_doubted: float | None
    unanswerable_doubted: float | None
    answer_tokens: float | None
    first_token_s: float | None
    seconds: float | None


def summarise(
    evaluation: Evaluation, articles: Sequence[Article], arms: Sequence[str], similarity: Similarity | None
) -> tuple[list[Row], str | None]:
    """Give a row for each arm, and the name of the best retrieval arm."""

    def pairs(arm: str, answerable: bool) -> list[tuple[Query, Outcome]]:
        asked = ((a, q) for a in articles for q in a.queries if bool(q.answers) == answerable)
        return [(query, outcome) for article, query in asked if (outcome := evaluation.outcome(article, query, arm))]

    answered = {arm: pairs(arm, True) for arm in arms}
    hits = {arm: [holds_gold(o.answer, q.answers) for q, o in answered[arm]] for arm in arms}
    best = max((arm for arm in arms if arm in TOPS and hits[arm]), key=lambda arm: sum(hits[arm]), default=None)
    rows = []
    for arm, answers in answered.items():
        right = [pair for pair, hit in zip(answers, hits[arm], strict=True) if hit]
        rows.append(
            Row(
                arm=arm,
                questions=len(answers),
                gold_span=_mean(hits[arm]),
                against_best_retrieval=paired_interval(hits[arm], hits[best]) if best and arm != best else None,
                f1=_mean(f1(o.answer, q.answers) for q, o in answers),
                similarity=_mean(similarity(o.answer, q.answers) for q, o in answers) if similarity else None,
                citation_accuracy=_mean(o.cited_page in q.gold_pages for q, o in right),
                right_doubted=None if arm in TOPS else _mean(o.doubted for _, o in right),
                unanswerable_doubted=_mean(o.doubted for _, o in pairs(arm, False)),
                answer_tokens=_mean(o.tokens for _, o in answers),
                first_token_s=_mean(o.first_token_s for _, o in answers),
                seconds=_mean(o.seconds for _, o in answers),
            )
        )
    return rows, best


def _mean(values: Iterable[float]) -> float | None:
    return fmean(listed) if (listed := list(values)) else None


def table(rows: Sequence[Row], best: str | None) -> str:
    """Write the rows as Markdown. A column without a figure is left out."""

    def column(field: str, form: str) -> list[str]:
        return ["" if (value := getattr(row, field)) is None else form.format(value) for row in rows]

    columns = {
        "Arm": column("arm", "{}"),
        "Gold span": column("gold_span", "{:.1%}"),
        f"Against {best}, points": [
            "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * value for value in found)) if found else ""
            for found in (row.against_best_retrieval for row in rows)
        ],
        "F1": column("f1", "{:.3f}"),
        "Similarity": column("similarity", "{:.3f}"),
        "Cited right": column("citation_accuracy", "{:.1%}"),
        "Right, doubted": column("right_doubted", "{:.1%}"),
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
