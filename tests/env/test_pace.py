"""When a batch gives up its threads, on a simulated clock."""

from types import SimpleNamespace

import pytest

from dominoes_env.engine import threads
from dominoes_env.engine.threads import Pace, borrow

SERIAL, PARALLEL, STALLED, COMPILING = 0.0004, 0.00022, 0.012, 5.0


@pytest.fixture
def seconds_a_call(monkeypatch):
    """Runs a job once for each duration that the pool would take, and returns the mean time."""
    clock, pace = SimpleNamespace(now=0.0), Pace(4096)
    monkeypatch.setattr(threads, "time", SimpleNamespace(perf_counter=lambda: clock.now))

    def in_parallel(_, parallel_seconds, serial_seconds):
        clock.now += parallel_seconds

    def in_series(parallel_seconds, serial_seconds):
        clock.now += serial_seconds

    def run(durations, serial=SERIAL):
        start = clock.now
        for duration in durations:
            borrow(2, in_parallel, in_series, duration, serial, pace=pace)
        return (clock.now - start) / len(durations)

    return run


def test_compiling_and_rare_stalls_do_not_cost_the_threads(seconds_a_call):
    durations = [COMPILING, *([STALLED] + [PARALLEL] * 200) * 10]
    assert seconds_a_call(durations) == pytest.approx(sum(durations) / len(durations))


def test_busy_cores_cost_little_more_than_one_thread_and_free_ones_are_used_again(seconds_a_call):
    seconds_a_call([STALLED] * 4, serial=COMPILING)
    assert seconds_a_call([STALLED] * 5000) < 1.1 * SERIAL
    seconds_a_call([PARALLEL] * 1000)
    assert seconds_a_call([PARALLEL] * 100) == pytest.approx(PARALLEL)


def test_a_slow_machine_keeps_its_threads(seconds_a_call):
    seconds_a_call([20 * PARALLEL] * 100, serial=20 * SERIAL)
    assert seconds_a_call([20 * PARALLEL] * 100, serial=20 * SERIAL) == pytest.approx(20 * PARALLEL)
