"""Find and start other programs."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def search_path() -> list[Path]:
    """Give the folders of PATH that do not depend on the current one."""
    return [Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute()]


def find_program(name: str, folders: Iterable[Path]) -> str | None:
    """Look in these folders alone. Given a bare name, Windows and `shutil.which` there try the current one first."""
    file = f"{name}.exe" if sys.platform == "win32" else name
    return next(filter(None, (shutil.which(str(folder / file)) for folder in folders)), None)
