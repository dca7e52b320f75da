"""The named configs come from resources/shapes.toml."""

import tomllib
from typing import Any

from preread.shipped import resource


def shape_names(size: str) -> list[str]:
    """Give the names of one size, which is "tiny" or "full"."""
    return list(_shapes()[size])


def named_config(size: str, name: str) -> Any:
    from transformers import AutoConfig

    return AutoConfig.for_model(**_shapes()[size][name])


def _shapes() -> dict[str, Any]:
    return tomllib.loads(resource("shapes.toml").read_text("utf-8"))
