"""A collection is planned as volumes that each fit the model and the memory. docs/methods.md gives the rules."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from preread.library.documents import Document
from preread.library.evidence import PageRun
from preread.library.library import Library
from preread.library.places import Cut, Place
from preread.library.segments import Scope
from preread.volumes.cutting import cut_document
from preread.volumes.sizing import Sizing


@dataclass(frozen=True)
class Excerpt:
    document: Document
    cut: Cut
    signature: str  # of the volume's text up to its end


@dataclass(frozen=True)
class Volume:
    collection: int
    excerpts: tuple[Excerpt, ...]
    tokens: int
    scope: Scope
    memory_limit: int  # the limit that lack of memory set to it; else 0

    @property
    def signature(self) -> str:
        return self.excerpts[-1].signature

    @property
    def documents(self) -> list[Document]:
        return [excerpt.document for excerpt in self.excerpts]

    @property
    def page_runs(self) -> list[PageRun]:
        return [_page_run(excerpt.document, excerpt.cut) for excerpt in self.excerpts]


@dataclass(frozen=True)
class Plan:
    collection: int
    documents: tuple[Document, ...]
    volumes: tuple[Volume, ...]

    @cached_property
    def sizes(self) -> list[int]:
        return [volume.tokens for volume in self.volumes]

    def pages_in(self, volumes: Iterable[Volume]) -> tuple[int, tuple[PageRun, ...]]:
        """Give how many pages these volumes hold whole, and the runs of pages that they hold any of."""
        chosen = {volume.signature for volume in volumes}
        cuts = defaultdict(list)
        for volume in self.volumes:
            for excerpt in volume.excerpts:
                cuts[excerpt.document].append((excerpt.cut, volume.signature in chosen))
        count, runs = 0, []
        for document, listed in cuts.items():
            for cut in _joined(listed):
                partial = {cut.first} if cut.start else set()
                count += cut.pages_with_text - len(partial | ({cut.last} if cut.end is not None else set()))
                runs.append(_page_run(document, cut))
        return count, tuple(runs)


def _page_run(document: Document, cut: Cut) -> PageRun:
    return PageRun(document.name, cut.first, cut.last, document.unit.value, document.digest)


def _joined(cuts: Sequence[tuple[Cut, bool]]) -> list[Cut]:
    """Give the chosen ones of a document's cuts, with neighbours joined."""
    joined: list[Cut] = []
    follows = False
    for cut, is_chosen in cuts:
        if is_chosen and follows:
            before = joined.pop()
            pages = before.pages_with_text + cut.pages_with_text - (before.last == cut.first)
            joined.append(Cut(before.first, before.start, cut.last, cut.end, pages, before.tokens + cut.tokens))
        elif is_chosen:
            joined.append(cut)
        follows = is_chosen
    return joined


class Planner:
    """Only a document that is new to the model and the limit is tokenised."""

    def __init__(self, library: Library, sizing: Sizing, collection_id: int, fingerprint: str = "") -> None:
        self._collection, self._sizing = collection_id, sizing
        self._limit = _limit(sizing, library.segments.memory_limits(collection_id, fingerprint))
        self.documents = library.documents.of(collection_id)
        scheme = f"{sizing.identity}:{self._limit}"
        saved, new = library.places.of(collection_id, scheme), {}
        self._places: dict[int, Place] = {}
        filling = _Filling(self._limit - sizing.system_tokens)
        for document in self.documents:
            if (place := saved.get(document.id)) is None:
                pages, outline = library.documents.pages(document), library.documents.outline(document)
                cuts = cut_document(sizing, document.imported_as, pages, outline, self._limit)
                new[document.id] = place = filling.place(cuts)
            self._places[document.id] = filling.take(place)
        if new:
            library.places.save(scheme, new)

    def whole(self) -> Plan:
        """Plan the collection. One that has come to fit one volume is one again."""
        places = [self._places[document.id] for document in self.documents]
        if self._sizing.system_tokens + sum(cut.tokens for place in places for cut in place.cuts) <= self._limit:
            return self.of(self.documents, Scope.COLLECTION)
        return self._plan(self.documents, places, Scope.COLLECTION)

    def of(self, documents: Sequence[Document], scope: Scope) -> Plan:
        """Plan some documents as volumes of their own."""
        filling = _Filling(self._limit - self._sizing.system_tokens)
        places = [filling.take(filling.place(self._places[document.id].cuts)) for document in documents]
        return self._plan(documents, places, scope)

    def _plan(self, documents: Sequence[Document], places: Sequence[Place], scope: Scope) -> Plan:
        groups: dict[int, list[Excerpt]] = defaultdict(list)
        for document, place in zip(documents, places, strict=True):
            for number, cut in enumerate(place.cuts, start=place.volume):
                before = groups[number][-1].signature if groups[number] else self._sizing.identity
                text = repr((before, document.digest, document.imported_as, cut.first, cut.start, cut.last, cut.end))
                text += repr((document.revision, cut.lead)) if document.revision or cut.lead else ""
                groups[number].append(Excerpt(document, cut, hashlib.sha256(text.encode()).hexdigest()[:24]))
        is_bound = len(groups) > 1 or scope is not Scope.COLLECTION  # a part must not widen the whole's volumes
        bound = self._limit if is_bound and self._limit < self._sizing.context_limit else 0
        volumes = tuple(
            Volume(
                collection=self._collection,
                excerpts=tuple(excerpts),
                tokens=self._sizing.system_tokens + sum(e.cut.tokens for e in excerpts),
                scope=scope,
                memory_limit=bound,
            )
            for excerpts in groups.values()
        )
        return Plan(self._collection, tuple(documents), volumes)


class _Filling:
    """This follows the last volume so far as it fills."""

    def __init__(self, room: int) -> None:
        self._room, self._volume, self._tokens = room, 0, room

    def place(self, cuts: tuple[Cut, ...]) -> Place:
        fits = len(cuts) == 1 and self._tokens + cuts[0].tokens <= self._room
        return Place(self._volume + (not fits), cuts)

    def take(self, place: Place) -> Place:
        last = place.volume + len(place.cuts) - 1
        self._volume, self._tokens = last, place.cuts[-1].tokens + (self._tokens if last == self._volume else 0)
        return place


def _limit(sizing: Sizing, used: Collection[int]) -> int:
    """Keep a limit under which volumes were prefilled while it fits: free memory differs from start to start."""
    allowed = sizing.volume_limit
    fitting = [limit for limit in (each or sizing.context_limit for each in used) if limit <= allowed]
    return allowed if sizing.ignores_memory else max(fitting, default=allowed)
