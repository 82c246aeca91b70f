"""Any program as an agent, and any agent as a program."""

import copy
import gc
import io
import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from dominoes_agents import AgentError, load_agent
from dominoes_agents.arena import MatchError, run_arena
from dominoes_agents.cli import main
from dominoes_agents.interactive.live_match import LiveMatch
from dominoes_agents.loading.names import read_lineup, read_name
from dominoes_agents.support.commands import as_command
from dominoes_agents.web.offer import Offer
from dominoes_env import ALL_TABLES, DominoesError, Game, VectorEnv, View
from helpers import play_randomly, start_python
from training_helpers import SMALL_OPTIONS

pytestmark = pytest.mark.usefixtures("folder")
EXPRESS = ALL_TABLES["express-2"]
JS_BOT = Path(__file__).parents[3] / "examples" / "bot.js"
BOT = """
import json, os, subprocess, sys, time
def note(pid): print(pid, file=open("pids", "a"), flush=True)
note(os.getpid())
for number, line in enumerate(sys.stdin):
    answer = json.dumps({{"move": json.loads(line)["legal_moves"][0], "more": 1}})
    if number == {after}:
        print("my last words", file=sys.stderr, flush=True)
        {fault}
    print(answer, flush=True)
{ending}
"""


def program(fault="pass", after=3, ending=""):
    Path("bot.py").write_text(BOT.format(fault=fault, after=after, ending=ending))
    return f"program={shlex.quote(sys.executable)} bot.py"


def still_running():
    """Those that the bot noted. One whose parent has gone may wait a moment to be buried."""
    for _ in range(100):
        pids = ",".join(Path("pids").read_text().split())
        states = subprocess.run(["ps", "-o", "stat=", "-p", pids], capture_output=True).stdout
        if not (running := [state for state in states.split() if not state.startswith(b"Z")]):
            break
        time.sleep(0.02)
    return running


def first(observations, masks):
    return masks.argmax(axis=1)


def some_views(count=8):
    envs = VectorEnv(EXPRESS, count, seed=0, skip_forced=True)
    envs.reset()
    for _ in range(5):
        envs.step(envs.sample_actions())
    return envs.views()


@pytest.mark.parametrize("table", ["draw-2", "fives-pairs"])
def test_a_program_plays_as_the_same_policy_does_in_python(table):
    outside, inside = (
        run_arena({"it": agent, "heavy": "heavy"}, ALL_TABLES[table], 20).results
        for agent in (program(), first)
    )
    assert outside == inside
    assert not still_running()


def test_the_javascript_example_enters_the_arena_and_beats_random():
    name = f"program=node {shlex.quote(str(JS_BOT))},label=js"
    main(["arena", name, "random", "--table", "draw-2", "fives-2", "--matches=100", "--json=r"])
    tables = json.loads(Path("r").read_text())["tables"]
    assert [table["results"][0]["verdict"] for table in tables] == ["stronger"] * 2


def test_more_positions_than_a_pipe_holds_are_in_flight():
    views, talkative = some_views(3000), "print('x' * 10**6, file=sys.stderr)"
    assert np.array_equal(
        load_agent(program(talkative), EXPRESS).act(views), first(*views.observe())
    )


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("sys.exit(3)", "ended with exit status 3"),
        ("os.kill(os.getpid(), 9)", "ended with signal 9"),
        ("os.close(1); time.sleep(99)", "closed its output"),
        ("os.close(0); time.sleep(99)", "no answer within its timeout of 2 s"),
        ("note(subprocess.Popen(['sleep', '99']).pid); time.sleep(99)", "no answer within"),
        (
            "while True: print('my last words', file=sys.stderr); time.sleep(0.01)",
            "no answer within",
        ),
        ("while True: print('x' * 999, end='')", "a line of more than 65,536 bytes"),
        ("while True: print(answer)", "more lines than it was sent"),
        ("answer = 'hello'", "answered 'hello', which is not like"),
        ("answer = '[' * 9999", "which is not like"),
        ("sys.stdout.buffer.write(b'\\xff')", "which is not like"),
        ("answer = '{\"move\": 20}'", "which is not like"),
        ('answer = \'{"move": "9-9"}\'', "played illegally: seat . cannot play 9-9"),
        ('answer = \'{"error": "no idea"}\'', "answered with an error: no idea"),
    ],
)
def test_a_program_that_fails_is_named_with_its_last_words_and_the_position(fault, words):
    timeout = 2 if "no answer" in words else 60
    with pytest.raises(MatchError, match=f"^mine .*({words})") as caught:
        run_arena(
            [f"{program(fault)},timeout={timeout},grace=0.5,label=mine", "heavy"], EXPRESS, 40
        )
    said, position = str(caught.value).split("\nThe position: ")
    assert "my last words" in said.partition("Its last error output: ")[2]
    game = Game.from_record(caught.value.record)
    assert View.from_dict(json.loads(position)) == game.view(game.current_player)
    assert not still_running()


