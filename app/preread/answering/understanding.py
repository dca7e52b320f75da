"""The model says what a question asks for and what it names. It chooses among fixed words, and code checks the rest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from preread.answering.intent import Intent, Kind, Length, Reach
from preread.backends.primers import primer
from preread.backends.protocol import Backend
from preread.errors import PrereadError
from preread.library.documents import Document
from preread.retrieval.scope import Atlas, Extent, files_in
from preread.text.numbers import values_in
from preread.text.quotes import wording
from preread.text.sentences import sentence_spans
from preread.text.terms import subject_terms, terms

LEAST_SURE = 0.6  # of anything but a fact, for a model that takes no steps
LEAST_TOTAL = 0.2  # of a total or an average, for a calculation: taken for a fact, it would leave documents out
MOST_TURNS = 2
_MOST_CHARACTERS = 400
_MOST_ANSWER_CHARACTERS = 200
_MOST_TOKENS = 48
_CHAPTER = re.compile(r"(?:chapter|section|article|part|appendix|clause) (\d[\d.]*|[A-Za-z]|[IVXLivxl]+)")
_PAGES = re.compile(r"(?:page|slide)s? (\w+)(?: ?(?:-|–|to) ?(\w+))?")
_OF_LENGTH = re.compile(r"\b(?:sentence|word|point|paragraph)s?$")
_LENGTH = re.compile(r"([1-9]\d{0,3}) (sentence|word|point)s?")


def what_is_asked(question: str) -> str:
    """Give its last sentence, without the story that leads up to it."""
    start, end = list(sentence_spans(question))[-1]
    return _line(question[start:end])


@dataclass(frozen=True)
class Understanding:
    backend: Backend
    atlas: Atlas
    volume_count: int
    takes_steps: bool
    heeds_names: bool = True  # otherwise the question has no scope

    def of(self, question: str, earlier: Sequence[tuple[str, str]]) -> Intent:
        """A step is skipped where it cannot change the outcome: most first questions to one volume have only a kind."""
        alone = self._alone(question, earlier) if self.takes_steps and earlier else question
        if self.volume_count == 1:
            return self._in_one_volume(alone, self._kind(question))
        shares = self._shares(alone)
        kind = Kind.FIND if _reach(shares, Kind.FIND) in (Reach.SUMMARY, Reach.COMPARE) else self._kind(question)
        reach = _reach(shares, kind)
        return self._scoped(Intent(alone, Kind.FIND if kind is Kind.SUMMARY else kind, reach))

    def _in_one_volume(self, alone: str, kind: Kind) -> Intent:
        """The model sees all documents there, but can neither add up over them nor tell all that they differ in."""
        intent = Intent(alone, kind, Reach.SUMMARY if kind is Kind.SUMMARY else Reach.FACT)
        has_several = len(self.atlas.documents) > 1
        if kind is Kind.CALCULATE and has_several and (reach := _reach(self._shares(alone), kind)).adds_up:
            return self._scoped(replace(intent, reach=reach))
        may_compare = self.takes_steps and kind in (Kind.FIND, Kind.SUMMARY) and self.atlas.has_sides(alone)
        if may_compare and _reach(self._shares(alone), kind) is Reach.COMPARE:
            compared = self._scoped(Intent(alone, Kind.FIND, Reach.COMPARE))
            if compared.scope and not compared.topic:
                return compared
        return self._scoped(intent) if kind is Kind.SUMMARY and (has_several or self._may_name(alone)) else intent

    def length(self, question: str) -> Length | None:
        """A count of sentences that the question does not give, as for "brief", is only the model's reading of it."""
        if not self.takes_steps:
            return None
        said = self.backend.complete(primer("length"), f"{_end(question)} =>", 8).text
        match = _LENGTH.fullmatch(said)
        if match is None or (match[2] == "word" and int(match[1]) not in values_in(question)):
            return None
        return Length(int(match[1]), match[2])

    def _alone(self, question: str, earlier: Sequence[tuple[str, str]]) -> str:
        """The question stays as it is if the model brings in a figure of its own, or gives nothing."""
        if len(question) > _MOST_CHARACTERS:
            return question
        turns = (f"Q: {_end(q)}\nA: {_line(a)[:_MOST_ANSWER_CHARACTERS]}\n" for q, a in earlier[-MOST_TURNS:])
        text = f"{''.join(turns)}Q: {_line(question)}\nAlone:"
        alone = self.backend.complete(primer("alone"), text, _MOST_TOKENS + len(question) // 3).text
        return alone if alone and set(re.findall(r"\d+", alone)) <= set(re.findall(r"\d+", text)) else question

    def _kind(self, question: str) -> Kind:
        """Several questions in one are left to the model."""
        asked, kinds = what_is_asked(question), list(Kind)
        if not self.takes_steps or question.count("?") > 1 or len(asked) > _MOST_CHARACTERS:
            return Kind.FIND
        return kinds[self.backend.weigh(primer("kind"), f"{asked} =>", [f" {kind}" for kind in kinds]).argmax()]

    def _shares(self, question: str) -> dict[Reach, float]:
        """Give each reach's probability. A model that takes no steps is believed only where it is sure."""
        weights = self.backend.weigh(primer("reach"), f"{_end(question)} =>", [f" {each}" for each in Reach])
        shares = dict(zip(Reach, map(float, np.exp(weights)), strict=True))
        if self.takes_steps:
            return shares
        sure = next((reach for reach in Reach if shares[reach] >= LEAST_SURE), Reach.FACT)
        return {Reach.EVERY if sure.adds_up else sure: 1.0}

    def _may_name(self, question: str) -> bool:
        words, documents = subject_terms(question), self.atlas.documents
        names = subject_terms(" ".join(f"{each.name} {each.title}" for each in documents)) if documents[1:] else set()
        return bool(words & names) or any(map(str.isdecimal, words)) or self.atlas.has_heading_with(words)

    def _scoped(self, intent: Intent) -> Intent:
        question, is_overview = intent.alone, intent.reach in (Reach.SUMMARY, Reach.COMPARE)
        mentions = []
        if is_overview or (self.heeds_names and self._may_name(question)):
            said = self.backend.complete(primer("reach"), f"{_end(question)} => {intent.reach}:", _MOST_TOKENS).text
            grounded = (each for each in map(str.strip, said.split(";")) if _is_grounded(each, question))
            mentions = [single for each in grounded for single in _places(each) or [each]]
        topic = " ".join(each.removeprefix("on ") for each in mentions if each.startswith("on "))
        if topic and intent.reach is Reach.SUMMARY:
            intent = replace(intent, reach=Reach.EVERY)
        if not self.heeds_names:
            return replace(intent, topic=topic)
        scope, unfound = self._resolved([each for each in mentions if not each.startswith("on ")], intent)
        if (places := [each for each in unfound if _is_place(each)]) and intent.reach is Reach.SUMMARY:
            raise PrereadError(
                f"No {places[0]} was found in {', '.join(extent.name for extent in scope) or 'these documents'}. "
                "Name its pages, or the words of its heading."
            )
        if intent.reach is Reach.COMPARE and not places and len(scope) < 2 and (versions := self.atlas.versions):
            scope, unfound = [Extent.whole(each) for each in versions], []  # whatever the question calls them
        warnings = tuple(
            f"“{each}” was not found as a document, a chapter or pages, and so did not narrow the question."
            for each in (unfound if is_overview else places)
        )
        return replace(intent, scope=tuple(scope), topic=topic, warnings=warnings)

    def _resolved(self, mentions: Sequence[str], intent: Intent) -> tuple[list[Extent], list[str]]:
        """Give the extents, and the mentions that fit nothing. Chapters and pages lie in the documents named."""
        documents, _ = files_in(intent.alone, self.atlas.documents)
        others = []
        for name in (each for each in mentions if not files_in(each, self.atlas.documents)[0]):
            found = [] if _is_place(name) else self.atlas.named(name)
            documents += found
            others += [] if found else [name]
        documents = list(dict.fromkeys(documents))
        atlas = self.atlas.of(documents) if documents else self.atlas
        found_by = {name: _extents(atlas, name, intent) for name in others}
        parts, unfound = [e for each in found_by.values() for e in each], [n for n in others if not found_by[n]]
        if intent.reach is Reach.COMPARE and unfound and len(parts or documents) < 2:
            return [], unfound  # one side alone is no comparison
        return list(dict.fromkeys(parts)) or _wholes(documents, self.atlas.documents, intent.reach), unfound


def _reach(shares: dict[Reach, float], kind: Kind) -> Reach:
    adding = max((reach for reach in Reach if reach.adds_up), key=lambda reach: shares.get(reach, 0))
    if kind is Kind.CALCULATE and shares.get(adding, 0) >= LEAST_TOTAL:
        return adding
    return max(shares, key=shares.__getitem__)


def _wholes(named: Sequence[Document], documents: Sequence[Document], reach: Reach) -> list[Extent]:
    is_narrower = len(named) < len(documents) or reach is Reach.COMPARE
    return [Extent.whole(document) for document in named] if is_narrower else []


def _extents(atlas: Atlas, mention: str, intent: Intent) -> list[Extent]:
    if match := _PAGES.fullmatch(mention):
        return atlas.pages(match[1], match[2] or match[1])
    if match := _CHAPTER.fullmatch(mention):
        return atlas.chapter(match[1], intent.alone)
    return atlas.titled(mention) if intent.reach in (Reach.SUMMARY, Reach.COMPARE) else []


def _places(mention: str) -> list[str]:
    """Give each chapter, and each run of pages, that it lists. Give nothing if it is no such list."""
    word, _, listed = mention.partition(" ")
    word, places = word.lower().removesuffix("s"), []
    for item in re.split(r",? and |, ?", listed):
        run = re.fullmatch(r"(\d{1,3}) ?(?:-|–|to) ?(\d{1,3})", item)
        is_run = run is not None and not _PAGES.fullmatch(f"{word} {item}")
        places += [f"{word} {n}" for n in range(int(run[1]), int(run[2]) + 1)] if run and is_run else [f"{word} {item}"]
    return places if all(_PAGES.fullmatch(each) or _CHAPTER.fullmatch(each) for each in places) else []


def _is_place(mention: str) -> bool:
    return bool(_places(mention))


def _is_grounded(mention: str, question: str) -> bool:
    """A name must stand in the question. So must a number, unless the question writes its numbers in words."""
    if _is_place(mention):
        written = set(re.findall(r"\d+", question))
        return set(re.findall(r"\d+", mention)) <= written | set(terms(question)) or not written
    name = mention.removeprefix("on ")
    is_said = wording(name) in wording(question) or set(terms(name) or [name]) <= set(terms(question))
    return name != "none" and not _OF_LENGTH.search(name) and bool(wording(name)) and is_said


def _line(text: str) -> str:
    return " ".join(text.split())


def _end(question: str) -> str:
    return _line(question)[-_MOST_CHARACTERS:]
