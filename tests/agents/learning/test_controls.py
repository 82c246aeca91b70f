"""The trainer's controls: optimisers, schedules, stopping, saving and what is logged."""

import csv
import dataclasses
import functools
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dominoes_agents import load_agent
from dominoes_agents.cli import main
from dominoes_agents.learning import Config, Learner, train
from dominoes_agents.networks.checkpoints import open_checkpoint
from dominoes_env import ALL_TABLES, DominoesError, Layout, VectorEnv
from training_helpers import SMALL_OPTIONS, config_in, small, steps_of, weights

pytestmark = pytest.mark.usefixtures("folder")
EXPRESS = ALL_TABLES["express-2"]


def rows_of(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


def first_step(**settings):
    """How far one gradient step moves the critic's last bias, half way through a run."""
    learner = Learner(EXPRESS, small(**settings))
    bias, learner.steps = learner.critic[-2].bias, learner.config.steps // 2
    before = bias.item()
    learner.descend(-0.5 * bias.sum())
    return bias.item() - before


def plain_descent(parameters):
    return torch.optim.SGD(parameters, lr=0.4)


@pytest.mark.parametrize(
    ("settings", "step"),
    [
        ({}, 0.017 / 2),
        ({"schedule": "Constant"}, 0.017),
        ({"schedule": lambda progress: progress**3, "learning_rate": 0.8}, 0.1),
        ({"optimiser": "adam"}, 0.003 / 2),
        ({"optimiser": plain_descent}, 0.5 * 0.4 / 2),
        ({"optimiser": plain_descent, "max_grad_norm": 0.1, "schedule": "constant"}, 0.1 * 0.4),
        ({"optimiser": "torch.optim:SGD", "learning_rate": 2}, 0.5 * 2 / 2),
    ],
)
def test_a_step_follows_the_optimiser_the_learning_rate_and_the_schedule(settings, step):
    assert first_step(**settings) == pytest.approx(step, rel=1e-3)


def test_adam_is_torchs_adam_for_every_parameter():
    for name, optimiser in (("ours", "adam"), ("torchs", torch.optim.Adam)):
        train(EXPRESS, small(optimiser=optimiser, learning_rate=0.003, steps=1), name)
    train(EXPRESS, small(learning_rate=0.003, steps=1), "muon")
    torch.testing.assert_close(weights("ours"), weights("torchs"), atol=1e-4, rtol=0)
    assert (weights("ours") - weights("muon")).abs().max() > 0.003


class Counting(torch.optim.SGD):
    def step(self):
        for parameter in self.param_groups[0]["params"]:
            self.state[parameter]["count"] = self.state[parameter].get("count", 0) + 1
        super().step()


def test_an_own_optimiser_gets_its_state_back_on_resuming():
    make = functools.partial(Counting, lr=0.01, momentum=0.9)
    first = train(EXPRESS, small(optimiser=make, steps=1), "run").optimiser.state()
    restored = train(EXPRESS, small(optimiser=make, steps=1), "run", resume=True).optimiser.state()
    torch.testing.assert_close(restored, first, rtol=0, atol=0)
    longer = train(EXPRESS, small(optimiser=make, steps=steps_of("run") + 1), "run", resume=True)
    assert longer.optimiser.state()["own.critic.0.bias.count:number"] == 8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"optimiser": "sgd"}, "optimiser must be muon or adam or module:function, not 'sgd'"),
        ({"optimiser": lambda parameters: 3}, "must return a torch optimiser, not int"),
        ({"optimiser": lambda: 3}, r"\(parameters\) failed: TypeError"),
        ({"schedule": "cosine"}, "schedule must be linear or constant or module:function"),
        ({"schedule": lambda progress: -1}, "a factor of 0 or more, but at 0 it gave -1"),
        ({"schedule": lambda progress: None}, "failed to give a number"),
        ({"optimiser": torch.optim.SGD([torch.ones(1)])}, "a function that makes one"),
        ({"learning_rate": None}, "muon needs a learning_rate"),
        ({"keep_best": "win_rate/tips"}, "one of win_rate/heavy, win_rate/counter, not"),
    ],
)
def test_a_bad_control_is_named_and_leaves_nothing(settings, message):
    with pytest.raises(DominoesError, match=message):
        train(EXPRESS, small(**settings), "run")
    assert not Path("run").exists()


def test_a_resumed_run_takes_a_new_learning_rate_and_then_keeps_it():
    main(["train", *SMALL_OPTIONS, "--optimiser=Adam", "--steps=1", "--out=run"])
    for more in (["--learning-rate=0.25", "--schedule=constant"], []):
        main(["train", "--resume=run", f"--steps={steps_of('run') + 1}", "--matches=0", *more])
    rates = EventAccumulator("run/tensorboard").Reload().Scalars("train/learning_rate")
    assert [one.value for one in rates] == pytest.approx([0.003, 0.25, 0.25])
    with pytest.raises(SystemExit, match="optimiser cannot change"):
        main(["train", "--resume=run", "--optimiser=muon"])


