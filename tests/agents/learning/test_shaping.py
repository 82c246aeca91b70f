"""Reward shaping: what its function sees, and that every algorithm learns from what it pays."""

from collections import Counter
from pathlib import Path

import pytest
import torch
from torch.nn import functional

from dominoes_agents import load_agent
from dominoes_agents.cli import main
from dominoes_agents.learning import Learner, train
from dominoes_env import ALL_TABLES, DominoesError, Game
from training_helpers import SMALL_OPTIONS, config_in, small, steps_of

pytestmark = pytest.mark.usefixtures("folder")
EXPRESS = ALL_TABLES["express-2"]
FACTS = (
    *("seat", "action", "is_forced", "is_double", "went_out", "round_over", "match_over", "tile"),
    *("mover", "mover_side", "scores", "pips_left", "tiles_left", "won_round", "blocked"),
)


def best(scores, masks):
    return functional.one_hot(scores.argmax(dim=1), masks.shape[1])


def first_legal(scores, masks):
    return best(masks.float(), masks)


def replayed_round(rules, seed, match):
    """The facts of each move from the first choice on, by the `Game` alone, and all its points."""
    game, seats, has_begun = Game(rules, seed, match=match), range(rules.players), False
    while not game.is_over:
        legal, seat, before = game.legal_moves(), game.current_player, sum(game.scores)
        action = min(map(rules.action_of, legal))
        game.play(action)
        hands = [game.view(one).hand for one in seats]
        last = game.rounds[-1]
        winner = rules.side_of(last.winner) if game.is_over and last.winner is not None else None
        tile = divmod(action % rules.num_suits**2, rules.num_suits)
        has_begun |= len(legal) > 1
        if has_begun:
            yield (
                *(seat, action, len(legal) == 1, tile[0] == tile[1], not hands[seat]),
                *(game.is_over, game.is_over, tile, tuple(one == seat for one in seats)),
                tuple(rules.side_of(one) == rules.side_of(seat) for one in seats),
                tuple(game.scores[rules.side_of(one)] for one in seats),
                tuple(sum(map(sum, hand)) for hand in hands),
                tuple(map(len, hands)),
                tuple(rules.side_of(one) == winner for one in seats),
                game.is_over and all(hands),
                sum(game.scores) - before,
            )


@pytest.mark.parametrize("table", ["express-pairs", "draw-3", "fives-2"])
def test_it_sees_every_move_with_the_facts_that_the_game_has(each_device, table):
    seen = Counter()

    def note(step):
        columns = [getattr(step, name) for name in FACTS] + [step.points + step.round_points]
        lists = [map(tuple, one.tolist()) if one.ndim > 1 else one.tolist() for one in columns]
        seen.update(zip(*lists, strict=True))
        return 0.0 * step.mover

    rules = ALL_TABLES[table].replace(max_rounds=1, first_leader="random")
    config = small(device=each_device, num_envs=8, rollout_steps=100, shaping=note)
    collector = Learner(rules, config).collector(0)
    collector.collect(first_legal)
    seed = int(collector.tables[0].envs.games["seed"][0])
    expected = Counter(facts for match in range(16) for facts in replayed_round(rules, seed, match))
    assert {facts[2] for facts in expected} == {False, True}
    assert not expected - seen


def tile_laid(step):
    return 1.0 * step.mover


def test_a_match_pays_for_each_move_once_across_its_rounds():
    rules = ALL_TABLES["draw-2"].replace(target=60, first_leader="random")
    settings = {"num_envs": 4, "rollout_steps": 200, "reward": "win"}
    collector = Learner(
        rules, small(shaping=lambda step: step.mover * 0 + 1, **settings)
    ).collector(0)
    experience = collector.collect(first_legal, critic=False)
    seed = int(collector.tables[0].envs.games["seed"][0])
    for match in range(4):
        game, moves = Game(rules, seed, match=match), 0
        first = game.current_player
        while not game.is_over:
            game.play(min(map(rules.action_of, game.legal_moves())))
            moves += 1
        expected = moves + (1 if game.winner == first else -1)
        own = (experience.episodes == match) & (experience.seats == first)
        assert len(game.rounds) > 1
        assert experience.returns[match] == experience.rewards[own].sum() == expected


def test_a_playout_earns_the_bonuses_that_the_game_did(each_device):
    settings = {"episode": "round", "num_envs": 12, "rollout_steps": 100, "device": each_device}
    rivals = lambda rules: [None, load_agent("tips", rules)]  # noqa: E731
    collector = Learner(EXPRESS, small(shaping=tile_laid, **settings)).collector(0, rivals)
    experience = collector.collect(best, critic=False)
    early = experience.where(experience.episodes < 48)
    assert early.returns.max() > 5
    torch.testing.assert_close(early.taken(early.play_out(early.masks)), early.returns)


def test_a_playout_earns_no_bonus_from_the_round_after_its_own():
    def opening_pays(step):
        return (
            100.0 * (step.tiles_left.sum(dim=1, keepdim=True) == 13) * torch.ones_like(step.mover)
        )

    rules = EXPRESS.replace(next_leader="highest_double")  # whose opening is a forced move
    experience = Learner(rules, small(shaping=opening_pays)).collector(0).collect()
    assert experience.rewards.max() > 90
    assert experience.play_out(experience.masks).max() < 10


def early_light_tiles_pay(step):
    """Against all sense, so that no agent learns it by itself."""
    return 0.2 * (6 - step.tile.sum(dim=1, keepdim=True)) * step.mover * (step.tiles_left > 3)


@pytest.mark.parametrize("algorithm", ["ppo", "dmc", "playouts"])
def test_every_algorithm_learns_what_it_pays_for_and_evaluations_leave_it_out(algorithm):
    shaped, plain = (
        train(EXPRESS, small(algorithm=algorithm, steps=30_000, shaping=shaping))
        for shaping in (early_light_tiles_pay, None)
    )
    assert shaped.curve[0] == plain.curve[0]
    pips = []
    for learner in (shaped, plain):
        experience = learner.collector(0).collect(best)
        early = experience.actions[experience.hands[:, 0].sum(dim=1) > 4]
        pips.append((early // 7 + early % 7).float().mean())
    assert pips[0] < pips[1] - 1.5


def test_the_command_takes_it_by_name_and_a_resumed_run_must_name_it_again():
    Path("mine.py").write_text(
        "def pay(step):\n    return 0.1 * step.went_out[:, None] * step.mover"
    )
    main(["train", *SMALL_OPTIONS, "--shaping=mine:pay", "--steps=1", "--out=run"])
    assert config_in("run/config.toml")[0].shaping == "mine:pay"
    resume = ["train", "--resume=run", f"--steps={steps_of('run') + 1}", "--matches=0"]
    with pytest.raises(SystemExit, match="--shaping mine:pay"):
        main(resume)
    main([*resume, "--shaping=mine:pay"])


@pytest.mark.parametrize(
    ("shaping", "message"),
    [
        (lambda step: 0.1 * step.went_out, r"shape \(moves, players\).*mover_side"),
        (lambda step: None, "not NoneType"),
        (lambda step: step.mover / 0.0, "must return finite numbers"),
        (lambda step: step.domino, "failed: AttributeError.*domino"),
        ("pay", "shaping must be module:function, not 'pay'"),
    ],
)
def test_a_faulty_function_is_named(shaping, message):
    with pytest.raises(DominoesError, match=message):
        train(EXPRESS, small(shaping=shaping), "run")
    assert not Path("run").exists()
