"""Each claim is found supported, contradicted or neither. What the model says of its sources is ignored."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from preread.citations.candidates import NEARBY, Candidates, candidates, is_short
from preread.citations.citing import cite
from preread.citations.claims import asserted, claim_spans, fact_spans, quotations, without_stump
from preread.citations.figures import absent_numbers, as_written, compare
from preread.citations.judge import Judge, Relation
from preread.citations.names import Names
from preread.library.documents import Document
from preread.library.evidence import Claim, Verdict
from preread.retrieval.index import PassageIndex
from preread.retrieval.lexical import Scores
from preread.retrieval.retriever import Retriever
from preread.text.languages import ENGLISH, language_of
from preread.text.terms import subject_terms

LEAST_SHARE = 0.5  # of a claim's words, in passages that are to contradict it, or to support it without a judge
LEAST_NEWS = 0.4  # the same without a judge, of the words that the claim adds to its question
LEAST_WORTH_JUDGING = 0.25  # of all its words, for the language model's second opinion
MEANING_WEIGHT = 1.0  # of the cosine against that share, where few words are shared
_MOST_PREMISE_CHARACTERS = 1200
_MOST_TRANSLATIONS = 2
_NAME = re.compile(r"(?<=\s)[A-Z]\w\w+")  # in English


@dataclass(frozen=True)
class _Ruling:
    relation: Relation
    passages: tuple[int, ...] = ()
    caveat: str = ""


_NOT_FOUND = _Ruling(Relation.NEITHER)


def spans_to_check(answer: str, is_finished: bool, with_headings: bool = False) -> list[tuple[int, int, str]]:
    """Give each claim's start and end, and what it asserts."""
    found = []
    for start, end in claim_spans(answer, with_headings):
        is_cut = end == len(answer) and not is_finished
        text = without_stump(answer[start:end]) if is_cut else answer[start:end]
        if any(map(str.isalnum, asserted(text))):
            found.append((start, end, text))
    return found


