"""Once the model is here nothing opens a connection or looks a name up, in any process or library."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from preread.cli.main import main
from tests.drawn import column, picture_of

SCRIPT = """
import socket, sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from preread.cli.main import main
from preread.ui.state.model_control import State

def close_when_ready(window):
    window.model.changed.connect(lambda: window.model.state is State.READY and QApplication.quit())
    return window

if __name__ == "__main__":
    assert main(["add", "c", "scan.png"]) == main(["ask", "c", "Who?", "--max-tokens", "2", "--weights", "nf4"]) == 0
    from preread.ui import application
    real = application.open_window
    application.open_window = lambda *given: close_when_ready(real(*given))
    assert main([]) == 0
    socket.create_connection(("127.0.0.1", int(sys.argv[1]))).close()  # to prove the recording
"""


def test_start_add_ocr_and_ask_connect_to_nothing(hub_server, tiny, tmp_path):
    if not shutil.which("strace") or subprocess.run(["strace", "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs strace")
    hub_server.models["some/model"] = tiny()
    assert main(["models", "use", "some/model"]) == 0
    picture_of(column(30, 35, ["The boiler was serviced in March."])).save(tmp_path / "scan.png")
    (tmp_path / "script.py").write_text(SCRIPT)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "USE_HUB"))}
    environment |= {"HF_HUB_CACHE": str(tmp_path / "hub" / "HF_HUB_CACHE"), "HF_ENDPOINT": hub_server.url}
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-o", "trace"]
    result = subprocess.run(
        [*trace, sys.executable, "script.py", str(hub_server.server_port)],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr.decode()
    calls = re.findall(r".*(?:AF_INET|resolve).*", (tmp_path / "trace").read_text())
    assert len(calls) == 1, calls
    assert f"htons({hub_server.server_port})" in calls[0]
