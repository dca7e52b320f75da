"""Install an engine beside the old one, and take it into use once `preread doctor` has passed."""

import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from filelock import Timeout

from preread.errors import PrereadError
from preread.programs import NO_CONSOLE, find_program
from preread.setup.builds import Build
from preread.setup.engines import DOWNLOADS, Engine, Engines, engine_pins, wanted_version, without_hashes
from preread.setup.wheels import CANNOT_DOWNLOAD, download, wheels_in
from preread.units import format_bytes

_POLL_S = 0.25
_NETWORK_SIGNS = ("dns error", "error sending request", "Failed to fetch", "Failed to download", "timed out")


@dataclass(frozen=True)
class Installing:
    step: str
    share: float | None  # None: it cannot be told


def app_folder() -> Path:
    """Give the installed app's folder, which holds python/, uv and, in the offline bundle, wheels/."""
    return Path(sys.prefix).parent


def bundled_wheels() -> Path | None:
    return folder if (folder := app_folder() / "wheels").is_dir() else None


def build_of_wheels(folder: Path) -> str:
    """Name the build of a folder's wheel of torch. PyPI's has no mark, and is CUDA's on Linux alone."""
    if not (wheel := next(folder.glob("torch-*.whl"), None)):
        raise PrereadError(f"{folder} holds no wheel of torch.")
    return wheel.name.split("-")[1].partition("+")[2] or ("cu130" if sys.platform == "linux" else "cpu")


def free_bytes(engines: Engines) -> int:
    return shutil.disk_usage(next(path for path in (engines.folder, *engines.folder.parents) if path.is_dir())).free


def needed_bytes(build: Build, wheels: Path | None) -> int:
    """Count the download too, since it is kept beside what is unpacked until the engine has passed."""
    return (build.installed_mib + (build.download_mib if wheels is None else 0)) << 20


def install(engines: Engines, build: Build, wheels: Path | None = None) -> Generator[Installing, None, Engine]:
    """Install the engine. Stop iterating to cancel: the downloads are kept, and the old engine stays in use."""
    engines.make_folder()
    engines.delete_others()
    try:
        engines.installing.acquire()
    except Timeout:
        raise PrereadError("Another Preread is setting up the engine. Wait for it to finish.") from None
    engine = Engine(engines.folder / f"engine-{uuid.uuid4().hex[:8]}", build.name, wanted_version())
    try:
        yield from _fetch(engines, engine, build, wheels)
        yield from _check(engine, build)
        engines.accept(engine)
        shutil.rmtree(engines.folder / DOWNLOADS, ignore_errors=True)
    finally:
        engines.installing.release()
        engines.delete_others()
    return engine


