"""Training runs: their settings, folders, checkpoints and ways of stopping."""

import csv
import dataclasses
import os
import pickle
import tracemalloc
from pathlib import Path

import pytest
import safetensors.torch
import tomli_w
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_agents.learning import train
from dominoes_agents.learning.config import Config
from dominoes_agents.learning.config_file import format_config
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.run.saving import restore
from dominoes_agents.networks import checkpoints
from dominoes_agents.networks.pytorch.weights import read_checkpoint
from dominoes_env import TABLES, DominoesError, Rules
from helpers import contents, house_rules
from training_helpers import SMALL_OPTIONS, config_in, small, steps_of, weights

EXPRESS = TABLES["express-2"]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
    config, rules = config_in(run / "config.toml")
    assert config == small(steps=5000, clip=0.1, hidden=(8,))
    assert Rules.preset(**rules) == TABLES["express-3"]
    assert (run / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert len(list(run.glob("snapshots/*.safetensors"))) == 2
    with (run / "curve.csv").open() as file:
        *_, last = csv.DictReader(file)
    [point] = read_checkpoint(run / "checkpoint.safetensors")[0].curve[-1:]
    assert (int(last["steps"]), last["opponent"]) == (point["steps"], "counter")
    assert [float(last[f"win_rate{end}"]) for end in ("", "_low", "_high")] == point["wins"][
        "counter"
    ]
    board = EventAccumulator(str(run / "tensorboard")).Reload()
    assert board.Scalars("win_rate/counter")[-1].step == steps_of(run) >= 5000
    assert "trained  counter" in capsys.readouterr().out


def test_help_explains_every_field(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    with pytest.raises(SystemExit):
        main(["train", "--help"])
    text = capsys.readouterr().out
    names = [field.name for field in dataclasses.fields(Config) if "_options" not in field.name]
    assert all(f"--{name.replace('_', '-')} " in text for name in names)
    assert "gradients are clipped" in text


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
        ("format = 5", "format 5 is unknown"),
        ("steps = ", "not UTF-8 TOML"),
        pytest.param("steps = " + "[" * 5000, "nested far deeper", id="deep"),
        pytest.param("steps = " + "9" * 5000, "bad.toml: .*digits", id="long"),
        ("[rules]\ncls = 1", "unknown key 'cls'"),
        ("steps = true", "steps is not true or false"),
        ("[rules]\ntarget = true", "target: this rule is not true or false"),
        ("seed = 1\nSeed = 2", "'seed' is given twice"),
        ("hidden = [5000]", "less than or equal to 4096, not 5000$"),
        ("learning_rate = 1e9\nnum_envs = 64", "not finite after 0 steps, .* may help$"),
        ("opponents = ['hevy']", "no agent 'hevy'"),
        ("device = 'toaster'", "cannot use device 'toaster'"),
        ("num_envs = 2\nrollout_steps = 8", "raise num_envs"),
        ("start_from = 'dmc'", "ppo cannot start from dmc"),
        ("start_from = 'nowhere'", "no agent 'nowhere'"),
        ("start_from = 'heavy'", "heavy is no trained network"),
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
        ("--resume run --seed 1 --players 3", "players, seed cannot change"),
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


def test_an_interrupted_run_names_the_folder_that_it_chose():
    def interrupt(learner):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        train(EXPRESS, small(), report=interrupt)
    [folder] = Path("runs").iterdir()
    assert caught.value.__notes__ == [f"The run so far is saved in {folder}"]
    assert steps_of(folder) > 0


def test_a_checkpoint_brings_back_the_optimisers_and_the_schedule():
    config = small(steps=20_000, checkpoint_seconds=0)
    stopped = []

    def stop(learner):
        stopped.append(learner)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(EXPRESS, config, "run", report=stop)
    restored = Learner(EXPRESS, config)
    restore(restored, Path("run/checkpoint.safetensors"))
    assert 0 < restored.progress == stopped[0].progress < 1
    expected = stopped[0].optimiser.state()
    assert all(tensor.any() for tensor in expected.values())
    torch.testing.assert_close(restored.optimiser.state(), expected, rtol=0, atol=0)
    torch.testing.assert_close(restored.critic.state_dict(), stopped[0].critic.state_dict())


def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint():
    def poison(learner):
        learner.critic[0].weight.detach().fill_(3e38)

    with pytest.raises(DominoesError, match=r"not finite.*checkpoint is kept in run"):
        train(EXPRESS, small(steps=20_000, checkpoint_seconds=0), "run", report=poison)
    header, tensors = read_checkpoint(Path("run/checkpoint.safetensors"))
    assert header.steps > 0
    assert all(tensor.abs().max() < 1e3 for tensor in tensors.values())


def test_a_last_step_that_diverges_is_not_saved():
    train(EXPRESS, small(steps=1, minibatches=1), "run")
    Path("run/config.toml").write_text(Path("run/config.toml").read_text().replace("0.017", "1e30"))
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
    assert load_agent("next", EXPRESS).trained_for == EXPRESS.replace(max_rounds=9)


@pytest.mark.parametrize(
    "written", [{"target": 150}, TABLES["draw-2"].to_dict()], ids=["one", "all"]
)
def test_a_rule_that_a_user_wrote_stays_on_another_table(written):
    Path("my.toml").write_text(tomli_w.dumps({"rules": {"variant": "draw"} | written}))
    main(["train", "--config=my.toml", *SMALL_OPTIONS, "--steps=1", "--out=run"])
    rules = Rules.preset(**config_in(Path("run/config.toml"))[1])
    assert rules == EXPRESS.replace(**written | {"variant": "express"})
    assert rules.target == 150


def test_names_in_a_config_or_an_option_may_have_any_letter_case():
    Path("my.toml").write_text('Inputs = "Summary"\nopponents = ["Self"]\n[Rules]\nTie = "Nobody"')
    options = ["--algorithm=DMC", "--rule=Blocked=NOBODY", "--variant=Express", "--steps=1"]
    main(["Train", "--config=my.toml", *SMALL_OPTIONS[1:], *options, "--out=run"])
    config, rules = config_in(Path("run/config.toml"))
    assert (config.algorithm, config.inputs) == ("dmc", "summary")
    assert Rules.preset(**rules) == EXPRESS.replace(tie="nobody", blocked="nobody")


@pytest.mark.parametrize("again", ["--resume=run", "--out=run"])
def test_a_run_killed_before_its_first_checkpoint_can_go_on_or_start_again(again):
    Path("run/snapshots").mkdir(parents=True)
    Path("run/config.toml").write_text(format_config(small(steps=1), EXPRESS))
    Path("run/.0123.partial").write_bytes(b"half a checkpoint")
    main(["train", *SMALL_OPTIONS, "--steps=1", again])
    assert steps_of("run") > 0
    assert not Path("run/.0123.partial").exists()


def test_a_folder_with_only_a_users_config_is_in_use():
    Path("run").mkdir()
    Path("run/config.toml").write_text("steps = 1  # mine")
    with pytest.raises(SystemExit, match="run is in use"):
        main(["train", "--config=run/config.toml", "--out=run"])


def test_a_run_can_guide_champion_and_a_path_is_never_a_built_in_name():
    train(EXPRESS, small(steps=1), "ppo")
    for agent in (load_agent(Path("ppo"), EXPRESS), load_agent("champion@4=./ppo", EXPRESS)):
        assert dict(agent.named_weights())["scorer.0.weight"].tolist() == weights("ppo").tolist()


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
        (lambda content: content.replace(b'"format":"4"', b'"format":"7"'), "format 7"),
        (lambda content: content, "trained for express-2, not for draw-3: players changes"),
    ],
)
def test_a_damaged_or_foreign_checkpoint_is_named(damage, message):
    path = Path("policy.safetensors")
    Learner(EXPRESS, Config()).save(path, overwrite=True)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DominoesError, match=message):
        load_agent(path, TABLES["draw-3"])


def test_a_torch_save_file_is_refused_with_what_is_expected():
    torch.save({"weight": torch.ones(3)}, "model.pt")
    with pytest.raises(DominoesError, match=r"expected a run folder .* module:attribute"):
        load_agent("model.pt", EXPRESS)


@pytest.mark.parametrize("start", ["nothing", "foreign", "ours"])
def test_a_huge_file_is_refused_before_it_is_read(start):
    path = Path("huge.safetensors")
    path.write_bytes(safetensors.torch.save({"a": torch.ones(1)}) * (start == "foreign"))
    if start == "ours":
        Learner(EXPRESS, Config()).save(path, overwrite=True)
    os.truncate(path, 2**28)
    tracemalloc.start()
    try:
        with pytest.raises(DominoesError, match=r"damaged|not a dominoes-rl"):
            read_checkpoint(path)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_a_checkpoint_of_another_environment_version_is_refused(monkeypatch):
    Learner(EXPRESS, Config()).save(Path("old.safetensors"), overwrite=True)
    monkeypatch.setattr(checkpoints, "ENV_VERSION", 1)
    with pytest.raises(DominoesError, match="environment v0, but this is v1"):
        load_agent("old.safetensors", EXPRESS)
