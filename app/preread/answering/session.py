"""A session is what questions are asked of: a library, a back end, and the indexes of the volumes consulted so far."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from preread.backends.primers import primer
from preread.backends.protocol import Backend
from preread.citations.judge import Entailment, Judge
from preread.errors import PrereadError
from preread.events import Work
from preread.library.documents import Document
from preread.library.library import Library
from preread.library.segments import Scope
from preread.retrieval.index import Indexes
from preread.retrieval.meaning import Embedder
from preread.retrieval.retriever import NO_EMBEDDER, Retriever
from preread.volumes.planning import Plan, Planner, Volume

NO_VERIFIER = "The model that checks answers has not been downloaded."
WORDS_ALONE = " A citation shows only where a sentence's words stand, and not that it is true."


@dataclass(frozen=True)
class Session:
    library: Library
    backend: Backend
    indexes: Indexes = field(default_factory=Indexes)
    entailment: Entailment | None = None
    misses_entailment: bool = False  # it is wanted, and not on this computer
    embedder: Embedder | None = None
    misses_embedder: bool = False
    is_plain: bool = False  # the model is only asked the question, whatever else it could do

    @property
    def judge(self) -> Judge:
        return Judge(self.entailment, self.backend if self.takes_steps else None)

    @cached_property
    def retriever(self) -> Retriever:
        return Retriever(self.library, self.embedder)

    def embed(self, documents: Sequence[Document]) -> Work[list[str]]:
        """Embed what is left if that is little, and say what the search by meaning has to do without."""
        return [NO_EMBEDDER] if self.misses_embedder else (yield from self.retriever.embed(documents))

    @property
    def takes_steps(self) -> bool:
        return self.backend.takes_steps and not self.is_plain

    def lacks(self) -> list[str]:
        """Say what the checks have to do without."""
        if not self.misses_entailment:
            return []
        return [NO_VERIFIER + (" The language model checks alone." if self.takes_steps else WORDS_ALONE)]

    def documents(self, collection_id: int, only: Container[int] | None) -> list[Document]:
        return self._chosen(collection_id, self.planner(collection_id), only)

    def planner(self, collection_id: int) -> Planner:
        return Planner(self.library, self.backend.sizing, collection_id, self.backend.fingerprint)

    def plan(self, collection_id: int, only: Container[int] | None = None) -> Plan:
        """Plan the collection, or some of its documents. What cannot be opened is refused before any work."""
        planner = self.planner(collection_id)
        chosen = self._chosen(collection_id, planner, only)
        scope = Scope.ALONE if len(chosen) == 1 else Scope.SUBSET
        return self._checked(planner.whole() if len(chosen) == len(planner.documents) else planner.of(chosen, scope))

    def plan_each(self, collection_id: int, only: Container[int] | None = None) -> list[Plan]:
        """Plan each of the documents alone."""
        planner = self.planner(collection_id)
        plans = [planner.of([document], Scope.ALONE) for document in self._chosen(collection_id, planner, only)]
        self._checked(max(plans, key=lambda plan: max(plan.sizes)))
        return plans

    def warm(self, volumes: Sequence[Volume]) -> Work[None]:
        """Load the model, and open and index the largest volume, which is what the memory estimate is about."""
        yield from self.backend.load()
        if volumes:
            with (yield from self.backend.open(max(volumes, key=lambda volume: volume.tokens))) as opened:
                self.indexes.of(opened.text)
        self.prime(volumes)

    def prime(self, volumes: Sequence[Volume]) -> None:
        """Prefill the primers with which a question about these volumes begins."""
        if len(volumes) > 1:
            self.backend.prime(primer("reach"))
        if volumes and self.takes_steps:
            self.backend.prime(primer("kind"))

    def _chosen(self, collection_id: int, planner: Planner, only: Container[int] | None) -> list[Document]:
        name = self.library.collections.get(collection_id).name
        if not planner.documents:
            raise PrereadError(f'The collection "{name}" has no documents. Add one first.')
        if not (chosen := [document for document in planner.documents if only is None or document.id in only]):
            raise PrereadError(f'No document of "{name}" is ticked.')
        return chosen

    def _checked(self, plan: Plan) -> Plan:
        if obstacle := self.backend.obstacle(max(plan.sizes)):
            raise PrereadError(f'"{self.library.collections.get(plan.collection).name}" cannot be read: {obstacle}.')
        return plan