def _fetch(engines: Engines, engine: Engine, build: Build, wheels: Path | None) -> Generator[Installing, None, None]:
    downloads, size = engines.folder / DOWNLOADS, needed_bytes(build, wheels)
    kept, free = sum(path.stat().st_size for path in downloads.rglob("*") if path.is_file()), free_bytes(engines)
    if size - kept > free:
        raise PrereadError(
            f"The engine needs {format_bytes(size - kept)} in {engines.folder}, where {format_bytes(free)} is free. "
            "Free some space and try again."
        )
    engine.folder.mkdir()
    torch = [line for line in engine_pins() if line.startswith("torch==")]
    others = [line for line in engine_pins() if line not in torch]
    lists = {"others": others, "versions": without_hashes(others), "torch": torch, "present": ["filelock"]}
    for name, lines in lists.items():
        (engine.folder / f"{name}.txt").write_text("\n".join(lines))

    def share() -> float:
        return min(max((kept + free - free_bytes(engines)) / size, 0), 1)

    def uv(step: str, command: str, *arguments: str) -> Generator[Installing, None, None]:
        options = ["--no-config", "--system-certs", "--no-progress", "--color", "never", "--only-binary", ":all:"]
        options += ["--python", sys.executable, "--cache-dir", str(downloads / "cache")]
        options += [] if wheels is None else ["--offline", "--no-index", "--find-links", str(wheels.absolute())]
        for said in _run([uv_program(), "pip", command, *options, *arguments], engine.folder):
            if said is not None:
                raise PrereadError(_explained(said, wheels))
            yield Installing(step, share())

    libraries = "--target", ".", "--no-deps", "--require-hashes", "-r", "others.txt"
    yield from uv("Installing the libraries", "install", *libraries)
    # torch names its CUDA libraries itself. It also needs filelock, which the installer carries.
    wanted = ["torch.txt", "-c", "versions.txt", "--excludes", "present.txt"]
    if wheels is not None:
        yield from uv("Installing PyTorch", "install", "--target", ".", "-r", *wanted)
        return
    yield from uv("Downloading PyTorch", "compile", *wanted, *torch_index(build), "-o", "pylock.toml")
    found = wheels_in(engine.folder / "pylock.toml", leaving_out={line.partition("==")[0] for line in others})
    downloads.mkdir(exist_ok=True)
    for wheel in found:
        shown = 0.0
        for _ in download(wheel, downloads):
            if time.monotonic() > shown + _POLL_S:
                shown = time.monotonic()
                yield Installing("Downloading PyTorch", share())
    files = [str(downloads / wheel.name) for wheel in found]
    yield from uv("Installing PyTorch", "install", "--target", ".", "--no-deps", "--offline", *files)


def torch_index(build: Build) -> list[str]:
    return ["--torch-backend", build.name]


def uv_program() -> str:
    if (found := find_program("uv", [app_folder()])) is None:
        raise PrereadError("This copy of Preread has no installer for its engine. Install Preread again.")
    return found


def _explained(said: str, wheels: Path | None) -> str:
    if "No space left" in said or "not enough space" in said:
        advice = "The disk is full. Free some space and try again."
    elif "Hash mismatch" in said:
        advice = "A package of the engine is not the one that this release was made with, so nothing was installed."
    elif wheels is not None:
        advice = f"The engine cannot be installed from {wheels}, which must hold a wheel of each of its packages."
    elif any(sign in said for sign in _NETWORK_SIGNS):
        advice = CANNOT_DOWNLOAD
    else:
        advice = "The engine cannot be installed."
    return f"{advice}\n\n{said[max(said.rfind('error:'), 0) :][:600].strip()}"


def doctor_command(engine: Engine, device: str, data_dir: str) -> list[str]:
    launcher = [sys.executable, "-I", "-m", "preread.cli.launcher", "--engine", str(engine.folder)]
    return [*launcher, "doctor", "--device", device, "--tokens", "128", "--data-dir", data_dir]


def _check(engine: Engine, build: Build) -> Generator[Installing, None, None]:
    with TemporaryDirectory(dir=engine.folder, ignore_cleanup_errors=True) as data_dir:
        for said in _run(doctor_command(engine, "cuda" if build.capabilities else "cpu", data_dir), engine.folder):
            if said is not None:
                causes = [line.removeprefix("preread: ") for line in said.splitlines() if line.startswith("preread: ")]
                advice = " Update the graphics driver, or choose another engine." if build.capabilities else ""
                raise PrereadError(
                    f"The new engine failed its checks, so it is not used.{advice}\n\n"
                    + ("\n".join(causes[:3]) or said[-600:].strip())
                )
            yield Installing("Checking the engine on this computer, which takes a few minutes", None)


def _run(command: Sequence[str], folder: Path) -> Generator[str | None, None, None]:
    """Yield None while the program runs, and then its output if it has failed. Closing this ends the program."""
    with TemporaryFile(dir=folder) as output:
        process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output, creationflags=NO_CONSOLE
        )
        try:
            while process.returncode is None:
                yield None
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_S)
        finally:
            process.kill()
            process.wait()
        if process.returncode:
            output.seek(0)
            yield output.read().decode("utf-8", "replace")
