"""Routing decides which volumes a question consults, and in which order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from preread.documents.text import Page
from preread.library.documents import Document
from preread.library.library import Library
from preread.retrieval import focus
from preread.retrieval.index import PassageIndex
from preread.retrieval.lexical import Scores
from preread.retrieval.retriever import PageScores, Retriever
from preread.retrieval.scope import Extent
from preread.text.terms import subject_terms
from preread.volumes.planning import Plan, Volume

MOST_VOLUMES = 3  # that a question about one fact consults by its own words and meaning
LEAST_OF_BEST, MOST_BEHIND = 0.65, 0.25  # a volume that scores less, beside the best one, is not consulted
MOST_EARLIER_WEIGHT = 0.6  # of the words of the last turns, in a follow-up of one word
SETTLED = 1.2  # where the best page holds this share of the question's words, no other is looked for behind it
LEAST_LINK, LEAST_LACKING = 0.4, 0.9
MOST_LEADS = 2  # further pages
_LINKING_PASSAGES = 3
_NEAR = 12  # pages whose headings are looked at, by each score
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Stop:
    """A stop is a volume, with what it holds of the question's scope."""

    volume: Volume
    parts: tuple[Extent, ...]
    is_likely: bool = False
    leads: tuple[tuple[Document, int], ...] = ()  # its pages that are sure to be quoted

    @property
    def is_whole(self) -> bool:
        return tuple(replace(part, title="") for part in self.parts) == _whole(self.volume)


def stops_in(plan: Plan, scope: Sequence[Extent]) -> list[Stop]:
    """Give the volumes that hold any of the scope, in their order. No scope is the whole plan."""
    if not scope:
        return [Stop(volume, _whole(volume)) for volume in plan.volumes]
    stops = [
        Stop(volume, tuple(filter(None, (extent.within(excerpt) for excerpt in volume.excerpts for extent in scope))))
        for volume in plan.volumes
    ]
    return [stop for stop in stops if stop.parts]


def _whole(volume: Volume) -> tuple[Extent, ...]:
    return tuple(filter(None, (Extent.whole(excerpt.document).within(excerpt) for excerpt in volume.excerpts)))


class Router:
    def __init__(self, library: Library, retriever: Retriever, documents: Sequence[Document]) -> None:
        self._library, self._retriever, self._documents = library, retriever, documents

    def rank(self, stops: Sequence[Stop], question: str, alone: str, earlier: Sequence[tuple[str, str]]) -> list[Stop]:
        """Give all the stops, the likely ones first. The fewer words a follow-up has, the more the last turns count."""
        if len(stops) == 1:
            return [replace(stops[0], is_likely=True)]
        asked, said = subject_terms(question), " ".join(text for turn in earlier[-focus.TOPIC_TURNS :] for text in turn)
        weights = dict.fromkeys(subject_terms(said), MOST_EARLIER_WEIGHT / max(1, len(asked)))
        pages = self._retriever.pages(self._documents, alone, weights | dict.fromkeys(asked | subject_terms(alone), 1))
        both = pages.both
        rated = sorted(((_best(pages, both, stop), stop) for stop in stops), key=lambda each: -each[0])
        best = rated[0][0]
        least = max(LEAST_OF_BEST * best, best - MOST_BEHIND)
        leads = self._leads(pages, stops, alone) if best > 0 else []
        ranked = []
        for at, (score, stop) in enumerate(rated):
            own = tuple(lead for lead in leads if any(_holds(pages, part, lead) for part in stop.parts))
            is_likely = at == 0 or bool(own) or (at < MOST_VOLUMES and score >= least)
            ranked.append(replace(stop, is_likely=is_likely, leads=tuple(map(pages.page_at, own))))
        return sorted(ranked, key=lambda stop: not stop.is_likely)

    def _leads(self, pages: PageScores, stops: Sequence[Stop], question: str) -> list[int]:
        """Give the best page, and those that go on about a name which it gives, where it leaves the question open."""
        is_open = np.zeros(len(pages.words), bool)
        for part in (part for stop in stops for part in stop.parts):
            is_open[pages.at(part.document, part.start[0], part.end[0])] = True
        both = np.where(is_open, pages.both, -1)
        best = int(both.argmax())
        if pages.words[best] >= SETTLED:
            return [best, *self._headed(pages, [both], best, question)[:MOST_LEADS]]
        index = PassageIndex((("", (self._page(pages, best),)),))
        asked = subject_terms(question)
        order = np.argsort(-index.word_scores(sorted(asked)), kind="stable")
        said = index.statement(map(int, order[:_LINKING_PASSAGES]))
        names = subject_terms(" ".join(word for word in _WORD.findall(said)[1:] if not word[0].islower())) - asked
        by_names = self._retriever.words(self._documents, dict.fromkeys(names, 1.0))
        lacking = dict.fromkeys((term for term in asked if not index.holds_word(term)), 1.0)
        by_lacking = self._retriever.words(self._documents, lacking)
        links = np.sqrt(by_names * (by_lacking + pages.meaning.clip(0)))
        links = np.maximum(links, pages.words * (by_lacking >= LEAST_LACKING))  # the other half of the question
        for scores in (links, by_names):
            scores[best], scores[~is_open] = 0, 0
        linked = [int(links.argmax())] if links.max() >= LEAST_LINK else []
        return [
            best,
            *(self._headed(pages, [both, links, by_names], best, f"{question} {said}") or linked)[:MOST_LEADS],
        ]

    def _headed(self, pages: PageScores, rankings: Sequence[Scores], best: int, text: str) -> list[int]:
        """Give those among the better pages whose first line is a name or a title that stands in the text."""
        near = dict.fromkeys(int(at) for each in rankings for at in np.argsort(-each)[:_NEAR] if each[at] > 0)
        return [at for at in near if at != best and _is_headed_by(self._page(pages, at), text)]

    def _page(self, pages: PageScores, at: int) -> Page:
        document, number = pages.page_at(at)
        return self._library.documents.pages(document, number, number)[0]


def _is_headed_by(page: Page, text: str) -> bool:
    """A heading of one word must be written as a name there, since any page may be headed "Notes"."""
    line, has_more, _ = page.text.partition("\n")
    heading, said = _WORD.findall(re.sub(r"\(.*\)", "", line)), f" {' '.join(_WORD.findall(text))} "
    if not has_more or not heading or (heading[0].isdecimal() and len(heading) == 1):
        return False
    return f" {heading[0]} " in said if len(heading) == 1 else f" {' '.join(heading)} ".casefold() in said.casefold()


def _holds(pages: PageScores, part: Extent, at: int) -> bool:
    run = pages.at(part.document, part.start[0], part.end[0])
    return bool(run.start <= at < run.stop)


def _best(pages: PageScores, scores: Scores, stop: Stop) -> float:
    return max(float(scores[pages.at(part.document, part.start[0], part.end[0])].max()) for part in stop.parts)
