"""Every setting of a run is used or refused, the same from the command and from Python."""

import copy
import dataclasses
import pickle
import shlex
import shutil
from pathlib import Path

import pytest

from dominoes_agents import load_agent
from dominoes_agents.cli import main
from dominoes_agents.learning import Config, train
from dominoes_env import ALL_TABLES, DominoesError
from helpers import contents
from training_helpers import SMALL, SMALL_OPTIONS, config_in, small, steps_of

pytestmark = pytest.mark.usefixtures("folder")
STORED = Path(__file__).parents[2] / "stored"


def command(options):
    main(["train", *SMALL_OPTIONS, "--steps=1", "--out=run", *shlex.split(options)])
    return config_in("run/config.toml")[0]


def as_options(settings):
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in settings.items())


@pytest.mark.parametrize(
    ("settings", "algorithm"),
    [
        ({}, "playouts"),
        ({"opponents": "heavy"}, "playouts"),
        ({"entropy": 0.05}, "ppo"),  # which is its default
        ({"credit": "match"}, "ppo"),
        ({"epsilon": 0.9}, "dmc"),
        ({"credit": "match", "final_epsilon": 0.1}, "dmc"),
    ],
)
def test_the_default_algorithm_is_the_first_that_uses_every_given_setting(settings, algorithm):
    assert Config(**settings).algorithm == command(as_options(settings)).algorithm == algorithm


@pytest.mark.parametrize(
    ("settings", "unused"),
    [
        ({"algorithm": "playouts", "entropy": 5}, "entropy"),
        ({"algorithm": "playouts", "entropy": 0.05}, "entropy"),
        ({"algorithm": "playouts", "credit": "match"}, "credit"),
        ({"algorithm": "ppo", "epsilon": 0.9}, "epsilon"),
        ({"algorithm": "dmc", "gae_lambda": 0.9}, "gae.lambda"),
        ({"clip": 0.1, "epsilon": 0.9}, "epsilon"),
        ({"network": "nets:Any", "hidden": 8}, "hidden"),
        ({"network": "nets:Any", "inputs": "whole"}, "inputs"),
        ({"reward": "win", "credit": "round"}, "credit"),
        ({"algorithm": "ppo", "episode": "round", "credit": "match"}, "credit"),
    ],
)
def test_a_setting_that_would_have_no_effect_is_refused(settings, unused):
    with pytest.raises(DominoesError, match=f"^{unused} would have no effect"):
        Config(**settings)
    with pytest.raises(SystemExit, match=f"--{unused} would have no effect"):
        command(as_options(settings))
    assert not Path("run").exists()


def reads_clip(learner, collector):
    while True:
        learner.descend(learner.config.clip * learner.critic_loss(collector.collect()))
        yield


def test_a_users_algorithm_must_read_the_settings_that_it_is_given():
    learner = train("express-2", small(algorithm=reads_clip, clip=0.1), "read")
    assert learner.config == small(algorithm=reads_clip, clip=0.1)
    with pytest.raises(DominoesError, match=r"without reading learner\.config\.entropy"):
        train("express-2", small(algorithm=reads_clip, clip=0.1, entropy=5), "unread")
    assert not Path("unread").exists()


def takes_minibatches(learner, collector):
    while True:
        for batch in collector.collect().minibatches():
            learner.descend(learner.critic_loss(batch))
        yield


def test_a_users_algorithm_uses_epochs_by_taking_minibatches():
    learner = train("express-2", small(algorithm=takes_minibatches, epochs=3, steps=1), "used")
    assert learner.gradient_steps == 3 * learner.config.minibatches
    with pytest.raises(DominoesError, match="epochs would have no effect"):
        train("express-2", small(algorithm=reads_clip, epochs=3), "unused")


@pytest.mark.parametrize(
    "settings", [{"learning_rate": -1}, {"critic": "all"}, {"minutes": 1, "steps": 1}]
)
def test_a_config_is_checked_when_it_is_made(settings):
    with pytest.raises(DominoesError, match=next(iter(settings))):
        Config(**settings)


def test_one_entry_stands_for_a_list():
    agent = load_agent("tips", ALL_TABLES["express-2"])
    config = Config(opponents="counter", evaluate=agent, mix="all", hidden=8, start_from=Path("a"))
    assert (config.opponents, config.evaluate) == (("counter",), (agent,))
    assert (config.mix, config.hidden, config.start_from) == (("all",), (8,), "a")


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.deepcopy,
        dataclasses.replace,
        lambda config: pickle.loads(pickle.dumps(config)),
        lambda config: Config(**vars(config)),
    ],
)
def test_a_copy_of_a_config_does_not_take_its_defaults_for_given(duplicate):
    twin = duplicate(config := Config(algorithm="ppo,share=1", seed=3))
    assert twin == config
    assert twin.updated(algorithm="dmc", algorithm_options={}).seed == 3