def test_a_run_resumed_from_python_keeps_what_is_not_given_and_takes_what_is():
    config = small(steps=1, schedule="constant", learning_rate=0.001)
    train(EXPRESS, config, "run")
    kept = train(EXPRESS, small(steps=steps_of("run") + 1, num_envs=32), "run", resume=True).config
    assert (kept.schedule, kept.learning_rate, kept.num_envs) == ("constant", 0.001, 32)
    changed = dataclasses.replace(config, steps=steps_of("run") + 1, learning_rate=0.017)
    assert train(EXPRESS, changed, "run", resume=True).metrics["train/learning_rate"] == 0.017


def test_a_run_with_functions_from_python_says_how_it_resumes():
    momentum = functools.partial(torch.optim.SGD, momentum=0.9)
    config = small(steps=1, optimiser=momentum, schedule=lambda progress: 1)
    train(EXPRESS, config, "run")
    with pytest.raises(SystemExit, match="Give it again from Python"):
        main(["train", "--resume=run"])
    with pytest.raises(DominoesError, match="a schedule of your own"):
        train(EXPRESS, small(optimiser=momentum), "run", resume=True)
    another = config.updated(optimiser=functools.partial(torch.optim.Adam))
    with pytest.raises(DominoesError, match="stored state does not fit the optimiser"):
        train(EXPRESS, another, "run", resume=True)


@pytest.mark.parametrize(
    "changes",
    [
        {"optimiser": "adam"},
        {"optimiser": plain_descent},
        {"optimiser": plain_descent, "learning_rate": 0.017},
        {"device": "cuda"},
        {"device": "cuda", "num_envs": 512},
        {"entropy": 0.05},
    ],
)
def test_a_replaced_config_is_the_one_that_would_be_made_with_those_changes(changes):
    replaced = dataclasses.replace(Config(seed=3), **changes)
    assert (replaced, replaced.given) == (Config(seed=3, **changes), {"seed", *changes})


def test_a_given_learning_rate_keeps_the_ratios_of_an_optimisers_groups():
    def slow_last(parameters):
        groups = [{"params": parameters[:-1]}, {"params": parameters[-1:], "lr": 0.1}]
        return torch.optim.SGD(groups, lr=1)

    step = first_step(optimiser=slow_last, learning_rate=2, schedule="constant")
    assert step == pytest.approx(0.5 * 0.2, rel=1e-3)


def test_stop_ends_the_run_after_its_rollout_and_it_can_be_resumed():
    reports = []

    def stop_at_second(learner):
        reports.append(learner.steps)
        if len(reports) == 2:
            learner.stop()

    learner = train(EXPRESS, small(steps=20_000), "run", report=stop_at_second)
    assert (len(reports), learner.steps, steps_of("run")) == (2, reports[1], reports[1])
    assert [row["steps"] for row in rows_of("run/curve.csv")][-1] == str(learner.steps)
    assert torch.equal(weights("run"), learner.network.scorer[0].weight)
    assert train(EXPRESS, small(steps=20_000), "run", resume=True).progress == 1


def test_save_writes_an_agent_and_replaces_only_its_own_files():
    learner = train(EXPRESS, small(), report=lambda one: one.save("kept/latest.safetensors"))
    envs = VectorEnv(EXPRESS, 50, seed=0)
    envs.reset()
    saved = load_agent("kept/latest.safetensors", EXPRESS)
    assert np.array_equal(saved.score(envs.views()), learner.agent().score(envs.views()))
    other = Learner(EXPRESS, small())
    with pytest.raises(DominoesError, match=r"exists already.*overwrite=True"):
        other.save("kept/latest.safetensors")
    other.save("kept/latest.safetensors", overwrite=True)
    assert open_checkpoint(Path("kept/latest.safetensors")).header.steps == 0


def test_a_resumed_run_saves_over_its_own_file_in_its_folder():
    def save(learner):
        learner.save(learner.folder / "mine.safetensors")

    train(EXPRESS, small(steps=1), "run", report=save)
    learner = train(EXPRESS, small(steps=steps_of("run") + 1), "run", resume=True, report=save)
    assert open_checkpoint(Path("run/mine.safetensors")).header.steps == learner.steps
    with pytest.raises(DominoesError, match="run is a folder"):
        learner.save("run")


