"""Playouts from a view, decisions from records, and the parallel API."""

import itertools
import json
import tracemalloc

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from dominoes_env import (
    ALL_TABLES,
    DominoesError,
    Game,
    VectorEnv,
    decisions,
    holder_chances,
    parallel_env,
    raw_env,
    read_records,
    sample_games,
    write_records,
)
from helpers import each_way_to_copy, house_rules, on_every_table, play_randomly

every_kind_of_rules = pytest.mark.parametrize(
    "rules", [*ALL_TABLES.values(), *map(house_rules, range(12))], ids=str
)


def mid_round(rules, moves=25):
    while (game := play_randomly(Game(rules, 3), moves)).is_over:
        moves //= 2
    return game.view(game.current_player)


@every_kind_of_rules
def test_every_playout_starts_at_the_view_and_pays_what_its_own_game_would(rules):
    view = mid_round(rules)
    envs = VectorEnv.from_view(view, num_envs=1, seed=0, reward="points", copy=False)
    batch = envs.reset()
    for _ in range(3):
        assert envs.views()[0] == view
        assert np.array_equal(batch.observation[0], view.observe()["observation"])
        deck = [rules.tiles[tile] for tile in envs.games["deck"][0, : rules.num_tiles]]
        dealt = rules.players * rules.hand_size
        game = Game(
            rules,
            hands=np.reshape(deck[:dealt], (rules.players, -1, 2)),
            boneyard=deck[dealt:],
            leader=None if view.forced_opening else view.leader,
            scores=np.subtract(view.scores, view.earned),
            round_number=view.round_number,
        )
        for move in (event.move for event in view.events if event.move):
            game.play(move)
        earned, ended = 0, False
        while not ended:
            actions = envs.sample_actions()
            ended = game.play(actions[0])
            earned += envs.step(actions).rewards[0, view.seat]
            assert (batch.terminated[0], batch.truncated[0]) == (ended, False)
        gains = np.subtract(game.rounds[0].scores, view.scores)
        own = gains[rules.side_of(view.seat)]
        assert earned == pytest.approx(own - (gains.sum() - own) / (rules.num_sides - 1), abs=1e-3)


def test_playouts_get_fresh_and_fair_deals_and_copies_share_theirs():
    view = mid_round(ALL_TABLES["express-pairs"], 6)
    envs = VectorEnv.from_view(view, num_envs=6000, seed=0, copies=3)
    envs.reset()
    hands = envs.games["hands"].copy()
    assert np.array_equal(hands, np.repeat(hands[::3], 3, axis=0))
    shares = (hands[:, :, None] >> np.arange(28) & 1).mean(axis=0)
    assert shares == pytest.approx(holder_chances(view, seed=1), abs=0.05)
    decks = set()
    for _ in range(70):
        if envs.step(envs.sample_actions()).terminated[0]:
            decks.add(envs.games["deck"][0].tobytes())
    assert len(decks) >= 3
    envs.reset(seed=0)
    assert np.array_equal(envs.games["hands"], hands)
    envs.reset()
    assert not np.array_equal(envs.games["hands"], hands)


@each_way_to_copy
def test_playouts_know_only_the_view_and_a_copy_goes_on_identically(duplicate):
    def run(envs):
        return [envs.step(envs.sample_actions()).observation.tobytes() for _ in range(40)]

    view = mid_round(ALL_TABLES["fives-3"], 5)
    twin = sample_games(view, seed=0)[0].view(view.seat)
    envs, others = (VectorEnv.from_view(one, 4, seed=1) for one in (view, twin))
    envs.reset(), others.reset()
    assert run(envs) == run(others)
    assert run(duplicate(envs)) == run(envs)


def test_playouts_need_a_running_view():
    game = play_randomly(Game(ALL_TABLES["express-2"], 0))
    for given, message in ((game.view(0), "the match is over"), (game, "one seat's View")):
        with pytest.raises(DominoesError, match=message):
            VectorEnv.from_view(given, 4)


@every_kind_of_rules
@pytest.mark.parametrize("reward", ["win", "points"])
def test_decisions_are_what_the_environment_showed_and_paid(rules, reward):
    env = raw_env(rules.replace(target=min(rules.target, 60)), reward=reward, history="full")
    games, expected = [], []
    for match in range(2):
        env.reset(seed=match)
        rows, returns = [], np.zeros(rules.players)
        while not env.game.is_over:
            seen, seat = env.last()[0], env.game.current_player
            action = np.flatnonzero(seen["action_mask"])[-(len(rows) % 2)]
            rows.append([*seen.values(), action, seat, match, env.game.view(0).round_number])
            env.step(action)
            returns += list(env.rewards.values())
        games.append(Game.from_record(env.game.to_record()))
        expected += [[*row, returns[row[3]]] for row in rows]
    data = decisions(iter(games), reward=reward, history="full")
    for column, wanted in zip(data, zip(*expected, strict=True), strict=True):
        np.testing.assert_allclose(column, np.array(wanted), rtol=1e-6)


