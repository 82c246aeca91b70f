"""`Experience.play_out` against the same games played one by one, and the algorithm."""

import math
from pathlib import Path

import pytest
import torch

from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_agents.learning import Config, Learner, train
from dominoes_agents.solving import PublicTree
from dominoes_env import ALL_TABLES, SOLVED_TABLES, DominoesError, Game
from training_helpers import SMALL_OPTIONS, config_in, small, weights

EXPRESS = ALL_TABLES["express-2"]
POINTS = {"episode": "round", "reward": "points"}


def collector_for(rules, *opponents, **settings):
    learner = Learner(rules, Config(**{"num_envs": 12, "minibatches": 2} | settings))

    def load(rules):
        return [one and load_agent(one, rules, 0) for one in opponents or [None]]

    collector = learner.collector(0, load)
    collector.learner = learner
    return collector


def best(scores, masks):
    return torch.nn.functional.one_hot(scores.argmax(dim=1), masks.shape[1]).float()


@pytest.mark.parametrize(
    ("table", "opponents", "settings"),
    [
        ("express-2", [None], {}),
        ("latin-pairs", ["tips", None, "ppo"], {}),
        ("draw-2", ["random"], {"mix": ("fives-3",)}),
        ("fives-3", ["heavy"], POINTS),
        ("fives-pairs", [None], {"episode": "round", "reward": "win"}),
        ("draw-4", [None], {"episode": "round"}),
    ],
)
def test_the_move_that_was_made_earns_what_it_did(table, opponents, settings):
    collector = collector_for(ALL_TABLES[table], *opponents, rollout_steps=150, **settings)
    experience = collector.collect(best, critic=False)
    earned = experience.taken(experience.play_out(experience.masks))
    # A return stops where the rollout does, so only the start of each table's rows is whole.
    sizes = [len(masks) for _, _, masks in experience.by_table()]
    for own, returns in zip(earned.split(sizes), experience.returns.split(sizes), strict=True):
        assert returns[: len(own) // 2].std() > 0.1
        torch.testing.assert_close(
            own[: len(own) // 2], returns[: len(own) // 2], atol=1e-4, rtol=0
        )


def played_on(game, move, agent, choices):
    """The first mover's gain in points, and the game where it stopped."""
    game, seat, made = game.copy(), game.current_player, 0
    game.play(move)
    while not game.is_over:
        if len(game.legal_moves()) > 1:
            if made >= choices and game.current_player == seat:
                break
            made += 1
        game.play(agent.choose(game.view(game.current_player)))
    return game.scores[seat] - game.scores[1 - seat], game


@pytest.mark.parametrize("player", [None, "ppo"])
@pytest.mark.parametrize("choices", [0, 3, math.inf])
def test_every_move_is_played_on_the_true_deal_until_the_critic_takes_over(choices, player):
    rules = ALL_TABLES["fives-2"].replace(first_leader="random")
    collector = collector_for(rules, **POINTS)
    learner, experience = collector.learner, collector.collect()
    agent = load_agent(player, rules) if player else learner.agent()
    with torch.no_grad():
        learner.critic[-2].weight.zero_(), learner.critic[-2].bias.fill_(100)
    values = experience.play_out(torch.ones_like(experience.masks), choices, player)
    assert not values[~experience.masks].any()
    seed = int(collector.tables[0].envs.games["seed"][0])
    for row in range(4):
        game = Game(rules.replace(max_rounds=1), seed, match=row)
        for move in game.legal_moves():
            gain, stopped = played_on(game, move, agent, choices)
            assert stopped.is_over == (choices == math.inf)
            expected = gain + 100 * learner.critic.unit * (not stopped.is_over)
            assert values[row, rules.action_of(move)] == expected


def test_a_match_that_pays_for_winning_is_valued_by_the_chance_to():
    rules = ALL_TABLES["draw-3"].replace(target=1, blocked="lightest", tie="leader")
    experience = collector_for(rules, reward="win").collect(best, critic=False)
    earned = experience.taken(experience.play_out(experience.masks))
    torch.testing.assert_close(earned[:200], experience.returns[:200])
    assert set(experience.returns[:200].tolist()) == {1, -0.5}


def test_only_the_moves_that_are_wanted_are_scored_and_played():
    collector = collector_for(EXPRESS, mix=("fives-2",))
    experience, learner = collector.collect(), collector.learner
    moves = torch.rand(experience.masks.shape, generator=torch.Generator().manual_seed(0)) < 0.5
    scored = learner.scores(experience, moves)
    assert torch.equal(scored > -1e8, experience.masks & moves)
    assert torch.equal(scored[moves], learner.scores(experience)[moves])
    assert torch.equal(experience.play_out(moves), experience.play_out(experience.masks) * moves)
    for wrong in (moves[1:], moves.float(), moves.numpy()):
        with pytest.raises(DominoesError, match="moves must be a tensor of truth values"):
            experience.play_out(wrong)


def test_where_keeps_the_wanted_decisions():
    experience = collector_for(EXPRESS).collect()
    experience.place = torch.arange(len(experience))
    assert torch.equal(experience.where(experience.place % 3 == 0).place, experience.place[::3])
    with pytest.raises(DominoesError, match="where takes a tensor"):
        experience.where(experience.masks)


def test_each_table_of_a_mix_has_its_own_spread():
    experience = collector_for(EXPRESS, mix=("draw-2",)).collect()
    first = torch.arange(len(experience)) < len(next(experience.by_table())[1])
    amounts = torch.where(first, -2.0, 7.0)
    torch.testing.assert_close(experience.spread_at_table(amounts), amounts.abs())


def test_it_comes_near_the_equilibrium_of_a_tiny_set(tmp_path):
    rules = SOLVED_TABLES["express-tiny"]
    config = small(algorithm="playouts", steps=150_000, **POINTS)
    assert PublicTree(rules, 1).exploitability(train(rules, config, tmp_path).agent()) < 0.1


def test_it_learns_a_mix_against_a_pool_with_a_player(tmp_path):
    settings = {"mix": ("draw-pairs",), "opponents": ("self", "heavy"), "steps": 60_000}
    config = small(algorithm="playouts,player=ppo,choices=1", **settings)
    agent = train(EXPRESS, config, tmp_path).agent()
    assert run_arena([agent, "heavy"], EXPRESS, 400, seed=1).results[0].win_rate > 0.68


class Linear(torch.nn.Linear):
    def forward(self, observations, masks):
        return super().forward(observations.clamp(max=1))


@pytest.mark.parametrize(
    "settings",
    [
        {"network": Linear, "history": True},
        {"bfloat16": True, "algorithm": "playouts,choices=99,final_choices=99"},
        {"num_envs": 1, "rollout_steps": 8, "algorithm": "playouts,breadth=1"},
    ],
    ids=["own network", "bfloat16", "hardly a doubt"],
)
def test_it_learns_in_other_settings(tmp_path, settings):
    learner = train(EXPRESS, small(**{"algorithm": "playouts", "steps": 200} | settings), tmp_path)
    first, last = (learner.snapshots[at].values() for at in (0, -1))
    assert not torch.equal(next(iter(first)), next(iter(last)))


def test_a_seed_repeats_a_run_on_any_threads(tmp_path):
    for threads in (1, 2):
        config = small(algorithm="playouts", num_envs=256, steps=20_000, threads=threads)
        train(EXPRESS, config, tmp_path / str(threads))
    assert torch.equal(weights(tmp_path / "1"), weights(tmp_path / "2"))


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("choices=-1", "^choices must be a number of at least 0, not -1$"),
        ("breadth=0", "^breadth must be a number of at least 1, not 0$"),
        ("breadth=wide", "^breadth must be a number of at least 1, not 'wide'$"),
        ("softness=0", "^softness must be a number above 0, not 0$"),
        ("outlier=inf", "finite numbers, .* unlike outlier=inf$"),
        ("bredth=2", "no option 'bredth'; it has breadth, choices"),
        ("player=heavy", "built-in kind, such as generalist: heavy is no trained network"),
        ("player=runs/none", "runs/none"),
    ],
)
def test_a_bad_option_is_named(tmp_path, option, cause):
    with pytest.raises(DominoesError, match=cause):
        train(EXPRESS, small(algorithm=f"playouts,{option}"), tmp_path / "run")


@pytest.mark.parametrize(("algorithm", "kept"), [("playouts", {}), ("PPO", {"share": 0.5})])
def test_another_algorithm_takes_only_those_of_a_configs_options_that_it_has(
    folder, algorithm, kept
):
    Path("mine.toml").write_text("[algorithm_options]\nshare = 0.5")
    options = "--config=mine.toml", f"--algorithm={algorithm}", "--steps=1", "--out=run"
    main(["train", *SMALL_OPTIONS, *options])
    assert config_in(Path("run/config.toml"))[0].algorithm_options == kept
