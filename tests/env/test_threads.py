"""Sharing a kernel's rows among threads."""

import threading

import numpy as np
import pytest

from dominoes_env.engine import threads
from dominoes_env.engine.api import STREAM, for_each_row, random_below


@for_each_row
def visit(row, visits, streams, effort):
    for _ in range(effort):
        visits[row] += random_below(streams[row], 2) > 1  # never, but it takes time
    visits[row] += 1


def visits_after(count, thread_count, effort=1):
    visits = np.zeros(count, np.int64)
    visit(count, thread_count, visits, np.zeros(count, STREAM), effort)
    return visits.tolist()


@pytest.mark.parametrize("thread_count", [1, 2, 3, 7])
@pytest.mark.parametrize(("count", "effort"), [(0, 1), (1, 1), (5, 10**6), (1001, 1), (4096, 1000)])
def test_each_row_is_done_once_and_before_the_call_returns(thread_count, count, effort):
    for _ in range(3):
        assert visits_after(count, thread_count, effort) == [1] * count


def test_the_caller_does_not_wait_for_threads_that_are_busy():
    visits_after(2, 2), visits_after(2, 2)
    release = threading.Event()
    for _ in threads._workers:
        threads._jobs.put((release.wait,))
    try:
        assert visits_after(1000, 2) == [1] * 1000
    finally:
        release.set()


def test_a_worker_can_do_every_row_while_the_caller_is_held_up(monkeypatch):
    class SlowToPost:
        get = threads._jobs.get  # real workers may come back for a job meanwhile

        def put(self, job):
            worker = threading.Thread(target=job[0], args=job[1:])
            worker.start()
            worker.join()
            done_by_worker.append(job[4][0].tolist())

    done_by_worker = []
    visits_after(2, 2), visits_after(2, 2)
    with monkeypatch.context() as patch:
        patch.setattr(threads, "_jobs", SlowToPost())
        assert [visits_after(100, 2)] == done_by_worker == [[1] * 100]