def test_a_spare_line_is_not_taken_for_the_next_answer():
    agent, view = load_agent(program("answer += '\\n' + answer", after=0), EXPRESS), some_views(1)
    with pytest.raises(AgentError, match="more lines than it was sent positions"):  # noqa: PT012
        agent.act(view)
        time.sleep(0.5)
        agent.act(view)


@pytest.mark.parametrize("when", ["== 3", ">= 0"])
def test_a_program_that_answers_twice_is_told_so_and_not_blamed_for_the_move(when):
    name = program()
    Path("bot.py").write_text(
        BOT.replace("== {after}", when).format(fault="print(answer)", ending="")
    )
    with pytest.raises(AgentError, match=r"^wrote more lines than it was sent positions"):
        load_agent(name, EXPRESS).act(some_views(200))


SAVES_SLOWLY = "time.sleep(0.7); print('x' * 10**6); print('saved it', file=sys.stderr)"


def test_a_programs_log_reaches_the_user_and_it_has_time_to_save(capsys):
    main(["arena", program(ending=SAVES_SLOWLY), "heavy", "--matches=4"])
    assert {"my last words", "saved it"} <= set(capsys.readouterr().err.splitlines())
    load_agent(program(ending=SAVES_SLOWLY), EXPRESS).act(some_views())
    assert capsys.readouterr().err == "my last words\nsaved it\n"


@pytest.fixture
def sigusr1_as_ctrl_c():
    """Tests that run in the background do not hear the real one."""
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    yield
    signal.signal(signal.SIGUSR1, before)


@pytest.mark.usefixtures("sigusr1_as_ctrl_c")
def test_a_program_that_is_interrupted_with_a_full_pipe_gets_whole_lines_and_saves(capsys):
    interrupts = f"time.sleep(0.3); os.kill(os.getppid(), {signal.SIGUSR1:d}); time.sleep(0.2)"
    with pytest.raises(KeyboardInterrupt):
        load_agent(program(interrupts, ending=SAVES_SLOWLY), EXPRESS).act(some_views(3000))
    assert capsys.readouterr().err == "my last words\nsaved it\n"


