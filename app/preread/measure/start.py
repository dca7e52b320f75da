"""Time a new process up to the first token of its answer, beside one that only imports torch and transformers.

python -m preread.measure.start MODEL [--runs N]
"""

import argparse
import os
import subprocess
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

from preread.shipped import resource

_QUESTION = "How long is the warranty?"


def timed(arguments: list[str], data_directory: str) -> tuple[float, float]:
    """Give the seconds up to the first byte of Python's output, and up to its end."""
    start, environment = time.perf_counter(), os.environ | {"PREREAD_DATA_DIR": data_directory}
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdout is not None
        process.stdout.read(1)
        first = time.perf_counter() - start
        process.stdout.read()
    if process.returncode:
        raise SystemExit(process.returncode)
    return first, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args()
    with TemporaryDirectory() as data:
        adding = ["-m", "preread", "add", "sample", str(resource("sample.pdf")), "--model", arguments.model]
        print(f"first start, with the preparation and the reading: {timed(adding, data)[1]:.1f} s")
        asking = ["-m", "preread", "ask", "sample", _QUESTION]
        runs = [
            (timed(["-c", "import torch, transformers"], data)[1], *timed(asking, data)) for _ in range(arguments.runs)
        ]
    columns = [*zip(*runs, strict=True), [first / imported for imported, first, _ in runs]]
    for name, values in zip(("import, s", "first token, s", "checked answer, s", "ratio"), columns, strict=True):
        print(f"{name}: median {median(values):.2f}, from {min(values):.2f} to {max(values):.2f}")


if __name__ == "__main__":
    main()
