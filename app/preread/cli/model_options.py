"""From a command's model options to a model."""

import argparse
from dataclasses import fields, replace
from typing import Any

from preread.answering.profile import Profile, open_model, save_options, saved_options
from preread.cli.console import Console
from preread.library.library import Library
from preread.models.placement import Options


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {field.name: getattr(arguments, field.name) for field in fields(Options)}


def open_profile(arguments: argparse.Namespace, console: Console, library: Library, with_weights: bool) -> Profile:
    """The first model that a data directory is used with becomes its default."""
    profile = console.follow(open_model(saved_options(library.settings, **given_options(arguments)), with_weights))
    saved = saved_options(library.settings)
    if with_weights and saved.model is None and profile.folder.has_weights():
        save_options(library.settings, replace(saved, model=profile.folder.name))
    return profile
