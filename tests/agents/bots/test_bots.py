"""The rule-based bots: what they play, and that they see only their own view."""

import itertools
from collections import Counter

import numpy as np
import pytest

from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.bots import BOT_NAMES
from dominoes_env import ALL_TABLES, TABLES, DominoesError, Game, VectorEnv, sample_games
from dominoes_env.jit.guarded import unsealed
from helpers import dealt, house_rules, on_every_table, play, play_randomly, positions

FIVES = ALL_TABLES["fives-2"]


def choice(name, game, seed=0):
    return str(load_agent(name, game.rules, seed).choose(game.view(game.current_player)))


def test_random_is_uniform_over_moves_and_not_over_tiles():
    game = play(dealt("express", "6-3 0-0 1-1", "6-1 3-3 6-6", leader=0), "6-3")
    agent = load_agent("random", game.rules, 0)
    counts = Counter(str(agent.choose(game.view(1))) for _ in range(1500))
    assert counts.keys() == {"6-1", "3-3", "6-6"}
    assert all(440 < count < 560 for count in counts.values())


def test_heavy_sheds_most_pips_and_breaks_ties_at_random():
    game = dealt("express", "6-3 5-4 4-4", "0-0 1-1 2-2", leader=0)
    assert {choice("heavy", game, seed) for seed in range(30)} == {"6-3", "5-4"}


def test_tips_leaves_open_a_suit_that_it_can_follow():
    game = play(dealt("express", "0-0 1-1 3-3", "4-0 2-0 2-1", leader=0), "0-0")
    assert (choice("heavy", game), choice("tips", game)) == ("0-4", "0-2")


@pytest.mark.parametrize(("seat", "direction"), [(1, 1), (2, -1), (3, 1)])
def test_counter_blocks_opponents_and_spares_its_partner(seat, direction):
    hands = "6-6 6-1", "6-5 5-4", "5-5 4-3", "4-4 3-2"
    game = dealt("express", *hands, leader=0, teams=True)
    agent, view = load_agent("counter", game.rules), game.view(0)
    before = agent.move_values(view)[6, 6]
    unsealed(view.records)["table"]["voids"][0, seat] = 1 << 6
    assert direction * (agent.move_values(view)[6, 6] - before) > 0


def test_counter_closes_a_round_when_it_is_lighter_and_not_when_heavier():
    rules = TABLES["express-2"].replace(hand_size=14, target=1)  # the other hand is known
    agent, closed = load_agent("counter", rules, 0), {True: [], False: []}
    for game in (game for seed in range(300) for game in positions(rules, seed)):
        seat, moves = game.current_player, game.legal_moves()
        blocks = {move: after.round for move in moves if (after := game.copy()).play(move)}
        if len(blocks) == 1 < len(moves):
            [(move, ending)] = blocks.items()
            pips = [sum(tile.pips for tile in hand) for hand in ending.hands_left]
            if ending.end == "blocked" and abs(pips[0] - pips[1]) > 5:
                closed[ending.winner == seat].append(agent.choose(game.view(seat)) == move)
    assert min(map(len, closed.values())) >= 20
    assert np.mean(closed[True]) > 0.9
    assert np.mean(closed[False]) < 0.1


@pytest.mark.parametrize("seed", range(18))
@pytest.mark.parametrize("name", [*BOT_NAMES, "search@3"])
def test_agents_value_exactly_the_legal_moves_under_house_rules(name, seed):
    rules = house_rules(seed, max_rounds=1)
    agent = load_agent(name, rules, seed)
    for game in positions(rules, seed):
        view = game.view(game.current_player)
        values = agent.move_values(view)
        assert sorted(values, key=rules.action_of) == game.legal_moves()
        assert np.isfinite(list(values.values())).all()
        assert agent.choose(view) in values


@on_every_table
@pytest.mark.parametrize("name", ["heavy", "tips", "counter"])
def test_a_bot_on_a_batch_takes_a_move_of_the_highest_score(name, rules):
    envs, agent = VectorEnv(rules, 64, 0), load_agent(name, rules, 0)
    envs.reset()
    for _ in range(30):
        scores, actions = agent.score(envs.views()), agent.act(envs.views())
        assert (scores[np.arange(64), actions] == scores.max(axis=1)).all()
        envs.step(actions)


