"""`preread doctor` checks this machine."""

import argparse
from dataclasses import asdict

from preread.backends.local.options import VERDICTS
from preread.cli.console import Console
from preread.cli.opening import given_options, open_library
from preread.models.hardware import detect_hardware
from preread.models.placement import Options
from preread.units import format_bytes


def run(arguments: argparse.Namespace, console: Console) -> int:
    from preread.measure.doctor import examine, versions

    def say(line: str) -> None:
        if console.as_json:
            console.notice(line)
        else:
            console.write(line + "\n")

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
    with open_library(arguments, console) as facade:
        facade.library.settings.set(VERDICTS, {})  # after a new driver, say, each model's fast paths get another chance
    failed = [check for check in checks if check.status == "failed"]
    for check in failed:
        console.error(f"{check.name}: {check.detail}")
    described = asdict(hardware) | {"free_bytes": hardware.free_bytes}
    console.result(
        {"ok": not failed, "hardware": described, "versions": found, "checks": [asdict(check) for check in checks]},
        f"\n{len(checks) - len(failed)} of {len(checks)} checks passed.",
    )
    return 1 if failed else 0
