import os
import threading
import time

import pytest

from preread.child import Child, ChildLost
from preread.errors import Cancelled, PrereadError


def test_one_child_serves_many_calls_and_is_replaced_after_a_crash():
    with Child(60) as child:
        first = child.call(os.getpid)
        assert first == child.call(os.getpid) != os.getpid()
        with pytest.raises(ChildLost, match="crashed"):
            child.call(os._exit, 9)
        assert child.call(os.getpid) != first


def test_an_error_comes_back_in_words():
    with Child(60) as child, pytest.raises(PrereadError, match="ValueError: invalid literal"):
        child.call(int, "x")


def test_a_hang_ends_at_the_timeout():
    with Child(0.3) as child, pytest.raises(ChildLost, match="no progress"):
        child.call(time.sleep, 600)


def test_a_child_that_eats_memory_is_ended():
    with Child(60, most_bytes=200 << 20) as child, pytest.raises(ChildLost, match="more than 200 MiB"):
        child.call(exec, "import time; held = b'x' * (300 << 20); time.sleep(600)")


def test_stop_ends_a_call():
    stop = threading.Event()
    threading.Timer(0.1, stop.set).start()
    with Child(600, stop.is_set) as child, pytest.raises(Cancelled):
        child.call(time.sleep, 600)
