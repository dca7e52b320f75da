import shutil
import subprocess
import sys
from pathlib import Path

import preread

KERNEL = """
from preread.engine.cpu.helper import value
from preread.engine.cpu.vectors import compiled

@compiled
def kernel():
    return value()
"""
HELPER = "from preread.engine.cpu.vectors import inlined\nvalue = inlined(lambda: {})\n"


def test_a_changed_helper_leaves_no_stale_kernel(tmp_path):
    engine = tmp_path / "preread" / "engine" / "cpu"
    engine.mkdir(parents=True)
    for folder in (engine.parent.parent, engine.parent, engine):
        (folder / "__init__.py").touch()
    shutil.copy(Path(preread.__file__).parent / "engine" / "cpu" / "vectors.py", engine)
    (engine / "kernel.py").write_text(KERNEL)
    command = [sys.executable, "-B", "-c", "from preread.engine.cpu.kernel import kernel; print(kernel())"]
    for value in (1, 2):
        (engine / "helper.py").write_text(HELPER.format(value))
        assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout == f"{value}\n"