def test_decisions_can_keep_to_choices_and_pay_by_the_round():
    game = play_randomly(Game(ALL_TABLES["express-2"], 0))
    data = decisions([game], episode="round", reward="points", skip_forced=True, first_match=7)
    assert (data.action_mask.sum(axis=1).min(), set(data.match)) == (2, {7})
    rounds = game.rounds
    for number, seat, payoff in zip(data.round, data.seat, data.payoff, strict=True):
        assert payoff == rounds[number].points * (1 if seat == rounds[number].winner else -1)
    assert len(decisions([]).action) == 0
    with pytest.raises(DominoesError, match="match 1 is draw-3, whose observations"):
        decisions([game, Game(ALL_TABLES["draw-3"])])


def test_reading_in_chunks_takes_no_more_memory_for_a_longer_file(tmp_path):
    def peak(matches):
        write_records(tmp_path / "matches", [game] * matches)
        records = read_records(tmp_path / "matches")
        tracemalloc.start()
        try:
            while len(decisions(itertools.islice(records, 5)).action):
                pass
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    game = play_randomly(Game(ALL_TABLES["express-2"].replace(target=40), 0))
    peak(1)
    assert peak(100) < 2 * peak(10)


def test_extra_keys_of_a_record_are_kept(tmp_path):
    record = play_randomly(Game(ALL_TABLES["fives-2"], 0), 40).to_record()
    record |= {"agents": ["ppo", "heavy"], "note": {"by": "me"}}
    record["rounds"][1]["comment"] = "close"
    (tmp_path / "matches").write_text(json.dumps(record))
    [game] = read_records(tmp_path / "matches")
    assert game.extras == {"agents": ["ppo", "heavy"], "note": {"by": "me"}}
    game.copy().extras["agents"].clear()
    write_records(tmp_path / "matches", [game.copy()])
    assert json.loads((tmp_path / "matches").read_text()) == record


@on_every_table
@pytest.mark.filterwarnings("error")
def test_pettingzoos_parallel_tests(rules):
    parallel_api_test(parallel_env(rules), num_cycles=400)


@on_every_table
@pytest.mark.filterwarnings("ignore:.*forfeits")
def test_pettingzoos_parallel_seed_test(rules):
    parallel_seed_test(lambda: parallel_env(rules))


@on_every_table
def test_the_parallel_environment_plays_as_the_turn_based_one(rules):
    options = {"players": rules.players, "teams": rules.teams, "reward": "points", "target": 50}
    both = pettingzoo.make("parallel", f"dominoes/{rules.variant}-v0", **options)
    turns = raw_env(rules.variant, **options)
    seen, infos = both.reset(seed=1)
    turns.reset(seed=1)
    while both.agents:
        for agent in both.agents:
            expected = turns.observe(agent)
            assert infos[agent] == {"on_turn": agent == turns.agent_selection}
            assert np.array_equal(seen[agent]["observation"], expected["observation"])
            legal = expected["action_mask"].nonzero()[0].tolist() or [0]
            assert seen[agent]["action_mask"].nonzero()[0].tolist() == legal
        actions = {agent: seen[agent]["action_mask"].argmax() for agent in both.agents}
        turns.step(actions[turns.agent_selection])
        seen, *results, infos = both.step(actions)
        assert results == [turns.rewards, turns.terminations, turns.truncations]
    assert turns.game.is_over
    with pytest.raises(DominoesError, match="call reset"):
        both.step(actions)


@pytest.mark.parametrize("table", ["draw-2", "fives-pairs"])
def test_playouts_that_do_not_restart_earn_what_the_first_episodes_do(table):
    view = Game(ALL_TABLES[table], seed=1, leader=0).view(0)
    once, again = (
        VectorEnv.from_view(view, 50, seed=3, copies=2, reward="points", restart=restart)
        for restart in (False, True)
    )
    first, batch, running = once.reset().copy(), again.reset(), np.ones(50, bool)
    while running.any():
        actions = batch.action_mask.argmax(axis=1)
        stopping, batch = once.step(np.where(running, actions, -1)), again.step(actions)
        assert (stopping.rewards == batch.rewards * running[:, None]).all()
        running &= ~batch.terminated
        assert (stopping.terminated == ~running).all()
    assert (once.reset().observation == first.observation).all()
    assert not once.step(once.sample_actions()).terminated.any()
