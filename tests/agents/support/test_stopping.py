"""Signals and `sys.exit()`: a command stops, keeps its work, and claims no success."""

import http.client
import io
import json
import signal
import socket
import time
from pathlib import Path

import pytest

from dominoes_agents.cli import main
from dominoes_agents.support.stopping import stoppable, uninterrupted
from helpers import on_unix, start_python
from training_helpers import SMALL_OPTIONS, TRAIN_PY, steps_of, torchrun

pytestmark = [on_unix, pytest.mark.usefixtures("folder")]
# Far less than any of these jobs would take, and far more than stopping does.
PATIENCE = 20


def stop(process, name, once):
    """Send the signal once something holds. Return the exit status and what went to stderr."""
    deadline = time.monotonic() + 15 * PATIENCE  # it may have kernels to compile
    try:
        while not once():
            assert time.monotonic() < deadline, "the process never came to the point of the signal"
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        process.send_signal(getattr(signal, name))
        return process.communicate(timeout=PATIENCE)[1], process.returncode
    finally:
        process.kill()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_stopped_arena_writes_results_and_just_their_records(name):
    outputs = ["--json=r.json", "--records=r.jsonl", "--report=r.html"]
    process = start_python(
        "-m", "dominoes_agents", "arena", "tips", "heavy", "--matches=9000000", *outputs
    )
    errors, status = stop(process, name, Path("r.jsonl").exists)
    assert (status, "Traceback" in errors) == (128 + getattr(signal, name), False)
    written = json.loads(Path("r.json").read_text())
    records = list(map(json.loads, Path("r.jsonl").read_text().splitlines()))
    assert (written["complete"], written["results"][0]["matches"]) == (False, len(records))
    assert "stopped early" in Path("r.html").read_text()


@pytest.mark.parametrize(
    ("name", "launcher"), [("SIGINT", list), ("SIGTERM", list), ("SIGTERM", torchrun)]
)
def test_a_stopped_run_saves_what_it_has_learnt_and_resumes(name, launcher):
    options = ["--minutes=9", "--evaluations=1000", "--checkpoint-seconds=9999", "--out=run"]
    process = start_python(*launcher(), TRAIN_PY, *SMALL_OPTIONS, *options)
    errors, status = stop(process, name, lambda: len(list(Path().glob("run/snapshots/step*"))) > 1)
    assert status != 0
    assert "--resume run" in errors
    assert "Traceback" not in errors or launcher is torchrun  # which prints its own
    reached = steps_of("run")
    main(["train", "--resume=run", f"--steps={reached + 1}", "--matches=0"])
    assert 0 < reached < steps_of("run") <= reached + 64 * 64


def test_a_killed_run_resumes_from_its_last_checkpoint():
    process = start_python(TRAIN_PY, *SMALL_OPTIONS, "--checkpoint-seconds=0", "--out=run")
    stop(process, "SIGKILL", lambda: Path("run/curve.png").exists() and steps_of("run"))
    reached = steps_of("run")
    main(["train", "--resume=run", f"--steps={reached + 1}", "--matches=0"])
    assert reached < steps_of("run") <= reached + 64 * 64


@pytest.mark.parametrize(
    "work",
    [
        "run_arena(['search@1000000', 'heavy'], rules, 128)",
        "run_arena(['counter'] * 2, rules.replace(target=10_000, max_rounds=10_000), 10**6)",
        "sample_records(views, 200_000, sweeps=2000)",
    ],
)
def test_long_compiled_work_hears_ctrl_c(work):
    code = f"""
from pathlib import Path
from dominoes_agents.arena import run_arena
from dominoes_env import Game, Rules
from dominoes_env.match.sampler import sample_records

rules = Rules.preset(max_pip=9)
views = Game(rules, 0).view(0).as_batch()
run_arena(["search@1", "heavy"], rules, 2), sample_records(views, 1)
Path("begun").touch()
{work}
"""
    process = start_python("-c", code)
    errors, _ = stop(process, "SIGINT", lambda: Path("begun").exists() and not time.sleep(0.3))
    assert "KeyboardInterrupt" in errors


