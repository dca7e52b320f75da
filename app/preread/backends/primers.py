"""The primers, and the few words that Preread says in the model's place, come from resources/primers.toml."""

import tomllib
from functools import cache
from typing import Any

from preread.shipped import resource
from preread.text.languages import ENGLISH


def primer(step: str) -> str:
    return str(_shipped()["primers"][step])


def phrase(name: str, language: str) -> str:
    phrases = _shipped()["phrases"]
    return str(phrases.get(language, phrases[ENGLISH])[name])


@cache
def _shipped() -> dict[str, Any]:
    return tomllib.loads(resource("primers.toml").read_text("utf-8"))
