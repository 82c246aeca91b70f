"""Sharing a kernel's rows among threads. `make test` runs this under both backends."""

from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

from dominoes_env import TABLES, VectorEnv
from dominoes_env.jit import helper, kernel
from dominoes_env.match.view import views_of
from jit_helpers import visit, visits_after


@pytest.mark.parametrize("thread_count", [1, 2, 3, 7])
@pytest.mark.parametrize(("count", "effort"), [(0, 1), (1, 1), (5, 10**6), (1001, 1), (4096, 1000)])
def test_each_row_is_done_once_and_before_the_call_returns(thread_count, count, effort):
    for _ in range(3):
        assert visits_after(count, thread_count, effort) == [1] * count


def test_callers_on_several_threads_each_get_their_own_rows():
    with ThreadPoolExecutor(3) as callers:
        counts = range(1, 600)
        answers = callers.map(lambda count: visits_after(count, 2, 50), counts)
        assert all(answer == [1] * count for answer, count in zip(answers, counts, strict=True))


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


def test_a_row_kernel_keeps_its_function():
    assert visit.function.__name__ == "visit"


@helper
def difference(first, second):
    return first - second


@kernel
def difference_of(pair):
    return difference(pair[0], pair[1])


def test_a_helper_receives_narrow_integers_as_signed_words():
    assert difference_of(np.array([1, 2], np.uint8)) == -1