class Verifier:
    """`prior` rates the passages for a span of the text's characters, to decide between near equals."""

    def __init__(
        self,
        judge: Judge,
        index: PassageIndex,
        documents: Sequence[Document],
        prior: Callable[[int, int], Scores],
        question: str = "",
        retriever: Retriever | None = None,
    ) -> None:
        self._judge, self._index, self._documents = judge, index, documents
        self._prior, self._question, self._retriever = prior, question, retriever
        self._names = Names(documents)

    def claims(self, start: int, end: int, text: str) -> Iterator[Claim]:
        """Give one claim for the sentence, or one for each of its clauses if only some decline."""
        whole, clauses = self._claim(start, end, text), fact_spans(text)
        if whole.verdict is Verdict.CITED or not self._question:  # a user's own text answers nothing, so never declines
            yield whole
            return
        declining = [self._declines(asserted(text[first:last])) for first, last in clauses]
        if all(declining) or not any(declining):
            yield Claim(start, end, Verdict.DECLINED) if all(declining) else whole
            return
        for (first, last), declines in zip(clauses, declining, strict=True):
            span = start + first, end if last == len(text) else start + last
            yield Claim(*span, Verdict.DECLINED) if declines else self._claim(*span, text[first:last])

    def _declines(self, claim: str) -> bool:
        """A figure of its own is an assertion, whatever stands around it."""
        return not absent_numbers(self._index, (), claim, self._question) and self._judge.declines(claim)

    def _claim(self, start: int, end: int, written: str) -> Claim:
        index, text, prior = self._index, asserted(written), self._prior(start, end)
        found = candidates(index, self._names.without(text), self._question, prior)
        if found.share < LEAST_SHARE and self._retriever is not None and not is_short(text):
            prior = prior + MEANING_WEIGHT * self._retriever.meaning(index, self._documents, text)
        invented = [f"“{quoted}”" for quoted in quotations(text) if not index.holds_quotation(quoted)]
        missing = (*absent_numbers(index, found.rivals + found.together, text, ""), *invented)
        facts = [text[first:last] for first, last in fact_spans(text)]
        is_two_sided = len(facts) > 1 and len(self._names.named(text)) > 1
        ruling = _NOT_FOUND if is_two_sided else self._rule_by_name(text, self._question, prior)
        if ruling.relation is Relation.NEITHER and len(facts) > 1:
            ruling = _joined(self._rule_by_name(fact, "", prior) for fact in facts)
        cited = cite(index, self._documents, ruling.passages)
        if ruling.relation is Relation.SUPPORTS and not missing:
            return Claim(start, end, Verdict.CITED, cited, caveat=ruling.caveat)
        against = cited if ruling.relation is Relation.CONTRADICTS else ()
        return Claim(start, end, Verdict.UNSUPPORTED, missing=missing, contradicted_by=against)

    def _rule_by_name(self, claim: str, question: str, prior: Scores) -> _Ruling:
        """What is said of a document must hold in that one. A file's name without its ending may be a mere subject."""
        index, names = self._index, self._names
        named, bare = names.named(claim), names.without(claim)
        owners, rulings = np.array([passage.document for passage in index.passages]), []
        for document in named if len(set(owners)) > 1 else ():
            if document in owners:
                found = candidates(index, bare, question, prior, among=owners == document)
                is_listed = not subject_terms(bare) and found.share >= LEAST_SHARE  # the name alone is the answer
                rulings.append(
                    _Ruling(Relation.SUPPORTS, found.rivals[:1]) if is_listed else self._rule(claim, found, prior)
                )
        ruling = _joined(iter(rulings)) if rulings else _NOT_FOUND
        is_settled = len(named) == 1 and (ruling.relation is Relation.CONTRADICTS or bare != claim)
        if rulings and (is_settled or ruling.relation is Relation.SUPPORTS):
            return ruling
        return self._rule(claim, candidates(index, bare, question, prior), prior)

    def _premise(self, passages: Sequence[int], claim: str) -> str:
        """Name the passages' documents where the claim does."""
        index, named, said = self._index, self._names.named(claim), []
        for document, own in groupby(sorted(passages), lambda at: index.passages[at].document):
            said += [*([f"{named[document]} says:"] if document in named else []), index.statement(own)]
        return " ".join(said)

    def _rule(self, claim: str, found: Candidates, prior: Scores) -> _Ruling:
        index, judge = self._index, self._judge
        for at in found.rivals:
            if _bare(claim) == _bare(index.passages[at].text) and index.lead_in(at) is None:
                return _Ruling(Relation.SUPPORTS, (at,))
        subject = f"{self._question} {claim}".strip() if is_short(claim) else claim
        foreign = [each for each in dict.fromkeys(index.languages.values()) if each != language_of(subject)]
        if found.share < LEAST_SHARE and not is_short(claim):
            translations = [judge.translated(claim, language) for language in foreign[:_MOST_TRANSLATIONS]]
            others = [candidates(index, text, "", prior) for text in translations if text]
            found = max([found, *others], key=lambda each: each.share)
        is_english = index.languages[index.passages[found.rivals[0]].document] == ENGLISH
        if is_english and judge.can_entail(subject, index.statement(found.together)):
            ruling = self._by_entailment(claim, subject, found)
            is_worth = ruling.relation is Relation.NEITHER and found.share >= LEAST_WORTH_JUDGING
            if is_worth and judge.backend is None and is_short(claim):  # a fragment is no hypothesis
                return self._by_words(claim, subject, found)
            if is_worth and not self._has_unknown_name(claim):
                return self._by_model(claim, subject, found, is_second=True)
            return ruling
        return self._by_model(claim, subject, found) if judge.backend else self._by_words(claim, subject, found)

    def _has_unknown_name(self, claim: str) -> bool:
        """The language model overlooks a place or a person that a claim adds to its passages."""
        names = subject_terms(" ".join(_NAME.findall(claim))) - subject_terms(
            " ".join([self._question, *self._index.names])
        )
        return not all(map(self._index.holds_word, names))

    def _by_words(self, claim: str, subject: str, found: Candidates) -> _Ruling:
        """Where no model can judge, a citation shows where the words stand that the claim adds to its question."""
        index, said = self._index, subject_terms(claim)
        news, ruling = sorted(said - subject_terms(self._question) or said), _NOT_FOUND
        for passages in (found.rivals[:1], found.together) if news and found.share >= LEAST_SHARE else ():
            held = index.presence(news, NEARBY)[list(passages)].max(0) @ index.weights(news)
            if held >= LEAST_NEWS and ruling.relation is Relation.NEITHER:
                ruling = self._checked(_Ruling(Relation.SUPPORTS, passages), claim, subject)
        return ruling

    def _by_entailment(self, claim: str, subject: str, found: Candidates) -> _Ruling:
        """Try the closest passage, then those that complete it, then its rivals. Only the closest can contradict."""
        index, best = self._index, found.rivals[:1]
        against, is_disputed = _NOT_FOUND, False
        for passages in dict.fromkeys([best, found.together, *((at,) for at in found.rivals[1:2])]):
            relation = self._judge.by_entailment(self._premise(passages, claim), as_written(index, passages, subject))
            ruling = self._checked(_Ruling(relation, passages), claim, subject)
            if ruling.relation is Relation.SUPPORTS:
                # The entailment model takes the subject from one passage and the rest from another.
                is_pieced = is_disputed and len(passages) > 1 and self._judge.backend is not None
                return self._by_model(claim, subject, found, is_second=True) if is_pieced else ruling
            is_disputed |= relation is Relation.CONTRADICTS
            if passages == found.together and ruling.relation is Relation.CONTRADICTS and found.share >= LEAST_SHARE:
                against = ruling
        return against

    def _by_model(self, claim: str, subject: str, found: Candidates, is_second: bool = False) -> _Ruling:
        index, passages = self._index, found.together
        if len(index.statement(passages)) > _MOST_PREMISE_CHARACTERS:
            passages = passages[:2]
        premise = self._premise(passages, claim)
        relation = self._judge.by_model(premise, as_written(index, passages, subject), is_second)
        if relation is Relation.CONTRADICTS and found.share < LEAST_SHARE:
            return _NOT_FOUND
        return self._checked(_Ruling(relation, passages), claim, subject)

    def _checked(self, ruling: _Ruling, claim: str, subject: str) -> _Ruling:
        """Let the figures overrule a judge, who reads 45 weeks for 45 days and loses count of a table's columns."""
        passages = tuple(dict.fromkeys([*ruling.passages, *self._index.completed(ruling.passages)]))
        figures = compare(self._index, passages, self._names.without(claim), self._names.without(subject))
        if figures.conflict is not None:
            return _Ruling(Relation.CONTRADICTS, (figures.conflict,))
        if ruling.relation is Relation.SUPPORTS and not figures.is_complete:
            return _NOT_FOUND
        return replace(ruling, passages=passages, caveat=figures.caveat)


def _bare(sentence: str) -> str:
    return asserted(sentence).casefold().strip(' ."“”')


def _joined(facts: Iterator[_Ruling]) -> _Ruling:
    """A sentence is supported if all of its facts are, and contradicted if any is."""
    rulings = list(facts)
    if against := [ruling for ruling in rulings if ruling.relation is Relation.CONTRADICTS]:
        return against[0]
    if any(ruling.relation is Relation.NEITHER for ruling in rulings):
        return _NOT_FOUND
    passages = tuple(at for ruling in rulings for at in ruling.passages)
    return _Ruling(Relation.SUPPORTS, passages, max(ruling.caveat for ruling in rulings))
