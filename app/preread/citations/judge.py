"""The entailment model and the language model judge what a text means. Either may be lacking."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from preread.backends.primers import primer
from preread.backends.protocol import Backend
from preread.text.languages import ENGLISH, NAMES, language_of

Entailment = Callable[[Sequence[tuple[str, str]]], NDArray[np.float32]]
"""It gives [pairs, 2]: how likely each premise entails its hypothesis, and how likely it contradicts it."""

LEAST_ENTAILMENT = 0.8
LEAST_CONTRADICTION = 0.9
MOST_MISGIVING = 0.05  # of contradiction, beside an entailment
LEAST_TRUE, LEAST_FALSE = 0.6, 0.6  # the language model's, among true, false and unknown
LEAST_TRUE_SECOND, LEAST_FALSE_SECOND = 0.3, 0.9  # where the entailment model has found no contradiction
_DECLINED = "The document lacks some information."
_FORBIDDEN = "Something is prohibited."  # "must not mention" entails the other too
_MOST_TRANSLATED_TOKENS = 160


class Relation(Enum):
    SUPPORTS = auto()
    CONTRADICTS = auto()
    NEITHER = auto()


@dataclass(frozen=True)
class Judge:
    entailment: Entailment | None = None
    backend: Backend | None = None  # only one that takes steps

    def can_entail(self, *texts: str) -> bool:
        """The entailment model knows English alone. In other languages it accepts false claims."""
        return self.entailment is not None and all(language_of(text) == ENGLISH for text in texts)

    def by_entailment(self, premise: str, claim: str) -> Relation:
        if self.entailment is None:
            return Relation.NEITHER
        entails, contradicts = self.entailment([(premise, claim)])[0]
        return _relation(
            entails >= LEAST_ENTAILMENT and contradicts <= MOST_MISGIVING, contradicts >= LEAST_CONTRADICTION
        )

    def by_model(self, premise: str, claim: str, is_second: bool) -> Relation:
        if self.backend is None:
            return Relation.NEITHER
        text = f"Text: {_line(premise)}\nClaim: {_line(claim)}\nVerdict:"
        true, false, _ = shares(self.backend.weigh(primer("claim"), text, [" true", " false", " unknown"]))
        if is_second:
            return _relation(true >= max(LEAST_TRUE_SECOND, false), false >= LEAST_FALSE_SECOND)
        return _relation(true >= LEAST_TRUE, false >= LEAST_FALSE)

    def declines(self, claim: str) -> bool:
        """Say whether it tells that the documents hold no answer."""
        if self.backend is not None:
            missing, fact = self.backend.weigh(primer("declining"), f"{_line(claim)} =>", [" missing", " fact"])
            return bool(missing > fact)
        if not self.can_entail(claim) or self.by_entailment(claim, _DECLINED) is not Relation.SUPPORTS:
            return False
        return self.by_entailment(claim, _FORBIDDEN) is not Relation.SUPPORTS

    def translated(self, claim: str, language: str) -> str:
        """Give the claim in that language, or nothing. It serves to find passages, and is never judged."""
        if self.backend is None or language not in NAMES:
            return ""
        text = f"Text: {_line(claim)}\n{NAMES[language]}:"
        return self.backend.complete(primer("translation"), text, _MOST_TRANSLATED_TOKENS).text


def shares(log_probabilities: NDArray[np.float32]) -> NDArray[np.float32]:
    """Give each choice's probability among these choices."""
    found = np.exp(log_probabilities - log_probabilities.max())
    return np.asarray(found / found.sum(), np.float32)


def _line(text: str) -> str:
    """A document's line break must not pass for the primer's."""
    return " ".join(text.split())


def _relation(supports: bool, contradicts: bool) -> Relation:
    return Relation.SUPPORTS if supports else Relation.CONTRADICTS if contradicts else Relation.NEITHER
