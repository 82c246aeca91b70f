"""`train --processes`."""

import os
import signal
import time
from pathlib import Path

import psutil
import pytest
import torch

from dominoes_agents.cli import main, processes
from helpers import start_python
from training_helpers import SMALL_OPTIONS, TRAIN_PY, steps_of

pytestmark = pytest.mark.usefixtures("folder")
ALGORITHMS = """
import os, psutil, torch

def stops_in_the_second(learner, collector):
    while True:
        learner.descend(learner.critic_loss(collector.collect()))
        rank = torch.distributed.get_rank()
        listening = {one.laddr.ip for one in psutil.Process().net_connections()}
        print(learner.critic[0].bias.tolist(), listening, file=open(f"rank-{rank}", "w"))
        if rank == 1:
            learner.stop()
        yield

def fails_in_the_second(learner, collector):
    while True:
        learner.descend(learner.critic_loss(collector.collect()))
        if learner.steps and torch.distributed.get_rank() == 1:
            raise KeyError("only here")
        yield
"""


def train_in_two(algorithm):
    Path("algos.py").write_text(ALGORITHMS)
    options = f"--algorithm=algos:{algorithm}", "--processes=2", "--minutes=5", "--out=run"
    main(["train", *SMALL_OPTIONS, *options])


def test_they_learn_together_on_the_loopback_and_stop_together():
    variables, threads = dict(os.environ), torch.get_num_threads()
    train_in_two("stops_in_the_second")
    assert Path("rank-0").read_text() == Path("rank-1").read_text()
    assert Path("rank-0").read_text().endswith("{'127.0.0.1'}\n")
    assert steps_of("run") == pytest.approx(2 * 64 * 62, rel=0.03)
    assert not torch.distributed.is_initialized()
    assert (dict(os.environ), torch.get_num_threads()) == (variables, threads)


def test_the_error_of_another_process_is_told_and_the_run_is_kept():
    with pytest.raises(SystemExit, match=r"process 1 failed: .*KeyError: 'only here'"):
        train_in_two("fails_in_the_second")
    assert steps_of("run") > 0


def test_ctrl_c_saves_and_leaves_no_process_and_no_traceback():
    options = *SMALL_OPTIONS, "--processes=2", "--checkpoint-seconds=0", "--out=run"
    process = start_python(TRAIN_PY, *options, start_new_session=True)
    while not (Path("run/policy.safetensors").exists() and steps_of("run")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.1)
    [follower] = psutil.Process(process.pid).children()
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate()[1]
    assert (process.returncode, follower.is_running()) == (130, False)
    assert "--resume run" in errors
    assert "Traceback" not in errors


def test_a_count_that_cannot_be_is_refused():
    with pytest.raises(SystemExit, match=r"processes must be .* 1 to 256"):
        main(["train", "--processes=0"])


@pytest.mark.parametrize(("cores", "mentions"), [(4, 0), (16, 1)])
def test_a_large_machine_is_told_of_it_once(monkeypatch, capsys, cores, mentions):
    monkeypatch.setattr(processes, "resolve_threads", lambda threads: cores)
    options = [one for one in SMALL_OPTIONS if "threads" not in one]
    main(["train", *options, "--steps=9000"])
    assert capsys.readouterr().err.count(f"--processes {cores}") == mentions
