"""Sharing a kernel's rows among threads."""

import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

from dominoes_env import TABLES, VectorEnv
from dominoes_env.engine import STREAM, random_below
from dominoes_env.jit import for_each_row, threads
from dominoes_env.match.view import views_of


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


def test_callers_on_several_threads_each_get_their_own_rows():
    with ThreadPoolExecutor(3) as callers:
        counts = range(1, 600)
        answers = callers.map(lambda count: visits_after(count, 2, 50), counts)
        assert all(answer == [1] * count for answer, count in zip(answers, counts, strict=True))


def test_workers_go_to_sleep_after_a_job():
    visits_after(1000, 2)
    time.sleep(0.05)
    before = time.process_time()
    time.sleep(0.2)
    assert time.process_time() - before < 0.1


@for_each_row
def note_turn(row, turns, clock):
    turns[row] = clock[0]
    clock[0] += 1


def test_another_threads_rows_are_taken_from_their_far_end(crew):
    crew._work = lambda share, bell: None
    note_turn(8, 2, turns := np.zeros(8, np.int64), np.zeros(1, np.int64))
    assert turns.argsort().tolist() == [0, 1, 2, 3, 7, 6, 5, 4]


@pytest.mark.parametrize("thread_count", [1, 2])
def test_views_have_the_same_bytes_whatever_their_memory_held(thread_count):
    envs = VectorEnv(TABLES["draw-3"], 1000, seed=0)
    batch, made = envs.reset(), []
    for litter in (0, 255):
        with mock.patch("numpy.empty", lambda size, kind, byte=litter: littered(size, kind, byte)):
            views = views_of(envs.rules, envs.games, np.arange(1000), threads=thread_count)
        made.append(views.records.tobytes())
    assert made[0] == made[1]
    assert (views.observe()[0] == batch.observation).all()


def littered(size, kind, byte):
    return np.full(size * kind.itemsize, byte, np.uint8).view(kind)