def test_the_best_evaluation_is_kept_though_later_ones_are_worse():
    def learn_then_spoil(learner):
        if learner.progress > 0.5:
            learner.network.scorer[-2].weight.detach().mul_(-1)
            learner.stop()

    settings = {"evaluations": 6, "evaluation_matches": 200, "keep_best": "Win_Rate/heavy"}
    config = small(steps=30_000, **settings)
    train(EXPRESS, config, "run", report=learn_then_spoil)
    curve = train(EXPRESS, config.updated(learning_rate=1e-6), "run", resume=True).curve
    best = max(curve, key=lambda point: point["wins"]["heavy"][0])
    assert curve[0]["steps"] < best["steps"] < curve[-1]["steps"]
    assert open_checkpoint(Path("run/best.safetensors")).header.steps == best["steps"]


def test_the_least_exploitability_is_the_best():
    settings = {"evaluate": "exploitability", "keep_best": "exploitability", "evaluations": 3}
    curve = train("express-tiny", small(steps=12_000, **settings), "run").curve
    best = min(curve, key=lambda point: point["exploitability"]["sampled"])
    assert open_checkpoint(Path("run/best.safetensors")).header.steps == best["steps"] > 0


@pytest.mark.parametrize("algorithm", ["ppo", "playouts"])
def test_the_divergence_grows_with_the_learning_rate(algorithm):
    slow, fast = (
        train(EXPRESS, small(algorithm=algorithm, steps=1, learning_rate=rate)).metrics
        for rate in (1e-7, 0.05)
    )
    assert abs(slow["train/approximate_kl"]) < 1e-6
    assert fast["train/approximate_kl"] > 1e-3


def test_the_gradients_norm_and_the_explained_variance_are_the_true_ones():
    learner = Learner(EXPRESS, small())
    batch = learner.collector(0).collect()
    batch.returns = 3 + 4 * batch.values  # so the critic's errors vary 3/4 as much as the returns
    learner.critic_loss(batch)
    learner.descend(7 * learner.critic[-2].bias.sum())
    metrics = learner.recorded.take()
    assert metrics["explained_variance"] == pytest.approx(1 - (3 / 4) ** 2, abs=1e-3)
    assert metrics["gradient_norm"] == 7


def test_what_report_adds_reaches_tensorboard_and_the_table_and_outlasts_resuming():
    def add(learner):
        learner.metrics["mine/steps"] = torch.tensor(learner.steps)

    first = train(EXPRESS, small(evaluate="heavy"), "run", report=add)
    logged = EventAccumulator("run/tensorboard").Reload().Scalars("mine/steps")
    assert [one.value for one in logged] == [one.step for one in logged]
    assert len(logged) == 3
    train(EXPRESS, small(evaluate="heavy", steps=first.steps + 1), "run", resume=True)
    assert [row["mine/steps"] for row in rows_of("run/curve.csv")] == ["", f"{first.steps}.0", ""]
    with pytest.raises(DominoesError, match="the metric mine must be a number, not 'good'"):
        train(EXPRESS, small(), report=lambda learner: learner.metrics.update(mine="good"))


class Blind(torch.nn.Module):
    def __init__(self, observation_size, num_actions):
        super().__init__()
        self.worth = torch.nn.Parameter(torch.zeros(num_actions))

    def forward(self, observations, masks):
        return self.worth.expand(masks.shape)


@pytest.mark.parametrize("history", [False, True, "full"])
@pytest.mark.parametrize("table", ["express-pairs", "draw-3"])
def test_hands_begin_with_the_deciding_seat_whatever_the_history(each_device, table, history):
    config = small(network=Blind, history=history, device=each_device, num_envs=8)
    experience = Learner(ALL_TABLES[table], config).collector(0).collect()
    layout, hands = Layout(table, history), experience.hands
    assert torch.equal(hands[:, 0], layout.split(experience.observations)["hand"] == 1)
    by_seat = layout.split(experience.states)["hands"] == 1
    for row, seat in enumerate(experience.seats.tolist()):
        assert torch.equal(hands[row], by_seat[row].roll(-seat, dims=0))
    with pytest.raises(DominoesError, match="its history the right ones"):
        Layout(table, not history).split(experience.states)


def test_hands_of_a_mix_are_padded_to_the_most_seats_and_tiles():
    experience = Learner(EXPRESS, small(mix="cuban-pairs")).collector(0).collect()
    assert experience.hands.shape == (len(experience), 4, 55)
    assert experience.hands[0].sum(dim=1).tolist()[2:] == [0, 0]
    assert experience.hands[-1].any(dim=1).all()


def test_no_file_of_a_run_is_named_after_the_machine(monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "my-laptop")
    train(EXPRESS, small(steps=1), "run")
    assert list(Path("run/tensorboard").iterdir())
    assert not list(Path("run").rglob("*my-laptop*"))


def test_a_config_keeps_its_controls():
    train(EXPRESS, small(steps=1, optimiser="torch.optim:AdamW", schedule="constant"), "run")
    stored = config_in("run/config.toml")[0]
    assert (stored.optimiser, stored.schedule) == ("torch.optim:AdamW", "constant")
    assert (stored.learning_rate, Config(optimiser="adam").learning_rate) == (None, 0.003)
