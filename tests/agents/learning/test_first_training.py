"""What a first run does about kernels that are not yet compiled."""

import contextlib
import time
from unittest import mock

import pytest
from numba.core.compiler_lock import global_compiler_lock

from dominoes_agents.cli import ahead
from dominoes_agents.learning import train
from dominoes_env import TABLES
from dominoes_env.jit import awaits_caching, kernel
from training_helpers import small


@pytest.mark.usefixtures("folder")
def test_a_runs_clock_leaves_out_compiling():
    def compiles_for_an_hour(learner, collector):
        collector.collect()
        with global_compiler_lock:
            waited.append(3600)
        yield {}

    waited, true_clock = [], time.perf_counter

    def clock():
        return true_clock() + sum(waited)

    with mock.patch("time.perf_counter", clock), mock.patch("numba.core.event.timer", clock):
        learner = train(TABLES["express-2"], small(algorithm=compiles_for_an_hour, steps=1), "run")
    assert (waited, 0 < learner.seconds < 600) == ([3600], True)


def test_a_kernel_awaits_caching_until_it_has_compiled(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    double = kernel(twice)
    assert (awaits_caching(double), double(2), awaits_caching(double)) == (True, 4, False)


def twice(number):
    return 2 * number


@pytest.mark.parametrize(("is_first", "cores", "starts"), [(1, 2, 1), (0, 2, 0), (1, 1, 0)])
def test_only_a_first_run_on_several_cores_starts_a_process_and_ends_it(
    is_first, cores, starts, monkeypatch
):
    monkeypatch.setattr(ahead, "awaits_caching", lambda _: is_first)
    monkeypatch.setattr(ahead, "resolve_threads", lambda _: cores)
    with mock.patch.object(ahead, "Popen") as start, contextlib.ExitStack() as command:
        ahead.compile_ahead(command)
    assert start.call_count == start.return_value.kill.call_count == starts


@pytest.mark.parametrize(
    ("arguments", "variables"),
    [(["--threads", "1"], {}), (["--threads=1"], {}), ([], {"RANK": "1"})],
)
def test_a_run_that_is_given_its_cores_takes_no_other(arguments, variables, monkeypatch):
    monkeypatch.setattr(ahead, "awaits_caching", lambda _: True)
    monkeypatch.setattr(ahead, "resolve_threads", lambda _: 2)
    with mock.patch.object(ahead, "Popen") as start, mock.patch.dict("os.environ", variables):
        ahead.compile_ahead(contextlib.ExitStack(), arguments)
    assert start.call_count == 0


def test_a_run_goes_on_if_that_process_cannot_start(monkeypatch):
    monkeypatch.setattr(ahead, "awaits_caching", lambda _: True)
    monkeypatch.setattr(ahead, "resolve_threads", lambda _: 2)
    with mock.patch.object(ahead, "Popen", side_effect=BlockingIOError) as start:
        ahead.compile_ahead(contextlib.ExitStack())
    assert start.call_count == 1


def test_that_process_compiles_what_the_run_looks_for():
    ahead._call_kernels()
    assert not awaits_caching(ahead.pick_best)
