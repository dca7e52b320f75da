"""The facade gives each use case as a generator of events: iterating shows progress, and stopping cancels."""

from collections.abc import Container, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from preread.answering.asking import ask, ask_aside
from preread.answering.batches import ask_all
from preread.answering.checking import check
from preread.answering.each import ask_each
from preread.answering.overview import make_overview
from preread.answering.question import Question
from preread.api.model_facade import ModelFacade, read_ahead
from preread.api.results import AddResult, DocumentInfo, FailedFile, SearchResult, citation_of, info_of
from preread.backends.local import companions
from preread.backends.local.backend import LocalBackend
from preread.backends.local.forecast import Forecast, forecast, unsaved_spans
from preread.backends.local.profile import Profile
from preread.documents.parser import Parser
from preread.errors import PrereadError
from preread.events import LONG_JOB_S, Added, Answered, CellAnswered, LongJob, Notice, Refused, Work
from preread.export.page_scales import with_page_scale
from preread.export.table import export_table
from preread.importing.adding import add_files
from preread.importing.following import collection_of_file
from preread.importing.watching import new_or_changed, outdated, unread_files, unread_warnings
from preread.library.chats import Turn
from preread.library.evidence import Checked
from preread.library.finding import find_document
from preread.library.segments import Scope
from preread.own_files import check_target
from preread.retrieval.retriever import NO_EMBEDDER, Retriever
from preread.retrieval.searching import Found, search
from preread.text.columns import columns_of
from preread.unicode import well_formed
from preread.volumes.planning import Plan, Planner, Volume


