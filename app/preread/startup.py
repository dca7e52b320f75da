"""The process is configured once, before the libraries concerned are imported, and a failed start is shown."""

import ctypes
import io
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

_ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_DISABLE_SYMLINKS_WARNING": "1",
    "HF_HUB_DISABLE_XET": "1",  # a Xet transfer cannot be cancelled from Python
    "HF_HUB_VERBOSITY": "error",
    "TRANSFORMERS_VERBOSITY": "error",
    "USE_HUB_KERNELS": "NO",  # transformers would fetch kernels from the hub
    "TORCH_DISABLE_NATIVE_JIT": "1",  # torch would send some products to Triton, which needs a compiler
    "TOKENIZERS_PARALLELISM": "false",
}
_SHOWN_CHARACTERS = 1500


def configure_process() -> None:
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    for stream in ("stdout", "stderr"):  # a start without a console has neither
        if getattr(sys, stream) is None:
            setattr(sys, stream, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    if sys.platform == "win32" and (torch := find_spec("torch")) is not None and torch.origin:
        with suppress(OSError):  # loaded after Qt, it is reported to fail with WinError 1114
            ctypes.CDLL(str(Path(torch.origin).with_name("lib") / "c10.dll"))


def run_visibly(start: Callable[[], int]) -> int:
    """Run `start`. Under pythonw there is no stderr, so show the end of what a failure said there in a box."""
    if sys.stderr is not None:
        return start()
    sys.stderr = said = io.StringIO()
    try:
        status = start()
    except SystemExit as end:  # argparse's
        status = end.code if isinstance(end.code, int) else 1
    except Exception:
        traceback.print_exc()
        status = 1
    if status and (text := said.getvalue().strip()):
        _show_error(text[-_SHOWN_CHARACTERS:])
    return status


def _show_error(text: str) -> None:
    """Use the system's message box, because Qt may be what has failed."""
    if sys.platform == "win32":
        ctypes.windll.user32.MessageBoxW(None, text, "Preread cannot start", 0x10)  # MB_ICONERROR


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))
