"""The verifier's verdicts on claims of known truth are summed up."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from preread.measure.arms import CHECK
from preread.measure.evaluation import CONTRADICTED, NOT_FOUND, SUPPORTED, Evaluation
from preread.measure.questions import Article
from preread.measure.scores import interval


@dataclass(frozen=True)
class Verdicts:
    true_claims: dict[str, int]  # how many got each verdict
    false_claims: dict[str, int]
    balanced_accuracy: tuple[float, float, float] | None  # with its 95% interval

    def __str__(self) -> str:
        lines = [
            f"{name} claims: " + ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
            for name, counts in (("True", self.true_claims), ("False", self.false_claims))
        ]
        if self.balanced_accuracy:
            lines.append("Balanced accuracy: {:.1%} ({:.0%} to {:.0%})".format(*self.balanced_accuracy))
        return "\n".join(lines)


def count_verdicts(evaluation: Evaluation, articles: Sequence[Article]) -> Verdicts:
    found: dict[str, list[str]] = {"true": [], "false": []}
    for article in articles:
        for query in article.queries:
            if outcome := evaluation.outcome(article, query, CHECK):
                found[query.answers[0]].append(outcome.answer)
    true, false = (
        {name: Counter(each)[name] for name in (SUPPORTED, CONTRADICTED, NOT_FOUND)} for each in found.values()
    )
    sides = [verdict == SUPPORTED for verdict in found["true"]], [verdict != SUPPORTED for verdict in found["false"]]
    if not all(sides):
        return Verdicts(true, false, None)
    mean = fmean(map(fmean, sides))
    # Newcombe's method: the distances to the two shares' own limits add in squares.
    below, above = (sum((interval(side)[end] - fmean(side)) ** 2 for side in sides) ** 0.5 / 2 for end in (0, 1))
    return Verdicts(true, false, (mean, mean - below, mean + above))
