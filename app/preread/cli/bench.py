"""`preread bench` times the model."""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from preread.backends.local.backend import LocalBackend
from preread.cli.console import Console
from preread.cli.opening import given_options, open_facade
from preread.library.library import Library
from preread.measure.bench import Figures, bench
from preread.measure.comparison import Comparison
from preread.measure.peer import Peer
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
    "decode_batch_tokens_per_s": "Answers as a batch, tokens/s",
    "questions_in_turn_s": "Whole questions in turn, s",
    "questions_in_batch_s": "Whole questions as a batch, s",
    "estimate_bytes": "Memory, estimated",
    "peak_bytes": "Memory, peak",
    "questions_to_pay_off": "The cache pays from question",
}
_COMPARED = {
    "prefill": "Prefill",
    "first_token": "20 more tokens",
    "steps": "Single steps",
    "answers": "Real answers",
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
        peers = [Peer(url, profile.prompter.tokenizer) for url in arguments.against]
        measured = [console.follow(bench(backend, text, arguments.questions, peers)) for text in texts]
    runs = [run for run, _ in measured]
    lines = [f"{title:<36}" + "".join(f"{_cell(run, name):>12}" for run in runs) for name, title in _ROWS.items()]
    lines += [line for run, compared in measured if compared for line in _comparison(run.tokens, compared)]
    against = [{"tokens": run.tokens} | compared for run, compared in measured if compared]
    hardware = profile.hardware
    console.result(
        {"model": profile.folder.name, "hardware": hardware.name, "cores": hardware.cores}
        | asdict(profile.placement)
        | {"runs": [asdict(run) for run in runs], "against": against},
        "\n".join([f"{profile.description}, on the {hardware.name}, with {hardware.cores} CPU cores", "", *lines]),
    )
    return 0


def _comparison(tokens: int, compared: dict[str, Comparison]) -> Iterator[str]:
    yield f"\n{f'At {tokens:,} tokens, in tokens/s':<36}{'Preread':>12}{'Server':>12}   Ratio, and its range by turn"
    for name, title in _COMPARED.items():
        row = compared[name]
        ratio = f"{row.ratio:.2f} ({row.least_ratio:.2f} to {row.greatest_ratio:.2f})"
        yield f"{title:<36}{row.ours:>12,.1f}{row.peer:>12,.1f}   {ratio}, {row.url}"


def _cell(figures: Figures, name: str) -> str:
    if (value := getattr(figures, name)) is None:
        return "-"
    if isinstance(value, int):
        return format_bytes(value) if name.endswith("bytes") else f"{value:,}"
    return f"{value:,.1f}" if value >= 10 else f"{value:.3f}"