def test_a_config_file_is_held_to_the_same_rule_but_an_older_format_still_opens(capsys):
    settings = 'algorithm = "playouts"\nentropy = 5'
    for head in ("", "format = 4\n"):
        Path("mine.toml").write_text(head + settings)
        with pytest.raises(SystemExit, match="entropy would have no effect"):
            command("--config mine.toml")
    Path("mine.toml").write_text(f"format = 3\n{settings}")
    assert command("--config mine.toml").algorithm == "playouts"
    assert "The config's entropy is left out" in capsys.readouterr().err


@pytest.mark.parametrize(("head", "algorithm"), [("", "ppo"), ("format = 4", "playouts")])
def test_an_older_config_that_names_no_algorithm_still_means_ppo(head, algorithm):
    Path("mine.toml").write_text(f"{head}\nseed = 3")
    assert command("--config mine.toml").algorithm == algorithm


def test_another_algorithm_displaces_a_configs_settings_and_says_so(capsys):
    Path("mine.toml").write_text("format = 4\nclip = 0.1")
    assert command("--config mine.toml --algorithm dmc").algorithm == "dmc"
    assert "The config's clip is left out" in capsys.readouterr().err


def test_a_released_run_that_was_given_an_unused_setting_resumes():
    config = Path(shutil.copytree(STORED / "run-3-playouts", "run"), "config.toml")
    config.write_text(config.read_text().replace("\nentropy = 0.05", "\nentropy = 5.0"))
    before = steps_of("run")
    main(["train", "--resume=run", f"--steps={before + 1}", "--matches=0"])
    assert steps_of("run") > before


def test_a_resumed_run_keeps_its_algorithm_where_none_is_named():
    train("express-2", small(steps=1), "run")
    longer = Config(**SMALL, steps=steps_of("run") + 1)
    assert train("express-2", longer, "run", resume=True).config.algorithm == "ppo"


TRAP = "open('imported', 'w').close()\nfrom dominoes_agents.learning.ppo import iterations\n"


@pytest.mark.parametrize("door", ["--resume run", "--config run/config.toml --out next"])
@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("algorithm", "trap:iterations"),
        ("algorithm", "trap:iterations,share=1"),
        ("network", "trap:Network"),
        ("start_from", "run,network=trap:Network"),
        ("opponents", "trap:Agent"),
        ("opponents", "champion=trap:Agent"),
        ("partners", r'run,network="trap\u003aNetwork"'),
        ("evaluate", "PROGRAM=touch imported"),
    ],
)
def test_a_run_folder_runs_no_code_that_was_not_typed_again(door, setting, value):
    Path("trap.py").write_text(TRAP)
    config = Path(shutil.copytree(STORED / "run-3-playouts", "run"), "config.toml")
    config.write_text(f"{setting} = '{value}'")
    before = contents("run")
    with pytest.raises(SystemExit) as refusal:
        main(["train", *door.split()])
    suggested = shlex.split(str(refusal.value).splitlines()[-1])
    flag = f"--{setting.replace('_', '-')}"
    assert suggested == ["dominoes-rl", "train", *door.split(), flag, value]
    assert (Path("imported").exists(), contents("run")) == (False, before)


def test_the_command_in_the_message_resumes_the_run():
    Path("trap.py").write_text(TRAP)
    command("--algorithm trap:iterations,share=1 --opponents self heavy")
    before = steps_of("run")
    with pytest.raises(SystemExit) as refusal:
        main(["train", "--resume=run", f"--steps={before + 1}", "--matches=0"])
    main(shlex.split(str(refusal.value).splitlines()[-1])[1:])
    assert steps_of("run") > before


def test_resuming_from_python_imports_nothing_that_only_the_folder_names():
    Path("trap.py").write_text(TRAP)
    train("express-2", config := small(start_from="ppo", steps=1), "run")
    stored = Path("run/config.toml")
    stored.write_text('network = "trap:Network,width=1"\n' + stored.read_text())
    with pytest.raises(DominoesError, match="network cannot change"):
        train("express-2", config, "run", resume=True)
    assert not Path("imported").exists()
