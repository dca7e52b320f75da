"""These scores compare an answer with the gold ones, and one arm with another."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from preread.text.numbers import SCALES, numbers

_RESAMPLES = 10_000
_FALL = re.compile(r"decreas|fell|fall|declin|drop|reduc|lower|less|down", re.IGNORECASE)
_WORD = re.compile(r"(?:[^\W_]|(?<=\d)[.,](?=\d))+")  # 3.5 is one


def holds_gold(answer: str, golds: Sequence[str]) -> bool:
    """Find one as whole words, whatever the case, punctuation and leading article. A yes or no must open the answer."""
    said = _WORD.findall(answer.casefold())
    for words in filter(None, (_WORD.findall(re.sub(r"^\W*(?:an?|the)\s", "", gold.casefold())) for gold in golds)):
        if said[:1] == words if words in (["yes"], ["no"]) else f" {' '.join(words)} " in f" {' '.join(said)} ":
            return True
    return False


def holds_number(answer: str, gold: str, scale: str) -> bool:
    """Find it to two decimals, or rounded to those shown. A negative one may be told as a fall."""
    wanted, factor = Decimal(gold), SCALES.get(scale, 1)
    for number in numbers(answer):
        is_negative = re.search(r"[-−(][$€£]?\s?$", answer[: number.start]) is not None
        if wanted and is_negative != (wanted < 0) and not (wanted < 0 and _FALL.search(answer)):
            continue
        places = len(found[1]) if (found := re.search(r"\.(\d+)", number.written)) else 0
        slack = max(Decimal("0.011"), Decimal("0.5") / 10**places if places or abs(wanted) >= 100 else 0)
        if any(abs(value / unit - abs(wanted)) <= slack for value in number.values for unit in {number.scale, factor}):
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


def interval(hits: Sequence[bool]) -> tuple[float, float]:
    """Give Wilson's 95% interval of the share."""
    count, share, z = len(hits), sum(hits) / len(hits), 1.96
    centre, half = share + z * z / (2 * count), z * (share * (1 - share) / count + z * z / (4 * count**2)) ** 0.5
    return max(0.0, (centre - half) / (1 + z * z / count)), min(1.0, (centre + half) / (1 + z * z / count))
