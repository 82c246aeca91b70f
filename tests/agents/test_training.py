"""Training runs: their settings, folders, checkpoints and ways of stopping."""

import dataclasses
import pickle
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import safetensors.torch
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_agents.learning import checkpoints, train
from dominoes_agents.learning.checkpoints import read_checkpoint
from dominoes_agents.learning.config import Config, read_config
from dominoes_agents.learning.learner import Learner
from dominoes_env import TABLES, DominoesError, Rules
from helpers import house_rules

TRAIN_PY = str(Path(__file__).parents[2] / "train.py")
EXPRESS = TABLES["express-2"]
SMALL = {"num_envs": 64, "minibatches": 4, "evaluations": 1, "evaluation_matches": 4, "threads": 1}
SMALL_OPTIONS = ["--variant=express", "--matches=0"]
SMALL_OPTIONS += [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]


def small(**settings):
    return Config(**SMALL | {"steps": 8000} | settings)


def weights(run):
    return read_checkpoint(Path(run, "policy.safetensors"))[1]["policy.scorer.0.weight"]


def steps_of(run):
    return read_checkpoint(Path(run, "checkpoint.safetensors"))[0].steps


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize("algorithm", ["ppo", "dmc"])
def test_a_short_run_learns_to_beat_heavy(algorithm):
    train(TABLES["draw-2"], small(algorithm=algorithm, steps=100_000), "run")
    assert run_arena(["run", "heavy"], TABLES["draw-2"], 400).results[0].win_rate_ci[0] > 0.8


@pytest.mark.parametrize(("algorithm", "seed"), [("ppo", 8), ("dmc", 3)])
def test_training_takes_house_rules_and_a_mix_of_opponents(algorithm, seed):
    rules = house_rules(seed, players=4, teams=seed == 8, hand_size=3)
    config = small(algorithm=algorithm, opponents=("self", "past", "tips"), evaluations=2)
    learner = train(rules, config, "run")
    assert not torch.equal(weights("run"), learner.snapshots[0]["scorer.0.weight"])
    assert load_agent("run", rules).rules == rules


def test_with_steps_a_seed_repeats_a_run():
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        train(EXPRESS, small(seed=seed, opponents=("past", "random")), name)
    assert torch.equal(weights("a"), weights("b"))
    assert not torch.equal(weights("a"), weights("c"))


def test_the_command_overrides_a_config_and_fills_a_run_folder(capsys):
    Path("my.toml").write_text("\ufeffminutes = 9\nclip = 0.1\n[rules]\nplayers = 3\n", "utf-8")
    main(
        [
            "train",
            "--config=my.toml",
            *SMALL_OPTIONS,
            "--steps=5000",
            "--hidden",
            "8",
            "--matches=6",
        ]
    )
    [run] = Path("runs").iterdir()
    config, rules = read_config(run / "config.toml")
    assert config == small(steps=5000, clip=0.1, hidden=(8,))
    assert Rules.preset(**rules) == TABLES["express-3"]
    assert (run / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert len(list(run.glob("snapshots/*.safetensors"))) == 2
    board = EventAccumulator(str(run / "tensorboard")).Reload()
    assert board.Scalars("win_rate/counter")[-1].step == steps_of(run) >= 5000
    assert "trained  counter" in capsys.readouterr().out


def test_help_explains_every_field(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    with pytest.raises(SystemExit):
        main(["train", "--help"])
    text = capsys.readouterr().out
    assert all(f"--{field.name.replace('_', '-')} " in text for field in dataclasses.fields(Config))
    assert "Gradients are clipped" in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("learning_rat = 0.1", "unknown key 'learning_rat'"),
        ("[rules]\ntargt = 5", "unknown key 'targt'"),
        ("players = 3", r"'players' belongs under \[rules\]"),
        ("learning_rate = nan", "learning_rate"),
        ("num_envs = 0", "num_envs"),
        ("num_envs = 4000000", "at most"),
        ("minutes = 1\nsteps = 1", "not both"),
        ("format = 2", "format 2 is unknown"),
        ("steps = ", "not UTF-8 TOML"),
        ("opponents = ['hevy']", "no agent 'hevy'"),
        ("device = 'toaster'", "cannot use device 'toaster'"),
        ("num_envs = 2\nrollout_steps = 8", "raise num_envs"),
        ("start_from = 'dmc'", "ppo cannot start from dmc"),
        ("start_from = 'nowhere'", "no checkpoint nowhere"),
    ],
)
def test_a_bad_config_is_named_and_makes_no_folder(text, message):
    Path("bad.toml").write_text(text)
    with pytest.raises(SystemExit, match=message):
        main(["train", "--config", "bad.toml", "--out", "run"])
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out run", "run is in use"),
        ("--resume run --learning-rate 0.1 --players 3", "learning_rate, players cannot change"),
        ("--resume run --out other", "its own folder"),
        ("--resume .", "not a run folder"),
    ],
)
def test_an_existing_run_is_never_overwritten(arguments, message):
    train(EXPRESS, small(steps=1), "run")
    before = contents("run")
    with pytest.raises(SystemExit, match=message):
        main(["train", *arguments.split()])
    assert contents("run") == before


