"""`preread estimate` forecasts memory, disk and time."""

import argparse
from dataclasses import asdict

from preread.backends.local.forecast import even_sizes, forecast
from preread.backends.local.profile import Profile
from preread.cli.console import Console
from preread.cli.opening import open_facade
from preread.documents.discovery import display_name, find_files
from preread.documents.parser import Parser
from preread.documents.text import Page, UnreadableFile
from preread.models.estimate import Estimate, embedding_bytes, formula
from preread.units import format_bytes, format_wait


def run(arguments: argparse.Namespace, console: Console) -> int:
    with open_facade(arguments, console) as facade:
        profile = console.follow(facade.fetch_model(with_weights=False))
        tokens, documents, failed = (
            _count(arguments, console, profile) if arguments.files else (arguments.tokens, 1, [])
        )
        seconds = forecast(profile, facade.library.settings, [range(tokens)]).seconds
        sizes = even_sizes(tokens, profile.volume_limit)
        split = forecast(profile, facade.library.settings, [range(size) for size in sizes], documents)
    found, placement, hardware = profile.estimate(tokens, documents), profile.placement, profile.hardware
    embedded = embedding_bytes(tokens)
    peak = profile.estimate(max(sizes, default=0))
    if caution := profile.caution(tokens):
        console.notice(caution)
    more = ("the search", embedded), ("the prepared weights", profile.prepared_bytes)
    rows = {
        "Model": f"{profile.folder.name}, weights {placement.weights}",
        "Device": f"{hardware.name} ({hardware.reason})",
        "Tokens": f"{tokens:,} of {placement.document_limit:,} ({placement.reserve:,} more are kept for the chat)",
        "Weights": format_bytes(found.weights_bytes),
        "Cache": format_bytes(found.kv_bytes),
        "": formula(profile.shape, placement.kv_bits, tokens),
        "Working": format_bytes(found.working_bytes),
        "Total": f"{format_bytes(found.total_bytes)} of {format_bytes(found.free_bytes)} free {hardware.memory_name}",
        "Disk": ", and ".join(
            [format_bytes(found.disk_bytes), *(f"{format_bytes(n)} for {use}" for use, n in more if n)]
        ),
        "Reading": f"{format_wait(seconds)}, once",
        "Fits": "yes" if found.fits else f"not in one cache: {_lack(profile, found)}",
    }
    if cost := profile.small_cache_cost(peak.tokens):
        rows["Speed"] = cost
    if len(sizes) > 1:
        rows["Volumes"] = f"at least {split}, in {format_bytes(peak.total_bytes)} of {hardware.memory_name}"
    volumes = {"count": len(sizes), "read_s": split.seconds, "total_bytes": peak.total_bytes, "fits": peak.fits}
    console.result(
        asdict(found)
        | asdict(placement)
        | {"total_bytes": found.total_bytes, "fits": found.fits, "fits_memory": found.fits_memory}
        | {"model": profile.folder.name, "reserve_tokens": placement.reserve, "read_s": seconds, "failed": failed}
        | {"volumes": volumes, "embedding_bytes": embedded, "prepared_bytes": profile.prepared_bytes},
        "\n".join(f"{name:<9}{value}" for name, value in rows.items()),
    )
    return 1 if failed else 0


def _lack(profile: Profile, found: Estimate) -> str:
    if not found.fits_context:
        return f"the context has room for {profile.placement.document_limit:,} tokens"
    return f"it needs {format_bytes(found.total_bytes - found.paged_bytes - found.free_bytes)} more memory"


def _count(arguments: argparse.Namespace, console: Console, profile: Profile) -> tuple[int, int, list[dict[str, str]]]:
    """Give the tokens, the documents, and the files that cannot be read."""
    prompter, failed = profile.prompter, []
    counts: dict[tuple[Page, ...], int] = {}
    found = find_files(arguments.files)
    for notice in found.notices():
        console.notice(notice)
    with Parser() as parser:
        for path in found.files:
            try:
                pages = parser.parse(path, arguments.password).require_text().pages
                counts.setdefault(pages, len(prompter.encode_document(display_name(path), pages)))  # a copy counts once
            except UnreadableFile as error:
                console.error(f"{display_name(path)}: {error}.")
                failed.append({"file": display_name(path), "reason": str(error)})
    return (len(prompter.system_ids) + sum(counts.values()) if counts else 0), len(counts), failed