def test_half_a_line_of_log_does_not_upset_a_terminals_progress_bar(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    name = program("os.write(2, b'[/half]'); time.sleep(0.2); os.write(2, b' whole\\n')")
    run_arena([name, "heavy"], EXPRESS, 4, progress=True)
    assert "[/half] whole" in capsys.readouterr().err


def test_a_program_that_does_not_end_is_killed_after_its_grace(capsys):
    load_agent(program(ending="time.sleep(99)"), EXPRESS, grace=0.2).act(some_views())
    assert "was killed 0.2 s after its input was closed" in capsys.readouterr().err
    assert not still_running()


@pytest.mark.usefixtures("sigusr1_as_ctrl_c")
def test_ctrl_c_while_programs_end_kills_them_all(capsys):
    name = program(ending="open(f'ending-{os.getpid()}', 'w'); time.sleep(99)") + ",grace=60"

    def interrupt():
        while len(list(Path().glob("ending-*"))) < 2:
            time.sleep(0.02)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    def command():
        with as_command():
            agents = [load_agent(name, EXPRESS) for _ in range(2)]
            for agent in agents:
                agent.act(some_views())
            threading.Thread(target=interrupt, daemon=True).start()

    with pytest.raises(KeyboardInterrupt):
        command()
    assert not still_running()
    assert "was killed" not in capsys.readouterr().err


def test_a_plus_or_comma_in_a_path_stays_in_the_command():
    Path("c++").mkdir()
    Path("c++/a,b.py").touch()
    partners = ["program=python c++/a,b.py --model=c++/a,b.py", "heavy"]
    assert [name.text for name in read_lineup("+".join(partners))] == partners
    assert [name.text for name in read_lineup(partners[0])] == partners[:1]
    with pytest.raises(DominoesError, match=r"joins partners.*Quote a word"):
        read_lineup("program=python d++/missing.py")


def test_a_random_program_is_told_what_a_program_can_do_about_it():
    name = program()
    Path("bot.py").write_text(
        BOT.format(fault="pass", after=-1, ending="").replace("[0]", "[-(number % 7 == 0)]")
    )
    with pytest.raises(SystemExit, match="let the position alone decide its move"):
        main(["exploit", name, "--method=exact", "--table=express-tiny"])


def test_a_failure_keeps_the_finished_results_and_ends_every_program():
    failing = program("sys.argv[1:] and sys.exit(1)", after=1500)
    outputs = ["--json=r.json", "--records=r.jsonl", "--episode=round", "--matches=2000"]
    with pytest.raises(SystemExit, match=r"bot\.py fail ended with exit status 1"):
        main(["arena", f"{failing} fail", failing, *outputs])
    written = json.loads(Path("r.json").read_text())
    assert not written["complete"]
    # The two play alike, so each deal gives one record.
    assert written["results"][0]["matches"] == 2 * len(Path("r.jsonl").read_text().splitlines()) > 0
    assert not still_running()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_command_leaves_no_child(stop):
    name = program("open('stalled', 'w'); time.sleep(99)") + ",grace=0.1"
    with start_python("-m", "dominoes_agents", "arena", name, "heavy") as arena:
        while not Path("stalled").exists() and arena.poll() is None:
            time.sleep(0.05)
        arena.send_signal(stop)
        arena.communicate()
    assert arena.returncode == 128 + stop
    assert not still_running()


def test_a_copy_has_a_child_of_its_own_which_ends_with_it(folder):
    agent, views = load_agent(program(), EXPRESS), some_views()
    expected = agent.act(views)
    twin = copy.deepcopy(agent)
    os.chdir("..")
    assert np.array_equal(twin.act(views), expected)
    os.chdir(folder)
    assert len(Path("pids").read_text().split()) == 2
    del agent, twin
    gc.collect()
    assert not still_running()


def test_no_shell_reads_the_command():
    agent = load_agent(f"{program()} '; touch a' > b $(touch c)", EXPRESS)
    agent.act(some_views())
    assert {path.name for path in Path().iterdir()} == {"bot.py", "pids"}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("program=", "its first word must be a command"),
        ("program=no-such-command x", "its first word must be a command"),
        ("program=node 'bot.js", "No closing quotation"),
        ("program=node,timeout=0", "timeout must be seconds"),
        ("program=node,timeout=soon", "timeout must be seconds"),
        ("program=node,grace=-1", "grace must be seconds"),
        ("program=node,depth=2", "has no option 'depth'"),
    ],
)
def test_a_command_that_cannot_run_is_refused_on_loading(name, words):
    with pytest.raises(DominoesError, match=words):
        load_agent(name, EXPRESS)


def test_no_output_replaces_the_programs_file():
    with pytest.raises(SystemExit, match=r"cannot write bot\.py: this command reads it"):
        main(["arena", program(), "heavy", "--json=bot.py"])


def test_a_person_can_play_a_program():
    live = LiveMatch(EXPRESS.replace(max_rounds=1), 0, [program()], seed=0)
    live.reply_until_own_turn()
    while not live.game.is_over:
        live.reply_until_own_turn(after=live.hint(program()).moves[0].move)
    assert Path("pids").exists()


def test_a_page_cannot_name_a_program():
    holders = "{}", "champion={}", "champion,policy={}", 'dominoes_agents:Mixture,members=["{}"]'
    for name in (holder.format(program()) for holder in holders):
        assert read_name(name).starts_program
        with pytest.raises(DominoesError, match="must be one of"):
            Offer(["heavy"]).require("agent", name, EXPRESS)
    assert not read_name("champion=ppo").starts_program


