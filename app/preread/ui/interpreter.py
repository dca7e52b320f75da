"""The window's thread shares Python with the workers, and must never wait long for it."""

import ctypes
import gc
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from preread.models.tokenizer_process import TOKENIZER_PROCESS

_SWITCH_S = 0.0002  # a repaint takes the interpreter back many times, and waits this long for each
_THRESHOLDS = 10_000, 4, 1 << 30


def share_the_interpreter(application: QGuiApplication) -> None:
    """A full collection of garbage stops every thread for up to half a second, so it waits until nobody looks."""
    sys.setswitchinterval(_SWITCH_S)
    gc.set_threshold(*_THRESHOLDS)
    TOKENIZER_PROCESS.is_wanted = True
    application.applicationStateChanged.connect(_collect_if_unseen)


def _collect_if_unseen(state: Qt.ApplicationState) -> None:
    if state is not Qt.ApplicationState.ApplicationActive and gc.get_count()[2] > 10:
        gc.collect()


def load_torchs_libraries() -> None:
    """Call this in a worker. An import loads them too, but keeps the interpreter for that fifth of a second."""
    if sys.platform == "linux" and (torch := find_spec("torch")) is not None and torch.origin:
        for name, mode in (("libtorch_global_deps.so", os.RTLD_GLOBAL), ("libtorch_cpu.so", os.RTLD_LOCAL)):
            ctypes.CDLL(None).dlopen(os.fsencode(Path(torch.origin).with_name("lib") / name), os.RTLD_NOW | mode)
