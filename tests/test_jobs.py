import queue
import sys
import threading
from contextlib import nullcontext
from functools import partial

import pytest
from filelock import FileLock

from preread.jobs import Job, Rank, Scheduler
from preread.library.library import Library

PATIENCE_S = 60


@pytest.fixture
def open_scheduler():
    opened = []

    def open_one(open_context=nullcontext):
        """Its jobs are given `is_cancelled`, unless another context is named."""
        opened.append(Scheduler(open_context))
        return opened[-1]

    yield open_one
    for scheduler in opened:
        scheduler.close()
        scheduler.wait()


@pytest.fixture
def endings():
    return queue.SimpleQueue()


def held(started, gate):
    def work(is_cancelled):
        started.set()
        gate.wait(PATIENCE_S)
        return is_cancelled()

    return work


def test_a_job_that_raises_anything_leaves_the_next_one_running(open_scheduler, endings):
    scheduler = open_scheduler()
    scheduler.submit(Job(lambda _: sys.exit(3), endings.put))
    scheduler.submit(Job(lambda _: "done", endings.put))
    assert isinstance(endings.get(timeout=PATIENCE_S).exception, SystemExit)
    assert endings.get(timeout=PATIENCE_S).result == "done"


@pytest.mark.parametrize("cancelled", ["running", "waiting"])
def test_cancelling_a_job_touches_no_other(open_scheduler, cancelled):
    scheduler, started, gate = open_scheduler(), threading.Event(), threading.Event()
    endings = {"running": queue.SimpleQueue(), "waiting": queue.SimpleQueue()}
    jobs = {name: scheduler.submit(Job(held(started, gate), ended.put)) for name, ended in endings.items()}
    assert started.wait(PATIENCE_S)
    scheduler.cancel(jobs[cancelled])
    gate.set()
    running, waiting = (ended.get(timeout=PATIENCE_S) for ended in endings.values())
    assert running.result is (cancelled == "running")
    assert waiting.cancelled is (cancelled == "waiting")
    assert not waiting.result


def test_a_job_gives_way_to_an_earlier_rank_and_ends_once(open_scheduler, endings):
    scheduler, order = open_scheduler(), []

    def ahead(_):
        order.append("ahead")
        if len(order) == 1:
            scheduler.submit(Job(lambda _: order.append("awaited"), endings.put))
        yield "chunk"
        return "whole"

    scheduler.submit(Job(ahead, endings.put, rank=Rank.AHEAD))
    assert [endings.get(timeout=PATIENCE_S).result for _ in range(2)] == [None, "whole"]
    assert order == ["ahead", "awaited", "ahead"]
    assert endings.empty()


def test_closing_ends_every_job_and_refuses_new_ones(open_scheduler, endings):
    scheduler, started = open_scheduler(), threading.Event()
    scheduler.submit(Job(lambda _: (event for event in iter(started.set, "never")), endings.put))
    scheduler.submit(Job(lambda _: "done", endings.put))
    assert started.wait(PATIENCE_S)
    scheduler.close()
    scheduler.submit(Job(lambda _: "done", endings.put))
    assert [endings.get(timeout=PATIENCE_S).cancelled for _ in range(3)] == [True] * 3


def test_cancelling_ends_the_wait_for_another_processes_lock(open_scheduler, endings, tmp_path):
    Library(tmp_path).close()
    scheduler, started = open_scheduler(partial(Library, tmp_path, False)), threading.Event()
    with FileLock(tmp_path / "write.lock"):
        job = scheduler.submit(Job(lambda library: started.set() or library.delete_unused(), endings.put))
        assert started.wait(PATIENCE_S)
        scheduler.cancel(job)
        assert endings.get(timeout=PATIENCE_S).cancelled