def test_the_server_stops_while_an_agent_thinks():
    Path("slow.py").write_text(
        "import pathlib, time\n"
        "def agent(observations, masks):\n"
        "    pathlib.Path('thinking').touch()\n"
        "    time.sleep(600)\n"
    )
    options = ["--port=0", "--opponents=heavy", "--hints=slow:agent", "--seed=2"]  # we lead
    process = start_python("-m", "dominoes_agents", "play", *options)
    port = int(process.stdout.readline().split(":")[2].split("/")[0])
    client = http.client.HTTPConnection("127.0.0.1", port)
    body = json.dumps({"table": "draw-2", "opponents": ["heavy"]})
    client.request("POST", "/api/matches", body, {"Content-Type": "application/json"})
    client.request(
        "GET", f"/api/matches/{json.load(client.getresponse())['id']}/hint?agent=slow:agent"
    )
    errors, status = stop(process, "SIGINT", Path("thinking").exists)
    client.close()
    assert (status, "Traceback" in errors) == (130, False)


def test_the_servers_connections_send_without_delay(monkeypatch):
    def accept_one(server, listeners):
        with socket.create_connection(listeners[0].getsockname()), listeners[0].accept()[0] as one:
            options.append(one.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY))

    options = []
    monkeypatch.setattr("uvicorn.Server.run", accept_one)
    main(["play", "--port=0", "--opponents=heavy"])
    assert options == [1]


def test_a_signal_waits_for_what_must_be_whole():
    def write_two_things():
        with stoppable():
            with uninterrupted():
                signal.raise_signal(signal.SIGTERM)
                written.append("first")
            written.append("second")

    written = []
    with pytest.raises(SystemExit, match="143"):
        write_two_things()
    assert (written, signal.getsignal(signal.SIGTERM)) == (["first"], signal.SIG_DFL)


@pytest.fixture
def hang_up():
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield lambda: signal.raise_signal(signal.SIGHUP)
    signal.signal(signal.SIGHUP, before)


def test_a_second_hang_up_does_not_cut_the_saving_short(hang_up):
    def work_and_save():
        with stoppable():
            try:
                hang_up()
            finally:
                hang_up()
                saved.append(True)

    saved = []
    for _ in range(2):
        with pytest.raises(SystemExit, match="129"):
            work_and_save()
    assert (saved, signal.getsignal(signal.SIGHUP)) == ([True, True], signal.SIG_DFL)


def test_a_hang_up_that_is_ignored_as_under_nohup_stays_ignored(hang_up):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with stoppable():
        hang_up()
    assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN


def test_a_forked_child_dies_of_sigterm_however_soon_it_comes():
    code = """
import multiprocessing, os, signal, time
from dominoes_agents.support.stopping import stoppable

with stoppable():
    for pause in [0, 0.05] * 10:
        if not (child := os.fork()):
            time.sleep(60)
        time.sleep(pause)
        os.kill(child, signal.SIGTERM)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(signal.getsignal, [signal.SIGINT]) is signal.default_int_handler
    signal.raise_signal(signal.SIGTERM)
"""
    process = start_python("-u", "-c", code)
    printed, errors = process.communicate(timeout=PATIENCE * 3)
    assert (printed.split(), errors, process.returncode) == (["-15"] * 20, "", 143)


QUITTERS = """
import sys
from dominoes_agents import Agent

class Chooser:
    def choose(self, view):
        sys.exit()

class Scorer(Agent):
    def score(self, views):
        sys.exit(0)

class Unborn:
    def __init__(self):
        sys.exit()

def function(observations, masks):
    sys.exit()
"""


@pytest.mark.parametrize("agent", ["Chooser", "Scorer", "Unborn", "function"])
@pytest.mark.parametrize(
    "command",
    [
        "arena heavy",
        "advise --leader=0 --hand 6-3 5-5 4-1 2-0 3-3 6-1 1-0 --agent",
        "play --terminal --seed 1 --seat 1 --rule first_leader=seat_zero --opponents",
        "train --out run --evaluation-matches 4 --opponents",
    ],
    ids=lambda command: command.split()[0],
)
def test_an_agent_that_exits_is_an_agent_that_fails(command, agent, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    Path("quitters.py").write_text(QUITTERS)
    with pytest.raises(SystemExit, match=f"quitters:{agent}.*SystemExit"):
        main([*command.split(), f"quitters:{agent}"])


def test_a_module_that_exits_on_import_is_named():
    Path("script.py").write_text("raise SystemExit")
    with pytest.raises(SystemExit, match="cannot load script:agent: SystemExit"):
        main(["arena", "script:agent", "heavy"])
