"""A crash, a full disk or a read-only folder costs at most one segment."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.desk import Desk
from tests.faults import COMMANDS, RANDOM_KILLS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a fork that is safe")

MODES = {"kill": "qwen3.5", "random": "llama", "full": "llama", "read-only": "llama"}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}


@pytest.fixture(scope="module")
def crash_runs(tiny, tmp_path_factory):
    """Run them all at once, since each has one thread. The kernels are compiled first, or each would compile them."""
    desk = Desk(tmp_path_factory.mktemp("compiling"), tiny(), weights="8")
    with desk.library:
        desk.add("a.pdf", "One.")
        desk.ask("Who?")
    environment = os.environ | ONE_THREAD | {"NUMBA_THREADING_LAYER": "workqueue"}
    started = {
        mode: subprocess.Popen(
            [sys.executable, "-m", "tests.faults", mode, tiny(family), tmp_path_factory.mktemp(mode)],
            **{"cwd": Path(__file__).parents[2], "env": environment, "text": True},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE},
        )
        for mode, family in MODES.items()
    }
    return {mode: (*process.communicate(), process.returncode) for mode, process in started.items()}


@pytest.mark.parametrize("mode", MODES)
def test_after_a_fault_at_any_write_the_library_is_whole_and_answers_the_same(crash_runs, mode):
    out, err, status = crash_runs[mode]
    assert status == 0, err[-3000:]
    counts = json.loads(out)
    if mode == "random":
        assert sum(counts.values()) == RANDOM_KILLS
    else:
        assert list(counts) == list(COMMANDS)
        assert min(counts.values()) >= 3
        assert counts["add"] >= 15
