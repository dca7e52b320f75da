"""What the process sets, once, before any library that reads it is imported."""

import ctypes
import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

_ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_DISABLE_XET": "1",  # a Xet transfer cannot be cancelled from Python
    "HF_HUB_VERBOSITY": "error",
    "TRANSFORMERS_VERBOSITY": "error",
    "USE_HUB_KERNELS": "NO",  # transformers would fetch kernels from the hub
    "TOKENIZERS_PARALLELISM": "false",
}


def configure_process() -> None:
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    for stream in ("stdout", "stderr"):  # a start without a console has neither
        if getattr(sys, stream) is None:
            setattr(sys, stream, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    if sys.platform == "win32" and (torch := find_spec("torch")) is not None and torch.origin:
        with suppress(OSError):  # loaded after Qt, it is reported to fail with WinError 1114
            ctypes.CDLL(str(Path(torch.origin).with_name("lib") / "c10.dll"))


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))