class Facade(ModelFacade):
    # Documents

    def add(
        self,
        name: str,
        paths: Sequence[Path],
        password: str | None,
        watch: bool,
        lazy: bool,
        encoding: str | None = None,
    ) -> Work[AddResult]:
        """Import files into the collection of this name, and unless `lazy` prefill and save its volumes."""
        yield from self.require_model()
        self._require_consent(name)
        library, failed, prefilled = self.library, [], 0
        documents: dict[int, DocumentInfo] = {}
        existing = library.collections.find(name)
        collection = existing or library.collections.ensure(name)
        for folder in (path for path in paths if watch and path.is_dir()):
            library.watches.add(collection.id, folder)
        with closing(self.import_files(collection.id, paths, password, encoding)) as events:
            for event in events:
                if isinstance(event, Added):
                    documents.setdefault(event.document.id, info_of(event.document))
                elif isinstance(event, Refused):
                    failed.append(FailedFile(event.name, event.reason))
                yield event
        if documents:
            library.collections.detach(collection)
            library.collections.set_paused(collection.id, lazy)
            plan = (session := self._session(collection.id)).plan(collection.id)
            yield from self._announce([plan], "Left to read as questions need it" if lazy else "To read")
            if not lazy:
                yield from self._ask_if_long(plan.volumes)
            yield from map(Notice, (yield from session.retriever.embed(plan.documents, however_long=not lazy)))
            prefilled = 0 if lazy else (yield from read_ahead(self.backend, plan))
            if self.backend.is_loaded and self.backend.takes_steps:
                session.prime(plan.volumes)
        else:
            plan = self.plan(collection.id)
        if existing is None:
            library.collections.discard_if_empty(collection)
        return AddResult(
            collection=collection.name,
            documents=list(documents.values()),
            failed=failed,
            tokens=sum(plan.sizes),
            volumes=len(plan.volumes),
            prefilled_tokens=prefilled,
            cache_bytes=library.segments.disk_bytes(collection.id, self.backend.fingerprint),
        )

    def import_files(
        self, collection_id: int, paths: Sequence[Path], password: str | None, encoding: str | None = None
    ) -> Work[None]:
        with Parser(self._is_cancelled) as parser:
            yield from add_files(self.library, parser, collection_id, paths, password, encoding=encoding)

    def changed_files(self, collection_id: int) -> list[Path]:
        """Give what is new or changed in the collection's watched folders."""
        return new_or_changed(self.library, collection_id)

    def make_ready(self, collection_id: int) -> Work[None]:
        """Prefill the collection unless it is paused, and bring a volume into memory for the next question."""
        if self.library.documents.of(collection_id):
            session, is_paused = self._session(collection_id), self.library.collections.get(collection_id).paused
            plan = session.plan(collection_id)
            is_prefilled_by_opening = len(plan.volumes) == 1 and not is_paused and self.server is None
            if len(plan.volumes) > 1:
                yield from session.retriever.embed(plan.documents, however_long=not is_paused)
            if not (is_paused or is_prefilled_by_opening):
                yield from read_ahead(self.backend, plan)
            yield from session.warm(plan.volumes if is_prefilled_by_opening else self.backend.ready_volumes(plan))
            yield from session.retriever.embed(plan.documents, however_long=not is_paused)

    def plan(self, collection_id: int) -> Plan:
        """Plan the collection for the back end in use, and refuse nothing for its size."""
        return self._session(collection_id).planner(collection_id).whole()

    def plan_for(self, profile: Profile, collection_id: int, fingerprint: str = "") -> Plan:
        """Plan the collection for a model that need not be this facade's, and refuse nothing."""
        return Planner(self.library, profile.sizing, collection_id, fingerprint).whole()

    def forecast_each(self, profile: Profile, collection_id: int, fingerprint: str, only: Container[int]) -> Forecast:
        """Say what prefilling each of these documents alone would still cost."""
        planner = Planner(self.library, profile.sizing, collection_id, fingerprint)
        volumes = [v for each in planner.documents if each.id in only for v in planner.of([each], Scope.ALONE).volumes]
        return self._forecast(profile, collection_id, fingerprint, volumes)

    def _forecast(self, profile: Profile, collection_id: int, fingerprint: str, volumes: Sequence[Volume]) -> Forecast:
        saved = self.library.segments.saved_excerpts(collection_id, fingerprint)
        documents = max((len(volume.excerpts) for volume in volumes), default=1)
        return forecast(profile, self.library.settings, unsaved_spans(volumes, saved), documents)

    def _announce(self, plans: Sequence[Plan], lead: str) -> Iterator[Notice]:
        """Say the plan before the work, where there are several volumes."""
        volumes, backend = [volume for plan in plans for volume in plan.volumes], self.backend
        if not isinstance(backend, LocalBackend):  # a server's reading costs no disk, and its progress is told
            return
        cost = self._forecast(backend.profile, plans[0].collection, backend.fingerprint, volumes)
        if cost.volumes and len(volumes) > 1:
            yield Notice(f"{lead}: {cost}.")

    def _ask_if_long(self, volumes: Sequence[Volume]) -> Iterator[LongJob]:
        saved = self.library.read_excerpts(volumes[0].collection, self.backend.fingerprint)
        excerpts = [excerpt for volume in volumes for excerpt in volume.excerpts if excerpt.signature not in saved]
        pages = {(each.document, page) for each in excerpts for page in range(each.cut.first, each.cut.last + 1)}
        if (seconds := self.backend.seconds(volumes, False, 0, 0)) >= LONG_JOB_S:
            yield LongJob(len(pages), seconds)

    # Search

    def search(self, collection_id: int, query: str, limit: int, only: Container[int] | None = None) -> Found:
        """It needs no language model, and uses the embeddings that there are."""
        documents = [each for each in self.library.documents.of(collection_id) if only is None or each.id in only]
        retriever = Retriever(self.library, companions.find_embedder())
        hits = search(self.library, retriever, documents, well_formed(query), limit)
        return Found(hits, tuple([NO_EMBEDDER] if companions.EMBEDDER.is_missing() else retriever.lacks(documents)))

    def search_named(
        self, name: str, query: str, limit: int, only: Sequence[str], password: str | None, wait: bool
    ) -> Work[SearchResult]:
        """Bring the collection up to date first. Its pages are embedded if they are few, or with `wait`."""
        if not query.strip():
            raise PrereadError("The search is empty.")
        where = yield from self.address(name, only, password, with_model=False)
        documents = self.library.documents.of(where.collection)
        if not documents:
            raise PrereadError(f'The collection "{name}" has no documents. Add one first.')
        yield from Retriever(self.library, companions.find_embedder()).embed(documents, however_long=wait)
        found = self.search(where.collection, query, limit, where.only)
        warnings = [*outdated(self.library, documents), *unread_warnings(unread_files(self.library, where.collection))]
        yield from map(Notice, warnings := [*warnings, *found.warnings])
        return SearchResult(query, [citation_of(hit) for hit in found.hits], warnings)

    # Questions

    def address(self, name: str, only: Sequence[str], password: str | None, with_model: bool = True) -> Work[Question]:
        """Bring the collection of this name or path up to date, and give a question to it that has no text yet."""
        library, path = self.library, Path(name)
        named = library.collections.find(name)
        by_path = (named is None or named.source is not None) and path.is_file()
        collection = None if by_path else library.collections.named(name)
        if with_model:
            yield from self.require_model()
        if collection is None:
            with Parser(self._is_cancelled) as parser:
                collection = yield from collection_of_file(library, parser, path, password)
        for _ in range(2):  # a replaced content may live on in another file, which the second look finds
            if changed := self.changed_files(collection.id):
                yield from self.import_files(collection.id, changed, password)
        documents = library.documents.of(collection.id)
        chosen = frozenset(find_document(collection, documents, each).id for each in only)
        return Question(collection.id, "", only=chosen or None)

    def ask(self, question: Question) -> Work[Answered]:
        return ask(self._session(question.collection), question)

    def ask_aside(self, question: Question) -> Work[Turn]:
        return ask_aside(self._session(question.collection), question)

    def ask_all(self, template: Question, texts: Sequence[str]) -> Work[None]:
        return ask_all(self._session(template.collection), template, texts)

    def overview(self, collection_id: int) -> Work[None]:
        return make_overview(self._session(collection_id), collection_id)

    def check(self, collection_id: int, text: str, only: Container[int] | None) -> Work[Checked]:
        return check(self._session(collection_id), collection_id, text, only)

    def fill_table(self, template: Question, texts: Sequence[str], done: set[tuple[int, str]]) -> Work[None]:
        """Ask each document alone, but for the cells in `done`, which grows."""
        session = self._session(template.collection)
        return ask_each(session, session.plan_each(template.collection, template.only), template, texts, done)

    def ask_each(self, template: Question, texts: Sequence[str], output: Path | None) -> Work[None]:
        """Say what it will cost, ask each document alone, and write the table to `output`."""
        plans = (session := self._session(template.collection)).plan_each(template.collection, template.only)
        if output is not None:
            if not output.parent.is_dir():
                raise PrereadError(f"The table cannot be written to {output}: its folder does not exist.")
            check_target(output)
        lines, cells = [well_formed(text) for text in texts], {}
        questions = [column.question for column in columns_of(lines)]
        yield from self._announce(plans, "Each document is read alone. That takes up to")
        yield from self._ask_if_long([volume for plan in plans for volume in plan.volumes])
        with closing(ask_each(session, plans, template, questions, set())) as events:
            for event in events:
                if isinstance(event, CellAnswered):
                    event = replace(event, cell=with_page_scale(self.library.documents, event.cell))
                    cells[event.cell.document.id, event.cell.turn.question] = event.cell
                yield event
        if output is not None:
            export_table(output, [plan.documents[0] for plan in plans], lines, cells)
