"""This part of the facade holds the back end, and lets no collection go to a server without the user's word."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from preread.answering.session import Session
from preread.api.choosing import chosen_server, local_overrides
from preread.api.library_facade import LibraryFacade
from preread.backends.local import companions
from preread.backends.local.ahead import prefill_ahead
from preread.backends.local.backend import LocalBackend
from preread.backends.local.options import save_options, saved_options
from preread.backends.local.profile import Profile, describe_model, open_model
from preread.backends.server.options import ServerOptions
from preread.child import run_out
from preread.errors import IsCancelled, PrereadError, never
from preread.events import Notice, Work
from preread.library.library import Library
from preread.models import embedding, entailment, helper_tokens, hub
from preread.models.hardware import detect_hardware
from preread.models.tokenizer_process import TOKENIZER_PROCESS
from preread.volumes.planning import Plan

if TYPE_CHECKING:
    from preread.backends.server.backend import ServerBackend

AnyBackend: TypeAlias = "LocalBackend | ServerBackend"


def session_of(library: Library, backend: AnyBackend) -> Session:
    return Session(
        library,
        backend,
        entailment=companions.find_verifier(),
        misses_entailment=companions.VERIFIER.is_missing(),
        embedder=companions.find_embedder(),
        misses_embedder=companions.EMBEDDER.is_missing(),
    )


def read_ahead(backend: AnyBackend, plan: Plan) -> Work[int]:
    """Prefill and save the volumes, or warm the server's cache. Give the count of prefilled tokens."""
    return prefill_ahead(backend, plan) if isinstance(backend, LocalBackend) else backend.warm(plan)


class ModelFacade(LibraryFacade):
    def __init__(
        self,
        data_dir: Path,
        is_cancelled: IsCancelled = never,
        is_first: bool = True,
        overrides: Mapping[str, Any] | None = None,  # of the saved model options. A server named here has consent
    ) -> None:
        super().__init__(data_dir, is_cancelled, is_first)
        self._overrides = overrides or {}
        self._model: tuple[AnyBackend, Session] | None = None
        self._chosen_server: ServerOptions | None = None  # as `require_model` found it

    def close(self) -> None:
        if self.server is not None:
            self.backend.unload()
        super().close()

    @property
    def backend(self) -> AnyBackend:
        return self._chosen()[0]

    @property
    def server(self) -> ServerOptions | None:
        return None if self._model is None or isinstance(backend := self._model[0], LocalBackend) else backend.options

    def _session(self, collection_id: int) -> Session:
        """All text reaches a back end through this, even to be counted."""
        if (server := self.server) is not None:
            self._require_consent(self.library.collections.get(collection_id).name)
            self.library.sent.allow(collection_id, server.url)
        backend, session = self._chosen()
        if not isinstance(backend, LocalBackend) and backend.has_failed:
            backend.unload()  # it may be back with another context
        missed = session.misses_entailment + session.misses_embedder
        if missed and len(companions.missing()) < missed:  # one has been downloaded meanwhile
            self._model = backend, session_of(self.library, backend)
        return self._chosen()[1]

    def _require_consent(self, name: str) -> None:
        if (server := self.server) is not None and not self._overrides.get("server"):
            collection = self.library.collections.find(name)
            if collection is None or server.url not in self.library.sent.servers(collection.id):
                raise PrereadError(
                    f'You have not agreed to send "{name}" to {server.url}, so nothing of it was sent. Agree in the '
                    "window, or name that address with --server. With --model it is read on this computer."
                )

    def _chosen(self) -> tuple[AnyBackend, Session]:
        if self._model is None:
            raise PrereadError("No model has been chosen yet.")
        return self._model

    def fetch_model(self, with_weights: bool) -> Work[Profile]:
        """Download what is missing. The first model that a data directory is used with becomes its default."""
        settings = self.library.settings
        options = saved_options(settings, **local_overrides(self._overrides))
        profile = yield from open_model(options, with_weights, self.library)
        if with_weights and (saved := saved_options(settings)).model is None and profile.folder.has_weights():
            save_options(settings, replace(saved, model=profile.folder.name))
        if with_weights:
            yield from companions.fetch_beside(profile.folder.name, settings)
        return profile

    def use(self, profile: Profile) -> LocalBackend:
        """Switch to this model. Whatever can be refused is, before the old one goes."""
        backend = LocalBackend(self.library, profile, self._is_cancelled)
        _ = backend.fingerprint
        self._take(backend)
        return backend

    def use_server(self, server: ServerOptions, key: str = "") -> "ServerBackend":
        self._take(backend := self._server_backend(server, key))
        return backend

    def try_server(self, server: ServerOptions, key: str) -> tuple[ServerOptions, str | None]:
        """Connect, and keep the key. Give the options with the model's name, and why the key was not kept, if so."""
        from preread.backends.server.keys import save_key

        run_out((backend := self._server_backend(server, key)).load())
        backend.unload()
        return backend.options, save_key(server.url, key) if key else None

    def _server_backend(self, server: ServerOptions, key: str) -> "ServerBackend":
        from preread.backends.server.backend import ServerBackend  # its client takes most of a second to import

        return ServerBackend(self.library, server, self._is_cancelled, key)

    def use_none(self) -> None:
        self.unload()
        self._model = None

    def _take(self, backend: AnyBackend) -> None:
        old = self._model[0] if self._model else None
        if not (isinstance(old, LocalBackend) and isinstance(backend, LocalBackend) and old.hand_over(backend)):
            self.unload()
        self._model = backend, session_of(self.library, backend)

    def unload(self) -> None:
        if self._model is not None:
            entailment.unload()
            embedding.unload()
            helper_tokens.unload()
            TOKENIZER_PROCESS.close()
            self.backend.unload()

    def require_model(self, may_download: bool = True) -> Work[None]:
        """A server is used only for as long as it is the user's choice, which the window may change at any time."""
        server = chosen_server(self.library.settings, self._overrides)
        if self._chosen_server not in (None, server):
            self.use_none()
        if self._model is not None:
            return
        self._chosen_server = server
        if server is not None:
            yield from map(Notice, filter(None, [server.exposure]))
            self.use_server(server)
        elif may_download:
            self.use((yield from self.fetch_model(with_weights=True)))
        else:
            options = saved_options(self.library.settings, **local_overrides(self._overrides))
            if options.model is None or not hub.is_downloaded(options.model):
                raise PrereadError("There is no language model on this computer yet. Choose one in Preread's window.")
            folder = hub.fetch_description(options.model)
            self.use(describe_model(options, folder, detect_hardware(options.device), self.library))
