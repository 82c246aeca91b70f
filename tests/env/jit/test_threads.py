"""The tuned backend's thread pool."""

import time
from unittest import mock

import numpy as np
import pytest

from dominoes_env.engine import STREAM
from dominoes_env.jit import for_each_row
from dominoes_env.jit.tuned import threads
from jit_helpers import visit, visits_after


@pytest.fixture
def crew(monkeypatch):
    """Workers of its own, which a test may leave in any state."""
    monkeypatch.setattr(threads, "_crew", threads._Crew())
    return threads._crew


def test_the_caller_does_not_wait_for_threads_that_do_not_come(crew):
    crew._work = lambda share, bell: None
    assert visits_after(1000, 3) == [1] * 1000


def test_a_worker_can_do_every_row_while_the_caller_is_held_up(crew, monkeypatch):
    def finish_late(jobs):
        while not visits.all():
            time.sleep(0.001)
        return finish(jobs)

    visits_after(2, 2)
    finish, visits = threads._finish, np.zeros(100, np.int64)
    monkeypatch.setattr(threads, "_finish", finish_late)
    visit(100, 2, visits, np.zeros(100, STREAM), 1)
    assert visits.tolist() == [1] * 100


def test_a_job_that_ctrl_c_cut_off_is_finished_on_its_own_arrays_before_the_next(crew):
    def interrupt(jobs):
        raise KeyboardInterrupt

    crew._work = lambda share, bell: None
    visits_after(2, 2)
    visits = np.zeros(50, np.int64)
    with mock.patch.object(threads, "_finish", interrupt), pytest.raises(KeyboardInterrupt):
        visit(50, 2, visits, np.zeros(50, STREAM), 1)
    assert (visits_after(70, 2), visits.tolist()) == ([1] * 70, [1] * 50)


def test_workers_go_to_sleep_after_a_job():
    def cpu_seconds_while_waiting():
        before = time.process_time()
        time.sleep(0.2)
        return time.process_time() - before

    visits_after(1000, 2)
    # Earlier tests' threads may be busy for a while. A spinning worker would never stop.
    assert any(cpu_seconds_while_waiting() < 0.02 for _ in range(300))


@for_each_row
def note_turn(row, turns, clock):
    turns[row] = clock[0]
    clock[0] += 1


def test_another_threads_rows_are_taken_from_their_far_end(crew):
    crew._work = lambda share, bell: None
    note_turn(8, 2, turns := np.zeros(8, np.int64), np.zeros(1, np.int64))
    assert turns.argsort().tolist() == [0, 1, 2, 3, 7, 6, 5, 4]
