"""`preread bench` times the model."""

import argparse
import sys
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from preread.backends.local.backend import LocalBackend
from preread.cli.console import Console
from preread.cli.opening import given_options, open_facade
from preread.library.library import Library
from preread.measure.bench import Figures, bench
from preread.measure.questions import read_articles
from preread.measure.workload import RandomBackend, random_profile, workload
from preread.models.placement import Options
from preread.units import format_bytes

_ROWS = {
    "tokens": "Document, tokens",
    "prefill_tokens_per_s": "Prefill, tokens/s",
    "save_s": "Save, s",
    "restore_warm_s": "Restore, warm, s",
    "restore_cold_s": "Restore, cold, s",
    "first_token_no_cache_s": "First token without the cache, s",
    "first_token_20_tokens_s": "First token behind 20 tokens, s",
    "first_token_s": "First token, no focus, s",
    "first_token_focus_s": "First token with focus, s",
    "step_tokens_per_s": "Single steps, tokens/s",
    "decode_tokens_per_s": "Answers, no drafting, tokens/s",
    "decode_drafting_tokens_per_s": "Answers with drafting, tokens/s",
    "estimate_bytes": "Memory, estimated",
    "peak_bytes": "Memory, peak",
    "questions_to_pay_off": "The cache pays from question",
}


def run(arguments: argparse.Namespace, console: Console) -> int:
    articles = read_articles(arguments.text, sys.maxsize) if arguments.text else []
    # Beside the real library, so that the disk is the one that caches lie on.
    with (
        open_facade(arguments, console) as facade,
        TemporaryDirectory(prefix="preread-bench-", dir=facade.library.storage.folder) as folder,
        Library(Path(folder)) as scratch,
    ):
        if arguments.shape:
            profile = random_profile(Path(folder, "model"), arguments.shape, Options(**given_options(arguments)))
        else:
            profile = console.follow(facade.fetch_model(with_weights=True))
        backend = (RandomBackend if arguments.shape else LocalBackend)(scratch, profile)
        texts = [workload(profile.prompter, articles, tokens) for tokens in arguments.tokens]
        runs = [console.follow(bench(backend, text, arguments.questions)) for text in texts]
    lines = [f"{title:<36}" + "".join(f"{_cell(run, name):>12}" for run in runs) for name, title in _ROWS.items()]
    hardware = profile.hardware
    console.result(
        {"model": profile.folder.name, "hardware": hardware.name, "cores": hardware.cores}
        | asdict(profile.placement)
        | {"runs": [asdict(run) for run in runs]},
        "\n".join([f"{profile.description}, on the {hardware.name}, with {hardware.cores} CPU cores", "", *lines]),
    )
    return 0


def _cell(figures: Figures, name: str) -> str:
    if (value := getattr(figures, name)) is None:
        return "-"
    if isinstance(value, int):
        return format_bytes(value) if name.endswith("bytes") else f"{value:,}"
    return f"{value:,.1f}" if value >= 10 else f"{value:.3f}"
