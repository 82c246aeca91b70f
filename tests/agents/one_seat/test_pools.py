"""Who plays the other seats."""

import collections

import gymnasium
import pytest

from dominoes_agents import load_agent
from dominoes_env import TABLES, DominoesError, Game
from one_seat_helpers import ENV_ID, finish, highest_action, lowest_action, make, play_episode

PAIRS = {"variant": "express", "players": 4, "teams": True}


class Witness:
    """An agent that notes the seats for which it was asked."""

    def __init__(self):
        self.seats = set()

    def choose(self, view):
        self.seats.add(view.seat)
        return view.legal_moves()[0]


@pytest.mark.parametrize("seat", range(4))
def test_the_partner_sits_opposite(seat):
    opponent, partner = Witness(), Witness()
    play_episode(make(**PAIRS, seat=seat, opponent=opponent, partner=partner), seed=0)
    assert partner.seats == {(seat + 2) % 4}
    assert opponent.seats == {(seat + 1) % 4, (seat + 3) % 4}


def test_the_opponent_also_partners_unless_told_otherwise():
    opponent = Witness()
    env = make(**PAIRS, seat=1, opponent=opponent, partner="heavy")
    env.set_partner(None)
    play_episode(env, seed=0)
    assert opponent.seats == {0, 2, 3}


def test_each_episode_draws_one_of_each_pool_and_a_seat():
    # With sizes that share a factor, one draw for both pools would leave out half the pairs.
    opponents, partners = [Witness() for _ in range(4)], [Witness() for _ in range(2)]
    env = make(**PAIRS, opponent=opponents, partner=partners, max_rounds=2, target=500)
    met = set()
    for seed in range(60):
        *_, seat, named = play_episode(env, seed=seed)[0]
        (opponent,), (partner,) = (
            [index for index, agent in enumerate(pool) if agent.seats]
            for pool in (opponents, partners)
        )
        assert opponent == named
        assert partners[partner].seats == {seat ^ 2}
        met.add((opponent, partner))
        for agent in opponents + partners:
            agent.seats.clear()
    assert len(met) == 8


def test_seats_and_opponents_are_drawn_evenly_and_independently():
    envs = gymnasium.make_vec(ENV_ID, 6000, players=3, opponent=["random", "heavy"], threads=1)
    _, info = envs.reset(seed=0)
    counts = collections.Counter(zip(info["seat"], info["opponent"], strict=True))
    assert len(counts) == 6
    assert all(900 < count < 1100 for count in counts.values())


def test_a_compiled_bot_plays_as_its_agent_would():
    rules = TABLES["draw-2"]
    env, heavy = make(rules=rules, seat=0, opponent="heavy"), load_agent("heavy", rules)
    play_episode(env, seed=2)
    replayed = Game(rules, 2)
    for event in (event for played in env.game.rounds for event in played.events if event.move):
        if event.seat == 1:
            values = heavy.move_values(replayed.view(1))
            assert values[event.move] == max(values.values())
        replayed.play(event.move)


def test_a_new_opponent_takes_over_from_the_next_move():
    env = make(opponent=[lowest_action] * 5)
    env.reset(seed=0)
    newcomer = Witness()
    env.set_opponent(newcomer)
    assert finish(env)[-1][-1] == 0
    assert len(newcomer.seats) == 1
    env.set_opponent(highest_action)
    assert play_episode(env, seed=1) == play_episode(make(opponent=highest_action), seed=1)


@pytest.mark.parametrize("maker", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seat": 2}, "seat must be a whole number from 0 to 1"),
        ({"seat": -1}, "seat must be"),
        ({"opponent": []}, "opponent must be an agent or a list"),
        ({"opponent": None}, "opponent must be an agent or a list"),
        ({"opponent": "nobody"}, "no agent 'nobody'"),
        ({"opponent": load_agent("heavy", TABLES["draw-3"])}, "was loaded for draw-3"),
        ({"partner": "heavy"}, "a partner needs teams=True"),
        ({"reward": "pips"}, "reward must be one of"),
        ({"oponent": "heavy"}, "unknown key 'oponent'"),
    ],
)
def test_bad_keywords_are_explained(maker, options, message):
    with pytest.raises(DominoesError, match=message):
        maker(ENV_ID, **options)