@pytest.mark.parametrize("table", ["draw-2", "express-pairs", "fives-3", "cuban-pairs"])
@pytest.mark.parametrize(
    "name", [*BOT_NAMES, "search@20", "ppo", "dmc", "champion@8", "champion@8=ppo"]
)
def test_reshuffling_hidden_tiles_changes_no_seeded_choice(name, table):
    name = "greedy" if (name, table) == ("dmc", "fives-3") else name
    name = "search@5" if (name, table) == ("dmc", "cuban-pairs") else name
    game = play_randomly(Game(ALL_TABLES[table], 3), moves=6)
    while len(game.legal_moves()) == 1:
        game.play(game.legal_moves()[0])
    seat = game.current_player
    twins = sample_games(game.view(seat), 3, seed=0)
    assert all(twin.round.hands != game.round.hands for twin in twins)
    opinions = [
        (agent.choose(one.view(seat)), agent.move_values(one.view(seat)))
        for one in (game, *twins)
        for agent in [load_agent(name, game.rules, 5)]
    ]
    assert all(opinion == opinions[0] for opinion in opinions)


@on_every_table
def test_each_bot_beats_the_one_below_it(rules):
    ladder = ("random", "greedy", "counter") if rules.count_ends else BOT_NAMES
    for weaker, stronger in itertools.pairwise(ladder):
        assert run_arena([stronger, weaker], rules, 2000).results[0].verdict == "stronger"


def test_counter_wins_four_matches_in_five_against_greedy():
    assert run_arena(["counter", "greedy"], FIVES, 2000).results[0].win_rate_ci[0] > 0.8


def test_greedy_takes_the_most_points_and_breaks_ties_at_random():
    agent, ties = load_agent("greedy", FIVES), 0
    for game in positions(FIVES):
        view, paid = game.view(game.current_player), {}
        for move in view.legal_moves():
            (after := game.copy()).play(move)
            awards = after.rounds[view.round_number].awards[len(game.round.awards) :]
            paid[move] = sum(award.points for award in awards if award.reason == "count")
        best = [FIVES.action_of(move) for move in paid if paid[move] == max(paid.values())]
        assert agent.probabilities(view.as_batch())[0].nonzero()[0].tolist() == best
        ties += len(best) > 1
    assert ties


def test_counter_prefers_a_move_after_which_the_next_seat_cannot_score():
    rules, regrets = FIVES.replace(hand_size=14, max_rounds=1), []  # the other hand is known
    agents = [load_agent(name, rules, 0) for name in ("counter", "greedy")]
    for game in (game for seed in range(6) for game in positions(rules, seed)):
        view, replies = game.view(game.current_player), {}
        for move in view.legal_moves():
            (after := game.copy()).play(move)
            replies[move] = max(after.view(1 - view.seat).move_points().values(), default=0)
        regrets.append([replies[agent.choose(view)] - min(replies.values()) for agent in agents])
    by_counter, by_greedy = np.mean(regrets, axis=0)
    assert by_counter < 0.6 * by_greedy


@pytest.mark.parametrize("name", ["counter", "search@30", "champion@16", "champion@16=ppo"])
def test_a_count_that_reaches_the_target_is_taken_and_valued_as_the_match(name):
    game = play(dealt("fives", "6-3 6-6 6-5", "6-2 3-3 4-3", leader=0, scores=[240, 245]), "6-3")
    view, agent = game.view(1), load_agent(name, game.rules, 0)
    assert {str(move): points for move, points in view.move_points().items() if points} == {
        "3-4": 10,
        "6-2": 5,
    }
    assert view.move_points()[agent.choose(view)] > 0
    if name != "counter":
        values = agent.move_values(view)
        assert [values[3, 4], values[6, 2]] == pytest.approx([1, 1], abs=0.02)
        assert values[3, 3] < 0.9


@pytest.mark.parametrize("name", ["heavy", "search", "ppo"])
def test_a_view_off_turn_or_of_other_rules_is_refused(name):
    game = Game(TABLES["draw-2"], 0)
    with pytest.raises(DominoesError, match="seat on turn"):
        load_agent(name, game.rules).choose(game.view(1 - game.current_player))
    with pytest.raises(DominoesError, match="loaded for express-2, not for draw-2"):
        load_agent(name, TABLES["express-2"]).choose(game.view(game.current_player))
