"""Distillation from several teachers, and the recipe that makes the shipped agents with it."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch

from dominoes_agents import load_agent
from dominoes_agents.cli import main
from dominoes_agents.learning import train
from dominoes_agents.networks.checkpoints import open_checkpoint
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_env import DominoesError, VectorEnv
from training_helpers import small

pytestmark = pytest.mark.usefixtures("folder")
ROOT = Path(__file__).parents[3]
DISTIL = "dominoes_agents.learning.distil:iterations"


def distil(folder, steps=8000, mix=(), **options):
    config = small(algorithm=DISTIL, algorithm_options=options, steps=steps, mix=mix)
    return train("express-2", config, folder)


def choices(table):
    envs = VectorEnv(table, 500, seed=0, skip_forced=True)
    envs.reset()
    return envs.views()


def agreement(one, other, table):
    moves = [load_agent(name, table).act(choices(table)) for name in (one, other)]
    return np.mean(moves[0] == moves[1])


def test_a_specialist_teaches_at_its_table_and_the_teacher_at_the_others():
    for seed, name in enumerate(("main", "special"), 1):
        train("express-2", small(steps=1, seed=seed), name)
    options = {"teacher": "main", "specialists": {"draw-2": "special"}, "temperature": 0.01}
    distil("pupil", steps=60_000, mix="draw-2", **options)
    for table, own, other in (("express-2", "main", "special"), ("draw-2", "special", "main")):
        assert agreement("pupil", own, table) > agreement("pupil", other, table) + 0.1


@pytest.mark.parametrize(
    ("specialists", "message"),
    [
        ({"fives-2": "ppo"}, "fives-2 has a specialist, but the run does not play"),
        ({"fives": "ppo"}, "not 'fives'"),
        ({"express-2": 3}, "specialists"),
        ("ppo", "specialists"),
    ],
)
def test_a_specialist_that_could_not_teach_is_refused(specialists, message):
    with pytest.raises(DominoesError, match=message):
        distil("pupil", specialists=specialists)
    assert not Path("pupil").exists()


def test_temperature_softens_the_pupil_and_smoothing_does_not():
    def spread(folder, **options):
        agent = distil(folder, steps=60_000, teacher="ppo", **options).agent()
        views = choices("express-2")
        scores = np.where(views.observe()[1], agent.network_scores(views), np.nan)
        return np.nanstd(scores, axis=1).mean()

    assert spread("smoothed", smoothing=4) > 2 * spread("softened", temperature=4)


def test_the_critic_learns_only_if_it_is_asked_to():
    untrained, left, trained = (
        distil(folder, steps, **options).critic[0].weight
        for folder, steps, options in (
            ("untrained", 1, {}),
            ("left", 8000, {}),
            ("trained", 8000, {"train_critic": True, "share": 0.5}),
        )
    )
    assert torch.equal(left, untrained)
    assert not torch.equal(trained, untrained)


def test_the_documented_recipe_runs_on_the_cpu_and_makes_files_like_the_shipped_ones():
    page = (ROOT / "docs/results/training.md").read_text(encoding="utf-8")
    commands = re.findall(
        r"^dominoes-rl (train --config (?:teacher|generalist|champion).*)", page, re.M
    )
    brief = "--device=cpu --steps=1 --num-envs=160 --rollout-steps=8 --minibatches=1"
    brief += " --evaluations=1 --evaluation-matches=2 --matches=0"
    assert len(commands) == 6
    for command in commands:
        main(shlex.split(f"{re.sub(r' --processes [0-9]+', '', command)} {brief}"))
    runpy.run_path(str(ROOT / "scripts/ship_agents.py"))["ship"](Path("runs"), Path())
    for name in ("generalist", "champion-reader", "champion-playouts"):
        made, shipped = (open_checkpoint(at / f"{name}.safetensors") for at in (Path(), WEIGHTS))
        for section in ("policy", "critic", "muon"):
            assert shapes(made, section) == shapes(shipped, section)
        assert made.header.traits == shipped.header.traits


def shapes(checkpoint, section):
    return {name: array.shape for name, array in checkpoint.arrays(section).items()}
