"""One network that learns several tables, and house rules drawn at random."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
import torch

from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_agents.learning import Learner, train
from dominoes_agents.learning.rollout import mix
from dominoes_agents.networks.any_rules import all_columns, places
from dominoes_agents.networks.checkpoints import open_checkpoint
from dominoes_agents.networks.encoder import column_namer
from dominoes_agents.networks.policy import read_policy
from dominoes_env import ALL_TABLES, DominoesError, VectorEnv, random_rules
from helpers import house_rules, start_python
from training_helpers import SMALL_OPTIONS, TRAIN_PY, config_in, small, steps_of, torchrun, weights

pytestmark = pytest.mark.usefixtures("folder")
EXPRESS = ALL_TABLES["express-2"]
MIXED = {"mix": ("fives-3", "cuban-pairs,target=50"), "random_rules": 1, "rollout_steps": 16}


def some_views(rules):
    envs = VectorEnv(rules, 16, seed=0)
    envs.reset()
    for _ in range(5):
        envs.step(envs.sample_actions())
    return envs.views()


def test_random_rules_try_every_value_of_the_first_eighteen_rules():
    drawn = [random_rules(seed) for seed in range(300)]
    assert len(set(drawn)) == 300
    counts = {name: len({vars(one)[name] for one in drawn}) for name in vars(EXPRESS)}
    pinned = {name for rules in drawn for name in rules.to_dict()}
    assert {name for name in pinned if counts[name] == 1} == {"variant", "max_rounds"}
    assert len(pinned) == 18  # a seed keeps its rules, so later ones are never drawn
    assert (counts["players"], counts["blocked"], counts["max_pip"]) == (3, 4, 6)


def test_training_never_draws_the_rules_kept_for_tests():
    class Dice:
        seeds = iter([3, 99, 100])

        def integers(self, _):
            return next(self.seeds)

    assert mix.draw_rules(Dice()) == random_rules(100)


def test_a_column_has_its_place_by_the_role_of_its_seat():
    namer = column_namer("suits")
    names = list(all_columns(namer))

    def name_at(table, column):
        policy = Learner(ALL_TABLES[table], small()).policy
        return names[places(namer, policy.rules)[policy.encoder.columns.index(column)]]

    assert [
        name_at(table, "stuck[2]") for table in ("draw-3", "draw-4", "fives-pairs", "cuban-pairs")
    ] == [f"stuck['{role}']" for role in ("previous", "across", "partner", "partner")]


def test_a_minibatch_of_a_mix_has_every_table_and_its_columns_belong_together():
    learner = Learner(EXPRESS, small(**MIXED))
    collector = learner.collector(0)
    first, second = collector.collect(), collector.collect()
    tables = [[policy.rules for policy, *_ in one.by_table()] for one in (first, second)]
    assert tables[0][:3] == tables[1][:3] == [table.rules for table in collector.tables[:3]]
    assert tables[0][3] != tables[1][3]
    spreads = first.advantages.split([len(masks) for _, _, masks in first.by_table()])
    assert np.ptp([one.square().mean().sqrt().log() for one in spreads]) < 0.2
    for batch in first.minibatches():
        assert all(len(masks) for _, _, masks in batch.by_table())
        assert batch.masks.shape == (len(batch), 200 if tables[0][3].num_actions == 200 else 100)
        torch.testing.assert_close(learner.scores(batch).softmax(dim=1), batch.behaviour)
        torch.testing.assert_close(learner.taken_scores(batch), batch.taken(learner.scores(batch)))
        torch.testing.assert_close(batch.values, learner.critic(batch.critic_inputs))


def test_a_mix_learns_to_play_under_rules_that_it_never_saw():
    config = small(**MIXED | {"num_envs": 256}, steps=60_000, opponents=("self", "past", "tips"))
    learner = train(EXPRESS, config, "run")
    for rules in (ALL_TABLES["draw-pairs"], ALL_TABLES["fives-2"], ALL_TABLES["draw-3"]):
        standings = run_arena(["run", "heavy"], rules, 300)
        assert (standings.results[0].verdict, standings.trained_for) == ("stronger", {})
    for rules in map(house_rules, range(20)):
        views, general = some_views(rules), learner.policy.at_table(rules)
        scores = read_policy(open_checkpoint(Path("run")), rules).scores(*views.observe())
        in_torch = general.playing_scores(*map(torch.from_numpy, views.observe()))
        np.testing.assert_allclose(scores, in_torch, rtol=1e-4, atol=1e-4)
        assert np.isfinite(scores).all()


def test_a_mix_resumes_and_starts_other_runs():
    config = small(**MIXED, steps=1)
    train(EXPRESS, config, "run")
    assert config_in(Path("run/config.toml"))[0] == config
    before = steps_of("run")
    main(["train", "--resume=run", f"--steps={before + 1}", "--matches=0"])
    assert steps_of("run") > before
    rules, still = ALL_TABLES["latin-pairs"], {"start_from": "run", "learning_rate": 1e-9}
    train(rules, small(steps=1, **still), "one")
    train(rules, dataclasses.replace(config, **still), "many")
    scores = [
        load_agent(run, rules).network_scores(some_views(rules)) for run in ("run", "one", "many")
    ]
    np.testing.assert_allclose(scores[1:], [scores[0]] * 2, atol=1e-4)
    with pytest.raises(DominoesError, match="was trained for latin-pairs"):
        load_agent("one", EXPRESS)


class ByPips(torch.nn.Module):
    """Its parameters are the same at every table."""

    def __init__(self, observation_size, num_actions, rules):
        super().__init__()
        moves = [rules.move_of(action) for action in range(num_actions)]
        self.register_buffer("pips", torch.tensor([*map(tuple, moves)]).float(), persistent=False)
        self.worth = torch.nn.Parameter(torch.zeros(2))

    def forward(self, observations, masks):
        return (self.pips @ self.worth).expand(masks.shape)


class Flat(torch.nn.Linear):
    def forward(self, observations, masks):
        return super().forward(observations)


def test_a_users_network_learns_a_mix_if_its_parameters_fit_every_table():
    learner = train(EXPRESS, small(**MIXED, network=ByPips, opponents=("random",)), "run")
    assert learner.network.worth.sum() > 0.1  # heavy tiles go first
    agent = load_agent("run", ALL_TABLES["draw-4"], network=ByPips)
    assert torch.equal(agent.network.worth, learner.network.worth)
    train(EXPRESS, small(mix=("draw-2,target=30",), network=Flat, steps=1), "alike")
    with pytest.raises(DominoesError, match=r"same shapes at express-2 and at fives-3"):
        train(EXPRESS, small(**MIXED, network=Flat), "unlike")


def test_a_mix_trains_under_torchrun():
    options = [*SMALL_OPTIONS, "--mix", "fives-3", "--random-rules=1", "--steps=9000", "--out=run"]
    process = start_python(*torchrun(), TRAIN_PY, *options)
    assert process.wait() == 0, process.stderr.read()
    assert steps_of("run") >= 9000
    assert weights("run").shape[1] == len(all_columns(column_namer("suits")))


def test_bfloat16_gives_nearly_the_same_scores_and_gradients():
    results = []
    for bfloat16 in (False, True):
        learner = Learner(EXPRESS, small(**MIXED, bfloat16=bfloat16))
        batch = learner.collector(0).collect(lambda _, masks: masks / masks.sum(1, True))
        (scores := learner.taken_scores(batch)).sum().backward()
        results.append((scores.detach(), learner.network.scorer[0].weight.grad))
    for exact, rough in zip(*results, strict=True):
        assert 0 < (exact - rough).norm() < 0.05 * exact.norm()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--mix fives-9", "a table of the mix.*fives-2"),
        ("--mix all,capicua=20", "in the mix, all,capicua=20: .*spinner"),
        ("--mix all --num-envs 8", "a game at every table"),
        ("--mix all --start-from ppo", "a mix cannot start from it"),
        ("--mix cuban-pairs --opponents dmc", "no dmc weights"),
    ],
)
def test_a_mix_that_cannot_be_is_refused(options, message):
    with pytest.raises(SystemExit, match=message):
        main(["train", *options.split(), "--out=run"])
    assert not Path("run").exists()


@pytest.mark.parametrize("setting", [{}, {"mix": ("fives-3",)}])
def test_distilling_brings_a_network_near_its_teacher(setting):
    rules, algorithm = EXPRESS, "dominoes_agents.learning.distil:iterations"
    envs = VectorEnv(rules, 500, seed=0, skip_forced=True)
    envs.reset()
    taught = load_agent("generalist", rules).act(envs.views())
    agreement = []
    for steps in (1, 60_000):
        config = small(algorithm=algorithm, steps=steps, **setting)
        learnt = train(rules, config, f"run-{steps}").agent().act(envs.views())
        agreement.append(np.mean(learnt == taught))
    assert agreement[1] > max(0.65, agreement[0] + 0.05)


def test_a_run_of_your_own_can_be_the_teacher():
    envs = VectorEnv(EXPRESS, 500, seed=0, skip_forced=True)
    envs.reset()
    teacher = train(EXPRESS, small(steps=1, seed=1), "untrained").agent()
    algorithm = "dominoes_agents.learning.distil:iterations,teacher=untrained,temperature=0.01"
    pupil = train(EXPRESS, small(algorithm=algorithm, steps=30_000), "pupil").agent()
    own, shipped = (
        np.mean(pupil.act(envs.views()) == one.act(envs.views()))
        for one in (teacher, load_agent("generalist", EXPRESS))
    )
    assert own > shipped + 0.1


def test_a_mix_is_refused_where_it_has_untrained_inputs_and_says_so_at_other_new_tables():
    train(EXPRESS, small(mix="express-pairs", steps=1), "run")
    with pytest.raises(DominoesError, match="mix of express-2, express-pairs, not for fives-2"):
        run_arena(["run", "counter"], ALL_TABLES["fives-2"], 2)
    for name, told in (("express-pairs", {}), ("draw-pairs", {"run": ALL_TABLES["express-pairs"]})):
        assert run_arena(["run", "counter"], ALL_TABLES[name], 4).trained_for == told


def test_a_mix_that_starts_from_another_keeps_its_tables_also_when_it_is_resumed():
    train(EXPRESS, small(mix="express-pairs", steps=1), "first")
    config = small(mix="fives-2", start_from="first", steps=1)
    train(EXPRESS, config, "second")
    train(EXPRESS, config.updated(steps=steps_of("second") + 1), "second", resume=True)
    tables = open_checkpoint(Path("second")).header.mixed_tables
    assert {rules.table_name for rules in tables} == {"express-2", "fives-2", "express-pairs"}


def test_a_mix_lists_the_random_rules_that_trained_new_inputs():
    train(EXPRESS, small(random_rules=3, steps=1), "run")
    header = open_checkpoint(Path("run")).header
    assert 1 < len(header.tables) <= 4
    assert load_agent("run", header.mixed_tables[-1].replace(target=77)).trained_for is None


def test_after_random_rules_it_plays_anywhere_and_says_where_an_input_is_untrained():
    train(EXPRESS, small(random_rules=1, steps=1), "run")
    largest = ALL_TABLES["fives-4"].replace(max_pip=9)
    assert load_agent("run", largest).trained_for is not None
    assert load_agent("run", EXPRESS.replace(target=60)).trained_for is None