def answers(monkeypatch, capsys, agent, lines):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\n".join(lines))))
    main(["bot", agent])
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def position_at(table, seed=0):
    game = play_randomly(Game(ALL_TABLES[table], seed), 4, seed)
    return game.view(game.current_player)


def as_line(view, **changes):
    return json.dumps(view.to_dict() | changes).encode()


@pytest.mark.parametrize("name", ["generalist", "ppo"])
def test_bot_answers_with_the_agents_move_and_values_at_any_table(monkeypatch, capsys, name):
    views = [position_at(table) for table in ALL_TABLES]
    given = answers(monkeypatch, capsys, name, map(as_line, views))
    for view, answer in zip(views, given, strict=True):
        agent = load_agent(name, view.rules)
        assert answer["move"] == str(agent.choose(view)) == next(iter(answer["values"]))
        assert answer["values"] == {str(move): one for move, one in agent.move_values(view).items()}


def test_bot_answers_a_bad_line_with_an_error_and_goes_on(monkeypatch, capsys):
    view = position_at("express-2")
    stuck = {"rules": {"hand_size": 2}, "seat": 0, "hand": "10 20", "events": [[1, "play", "6-6"]]}
    bad = {
        b"": "must be JSON",
        b"\xff{": "must be JSON",
        b"[" * 60_000: "must be JSON",
        b"[]": "is a JSON object",
        b" " * 10**6: "65,536 bytes at most",
        as_line(view, leader=1 - view.leader): "impossible position",
        as_line(Game(EXPRESS, 0, leader=0).view(1)): "seat 0 is on turn, not you",
        as_line(position_at("fives-2")): "no dmc weights",
        json.dumps(stuck).encode(): "you must draw",
    }
    saved_on_windows = b"\xef\xbb\xbf" + as_line(view) + b"\r"
    *errors, good = answers(monkeypatch, capsys, "dmc", [*bad, saved_on_windows])
    for error, words in zip(errors, bad.values(), strict=True):
        assert words in error["error"]
    assert good["move"] == str(load_agent("dmc", EXPRESS).choose(view))


@pytest.mark.parametrize("agent", ["random", "search@5", "heavy,noise=0.9"])
def test_bot_keeps_no_state(monkeypatch, capsys, agent):
    views = some_views(30)
    lines = list(map(as_line, views))
    forwards = answers(monkeypatch, capsys, agent, lines)
    assert forwards == answers(monkeypatch, capsys, agent, lines[::-1])[::-1]
    made = zip(views, forwards, strict=True)
    assert {0, 1} <= {view.to_dict()["legal_moves"].index(one["move"]) for view, one in made}


def test_what_an_agent_prints_is_no_answer(monkeypatch, capsys):
    Path("own.py").write_text("def loud(seen, masks): print('hm'); return masks.argmax(axis=1)")
    [answer] = answers(monkeypatch, capsys, "own:loud", [as_line(position_at("draw-2"))])
    assert "move" in answer


def test_bot_is_a_program_for_the_arena():
    name = f"program={shlex.quote(sys.executable)} -m dominoes_agents bot generalist,timeout=300"
    outside, inside = (
        run_arena({"it": agent, "heavy": "heavy"}, EXPRESS, 4).results
        for agent in (name, "generalist")
    )
    assert outside == inside


def test_a_program_is_a_training_opponent_but_a_stored_one_does_not_start():
    name = program()
    main(["train", "--opponents", name, "--steps=2000", "--out=run", *SMALL_OPTIONS])
    assert not still_running()
    Path("pids").unlink()
    with pytest.raises(SystemExit, match="a stored name never runs any"):
        main(["train", "--resume=run", "--steps=4000"])
    main(["arena", "run", "heavy", "--table=express-2", "--matches=2"])
    assert not Path("pids").exists()
    main(["train", "--resume=run", "--steps=9000", "--opponents", name, "--matches=0"])
    assert Path("pids").exists()


def test_a_program_is_as_exploitable_as_the_same_policy_in_python():
    Path("own.py").write_text("def first(seen, masks): return masks.argmax(axis=1)")
    found = []
    for agent in (program(), "own:first"):
        main(["exploit", agent, "--method=exact", "--table=express-tiny", "--json=r.json"])
        found.append(json.loads(Path("r.json").read_text())["exploitability"])
    assert found[0] == found[1] > 0
