"""The entailment model comes with the language model's download. Preread works without it, and says so."""

import time

from preread.errors import PrereadError
from preread.events import Notice, Work
from preread.library.settings import VERIFIER_TRIED, Settings
from preread.models import hub
from preread.models.entailment import Entailment, verifier_name

_PAUSE_S = 24 * 3600


def is_missing() -> bool:
    return (name := verifier_name()) is not None and not hub.is_downloaded(name)


def find_verifier() -> Entailment | None:
    folder = hub.find_model(name) if (name := verifier_name()) and not is_missing() else None
    return None if folder is None else Entailment(folder)


def fetch_verifier() -> Work[None]:
    if (name := verifier_name()) and is_missing():
        yield from hub.fetch_weights(hub.fetch_description(name))


def fetch_beside(model: str, settings: Settings) -> Work[None]:
    """Try once a day. Whoever brings a model in a folder has asked for no download, and gets none."""
    if hub.is_folder(model) or not is_missing() or abs(time.time() - settings.get(VERIFIER_TRIED, 0)) < _PAUSE_S:
        return
    try:
        yield from fetch_verifier()
    except PrereadError as error:
        settings.set(VERIFIER_TRIED, time.time())
        yield Notice(f"{error} It checks answers, and `preread models download {verifier_name()}` tries again.")
