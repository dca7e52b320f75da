"""Two small models come with the language model's download. Preread works without either, and says so."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from preread.errors import PrereadError
from preread.events import Notice, Work
from preread.library.settings import VERIFIER_TRIED, Settings
from preread.models import hub
from preread.models.embedding import EMBEDDER_DOWNLOAD_BYTES, Encoder, embedder_name
from preread.models.entailment import VERIFIER_DOWNLOAD_BYTES, Entailment, verifier_name
from preread.models.folder import ModelFolder

_PAUSE_S = 24 * 3600


@dataclass(frozen=True)
class Companion:
    name: Callable[[], str | None]  # its id or folder; None where the user wants none
    purpose: str
    download_bytes: int
    tried: str  # the setting that holds the time of the last download that failed

    def is_missing(self) -> bool:
        return (name := self.name()) is not None and not hub.is_downloaded(name)

    def folder(self) -> ModelFolder | None:
        return hub.find_model(name) if (name := self.name()) and not self.is_missing() else None

    def fetch(self) -> Work[None]:
        if (name := self.name()) and self.is_missing():
            yield from hub.fetch_weights(hub.fetch_description(name))


VERIFIER = Companion(verifier_name, "checks answers", VERIFIER_DOWNLOAD_BYTES, VERIFIER_TRIED)
EMBEDDER = Companion(embedder_name, "finds passages by their meaning", EMBEDDER_DOWNLOAD_BYTES, "embedder tried")
COMPANIONS = VERIFIER, EMBEDDER


def missing() -> list[Companion]:
    return [companion for companion in COMPANIONS if companion.is_missing()]


def find_verifier() -> Entailment | None:
    return None if (folder := VERIFIER.folder()) is None else Entailment(folder)


def find_embedder() -> Encoder | None:
    return None if (folder := EMBEDDER.folder()) is None else Encoder(folder)


def fetch_missing() -> Work[None]:
    for companion in missing():
        yield from companion.fetch()


def fetch_beside(model: str, settings: Settings) -> Work[None]:
    """Try once a day. Whoever brings a model in a folder has asked for no download, and gets none."""
    for companion in () if hub.is_folder(model) else missing():
        try:
            if abs(time.time() - settings.get(companion.tried, 0)) >= _PAUSE_S:
                yield from companion.fetch()
        except PrereadError as error:
            settings.set(companion.tried, time.time())
            again = f"`preread models download {companion.name()}` tries again"
            yield Notice(f"{error} It {companion.purpose}, and {again}.")