def test_a_checkpoint_brings_back_the_optimisers_and_the_schedule():
    config = small(steps=20_000, checkpoint_seconds=0)
    stopped = []

    def stop(learner):
        stopped.append(learner)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(EXPRESS, config, "run", report=stop)
    restored = Learner(EXPRESS, config)
    restored.restore(Path("run/checkpoint.safetensors"))
    assert 0 < restored.progress == stopped[0].progress < 1
    for name, optimiser in restored.optimisers.items():
        expected = stopped[0].optimisers[name].state_dict()["state"]
        assert expected
        torch.testing.assert_close(optimiser.state_dict()["state"], expected, rtol=0, atol=0)
    torch.testing.assert_close(restored.critic.state_dict(), stopped[0].critic.state_dict())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_stopped_run_resumes(stop):
    options = [*SMALL_OPTIONS, "--minutes=0.5", "--checkpoint-seconds=0", "--out=run"]
    with subprocess.Popen(
        [sys.executable, TRAIN_PY, *options],
        stderr=subprocess.PIPE,
        # A test run in the background would hand down its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (Path("run/curve.png").exists() and steps_of("run")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(stop)
        errors = process.communicate()[1].decode()
    assert "Traceback" not in errors
    assert ("--resume run" in errors) == (stop == signal.SIGINT)
    reached = steps_of("run")
    main(["train", "--resume=run", f"--steps={reached + 1}", "--matches=0"])
    assert reached < steps_of("run") <= reached + 64 * 64


def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint():
    def poison(learner):
        learner.critic[0].weight.detach().fill_(3e38)

    with pytest.raises(DominoesError, match="not finite"):
        train(EXPRESS, small(steps=20_000, checkpoint_seconds=0), "run", report=poison)
    header, tensors = read_checkpoint(Path("run/checkpoint.safetensors"))
    assert header.steps > 0
    assert all(tensor.abs().max() < 1e3 for tensor in tensors.values())


def test_a_last_step_that_diverges_is_not_saved():
    train(EXPRESS, small(steps=1, minibatches=1), "run")
    Path("run/config.toml").write_text(Path("run/config.toml").read_text().replace("0.012", "1e30"))
    before = weights("run")
    with pytest.raises(DominoesError, match="not finite"):
        train(EXPRESS, small(minibatches=1, learning_rate=1e30), "run", resume=True)
    assert torch.equal(weights("run"), before)


def test_a_run_that_is_still_training_cannot_be_resumed():
    def resume(learner):
        train(EXPRESS, learner.config, "run", resume=True)

    with pytest.raises(DominoesError, match="another process is training"):
        train(EXPRESS, small(), "run", report=resume)


def test_a_runs_config_on_another_table_takes_that_tables_preset():
    train(TABLES["draw-2"].replace(max_rounds=9), small(steps=1), "run")
    main(["train", "--config=run/config.toml", "--variant=express", "--out=next", "--matches=0"])
    assert load_agent("next", EXPRESS).rules == EXPRESS.replace(max_rounds=9)


def test_a_run_can_guide_champion_and_a_path_is_never_a_built_in_name():
    train(EXPRESS, small(steps=1), "ppo")
    for agent in (load_agent(Path("ppo"), EXPRESS), load_agent("champion@4=./ppo", EXPRESS)):
        assert torch.equal(agent.network.scorer[0].weight, weights("ppo"))


def test_two_processes_train_one_network():
    Path("both.py").write_text(
        "import os, torch\n"
        "from dominoes_agents.cli import main, train\n"
        "real = train.train\n"
        "def keep(*arguments, **options):\n"
        "    learner = real(*arguments, **options)\n"
        "    print(learner.network.scorer[0].weight.tolist(), file=open(os.environ['RANK'], 'w'))\n"
        "    return learner\n"
        "train.train = keep\n"
        f"import runpy; runpy.run_path({TRAIN_PY!r}, run_name='__main__')\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *address]
    subprocess.run([*torchrun, "both.py", *SMALL_OPTIONS, "--steps=1", "--out=run"], check=True)
    assert Path("0").read_text() == Path("1").read_text() == f"{weights('run').tolist()}\n"
    alone = train(EXPRESS, small(steps=1), "alone")
    assert steps_of("run") == pytest.approx(2 * alone.steps, rel=0.05)
    assert not torch.equal(weights("run"), weights("alone"))


def test_exploit_finds_the_weakness_of_heavy(capsys):
    main(["exploit", "heavy", "--variant=express", "--steps=1", "--matches=400", "--threads=1"])
    gain = capsys.readouterr().out.split("The response gains ")[1].split()[0]
    assert float(gain) > 25


def flip_last_byte(content):
    return content[:-1] + bytes([content[-1] ^ 1])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (flip_last_byte, "checksum does not match"),
        (lambda content: content[:-10], "damaged"),
        (lambda content: b"", "damaged"),
        (lambda content: pickle.dumps({"weight": [1.0]}), "not a safetensors file"),
        (lambda content: safetensors.torch.save({"a": torch.ones(1)}), "not a dominoes-rl"),
        (lambda content: content.replace(b'"format":"1"', b'"format":"7"'), "format 7"),
        (lambda content: content, "trained for express-2, not for draw-2"),
    ],
)
def test_a_damaged_or_foreign_checkpoint_is_named(damage, message):
    path = Path("policy.safetensors")
    Learner(EXPRESS, Config()).save_policy(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DominoesError, match=message):
        load_agent(path, TABLES["draw-2"])


def test_a_checkpoint_of_another_environment_version_is_refused(monkeypatch):
    Learner(EXPRESS, Config()).save_policy(Path("old.safetensors"))
    monkeypatch.setattr(checkpoints, "ENV_VERSION", 1)
    with pytest.raises(DominoesError, match="environment v0, but this is v1"):
        load_agent("old.safetensors", EXPRESS)
