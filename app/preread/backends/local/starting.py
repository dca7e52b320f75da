"""An engine starts in three steps: its paths are probed, its weights are loaded, and the two are proven together."""

import tomllib
from contextlib import closing
from importlib.metadata import version
from itertools import chain, cycle, islice

from preread.backends.local.options import VERDICTS, save_options, saved_options
from preread.backends.local.profile import Profile
from preread.engine import first_use
from preread.engine.engine import Engine
from preread.engine.loading import load_parts
from preread.engine.parts import Parts
from preread.engine.paths import UnfitDevice, choose_paths
from preread.engine.verdicts import case_of
from preread.engine.weights import Weights
from preread.errors import IsCancelled
from preread.events import Loading, Notice, Work
from preread.library.settings import Settings
from preread.models.integers import LAYOUT
from preread.models.prepared import PREPARED_FORMAT, short_hash
from preread.shipped import resource


def start_engine(
    profile: Profile, settings: Settings, weights: Weights, digest: str, is_cancelled: IsCancelled
) -> Work[Engine]:
    """`digest` tells these weights from any others."""
    shape, placement, card = profile.shape, profile.placement, profile.hardware.name
    verdicts, suppressed = settings.get(VERDICTS, {}), profile.folder.suppressed_ids()
    try:
        paths, notices = choose_paths(lambda: weights.config, shape, placement, card, verdicts, is_cancelled)
    except UnfitDevice:
        save_options(settings, saved_options(settings, device="cpu"))
        raise
    finally:
        _keep(settings, verdicts)
    yield from map(Notice, notices)
    parts = yield from _loaded(profile, weights, digest, is_cancelled)
    yield from map(Notice, parts.notices)
    engine = Engine(parts, shape, placement, paths, is_cancelled, suppressed)
    case = case_of(digest, placement.weights, placement.compute, card, bool(placement.shares))
    notices = first_use.prove(engine, lambda: _sample(profile), verdicts, case)
    _keep(settings, verdicts)
    profile.keep_auto_weights(settings)
    yield from map(Notice, notices)
    return engine


def _keep(settings: Settings, verdicts: dict[str, str]) -> None:
    if verdicts != settings.get(VERDICTS, {}):
        settings.set(VERDICTS, verdicts)


def _loaded(profile: Profile, weights: Weights, digest: str, is_cancelled: IsCancelled) -> Work[Parts]:
    placement, folder, has_prepared = profile.placement, None, False
    if placement.saves_weights:
        key = short_hash(PREPARED_FORMAT, digest, version("bitsandbytes") if placement.uses_bitsandbytes else LAYOUT)
        folder = profile.prepared.folder(f"weights-{placement.weights}-{placement.compute}", key)
    with closing(load_parts(weights, profile.shape, placement, folder, is_cancelled)) as loading:
        try:
            while True:
                yield Loading(profile.folder.name, prepared_share=next(loading))
                has_prepared = True
        except StopIteration as end:
            parts: Parts = end.value
    if has_prepared:
        yield Loading(profile.folder.name)
    return parts


def _sample(profile: Profile) -> list[int]:
    """Give the calibration's text, up to the length that is checked, and a question about it."""
    sample, tokenizer = tomllib.loads(resource("calibration.toml").read_text("utf-8")), profile.prompter.tokenizer
    question, answer = next(iter(sample["questions"].items()))
    length = first_use.checked_tokens(profile.shape, profile.placement)
    asked = tokenizer.text_ids(f"\nQuestion: {question}\nAnswer: {answer}")[-length // 2 :]
    text = chain(tokenizer.start_ids(), cycle(tokenizer.text_ids("\n".join(sample["pages"]))))
    return [*islice(text, length - len(asked)), *asked]
