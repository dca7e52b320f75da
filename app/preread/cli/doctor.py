"""`preread doctor` checks this machine."""

import argparse
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from preread.atomic import atomic_path
from preread.backends.local.options import VERDICTS, saved_options
from preread.cli.console import Console
from preread.cli.opening import given_options, open_library
from preread.errors import PrereadError
from preread.library.settings import Settings
from preread.models.catalogue import entry_for
from preread.models.hardware import detect_hardware
from preread.models.placement import Options
from preread.own_files import REPORT, check_target
from preread.unicode import well_formed
from preread.units import format_bytes


def run(arguments: argparse.Namespace, console: Console) -> int:
    from preread.measure.doctor import examine, versions

    def say(line: str) -> None:
        if console.as_json:
            console.notice(line)
        else:
            console.write(line + "\n")

    if arguments.report is not None:
        check_target(arguments.report)
        if not arguments.report.parent.is_dir() or arguments.report.is_dir():
            raise PrereadError(
                f"The report cannot be written to {arguments.report}. Name a file in a folder that exists."
            )
    options = Options(**given_options(arguments))
    hardware = detect_hardware(options.device)
    say(f"{hardware.name}, because {hardware.reason}")
    say(f"{format_bytes(hardware.free_bytes)} of free {hardware.memory_name}, {hardware.cores} CPU cores")
    found = versions(hardware)
    say("\n".join(f"{name:<20}{value or 'none'}" for name, value in found.items()) + "\n")
    checks = []
    for check in examine(hardware, options, arguments.shape, arguments.tokens):
        checks.append(check)
        say(f"{check.status:<8} {check.name}: {check.detail}")
    failed = [check for check in checks if check.status == "failed"]
    for check in failed:
        console.error(f"{check.name}: {check.detail}")
    described = asdict(hardware) | {"free_bytes": hardware.free_bytes}
    result = {"ok": not failed, "hardware": described, "versions": found, "checks": [asdict(each) for each in checks]}
    with open_library(arguments, console) as facade:
        settings, report = facade.library.settings, arguments.report or facade.library.folder / REPORT
        _write_report(report, result | _history(settings))
        settings.set(VERDICTS, {})  # after a new driver, say, each model's fast paths get another chance
    console.result(
        result | {"report": well_formed(str(report))},
        f"\n{len(checks) - len(failed)} of {len(checks)} checks passed.\n"
        f"The report is in {report}. It holds nothing of your documents or chats, so you can send it.",
    )
    return 1 if failed else 0


def _history(settings: Settings) -> dict[str, Any]:
    """Give the options in use, and what the checks at the models' starts have found."""
    options = saved_options(settings)
    is_public = options.model is None or entry_for(options.model) is not None  # a folder's name may be a client's
    verdicts = settings.get(VERDICTS, {}).items()
    return {
        "options": asdict(options if is_public else replace(options, model="not in the catalogue")),
        "starts": [{"check": key.partition(":")[2], "failure": cause or None} for key, cause in verdicts],
    }


def _write_report(path: Path, report: dict[str, Any]) -> None:
    text, home = json.dumps(report, indent=2), Path.home()
    with atomic_path(path) as written:  # an error's text may hold a path, and that the user's name
        written.write_text(text.replace(json.dumps(str(home))[1:-1], "~") if home.name else text, "utf-8")
