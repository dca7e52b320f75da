"""The library remembers the user's choice of a model, and of how to hold it."""

from dataclasses import asdict, replace
from typing import Any

from preread.library.settings import Settings
from preread.models import hub
from preread.models.catalogue import entry_for
from preread.models.placement import Options

VERDICTS = "fast path verdicts"  # the name of a setting


def saved_options(settings: Settings, **overrides: Any) -> Options:
    """Give what the user last chose, with each override that is not None."""
    given = {name: value for name, value in overrides.items() if value is not None}
    saved = Options(**settings.get("options", {}))
    if "model" in given and hub.canonical_name(given["model"]) != saved.model:
        saved = replace(saved, context=None, reserve=None)  # one model's context means nothing to another
    return replace(saved, **given)


def save_options(settings: Settings, options: Options) -> None:
    settings.set("options", asdict(options))


def remember_model(settings: Settings, model: str) -> None:
    """Have the list of models show one from outside the catalogue."""
    if entry_for(model) is None and model not in (others := other_models(settings)):
        settings.set("other models", [*others, model])


def other_models(settings: Settings) -> list[str]:
    return list(settings.get("other models", []))
