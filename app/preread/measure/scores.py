"""These scores compare an answer with the gold ones, and one arm with another."""

import re
import string
from collections import Counter
from collections.abc import Sequence

import numpy as np

_RESAMPLES = 10_000
_WORD = re.compile(r"(?:[^\W_]|(?<=\d)[.,](?=\d))+")  # 3.5 is one


def holds_gold(answer: str, golds: Sequence[str]) -> bool:
    """Find one as whole words, whatever the case, punctuation and leading article. A yes or no must open the answer."""
    said = _WORD.findall(answer.casefold())
    for words in filter(None, (_WORD.findall(re.sub(r"^\W*(?:an?|the)\s", "", gold.casefold())) for gold in golds)):
        if said[:1] == words if words in (["yes"], ["no"]) else f" {' '.join(words)} " in f" {' '.join(said)} ":
            return True
    return False


def f1(answer: str, golds: Sequence[str]) -> float:
    """Give SQuAD's F1, over bags of words, against the nearest gold answer."""
    said = Counter(_words(answer))
    bags = [Counter(_words(gold)) for gold in golds]
    return max(2 * (said & bag).total() / ((said + bag).total() or 1) for bag in bags)


def _words(text: str) -> list[str]:
    plain = re.sub(f"[{re.escape(string.punctuation)}]", "", text.casefold())
    return [word for word in plain.split() if word not in ("a", "an", "the")]


def paired_interval(first: Sequence[float], second: Sequence[float]) -> tuple[float, float, float]:
    """Give the mean of first less second on the same questions, and its 95% bootstrap interval."""
    differences = np.asarray(first, float) - np.asarray(second, float)
    generator = np.random.default_rng(0)
    means = [generator.choice(differences, len(differences)).mean() for _ in range(_RESAMPLES)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(differences.mean()), float(low), float(high)
