"""The OpenSpiel game is one round of our engine, and shows each seat just what it may know."""

import itertools
import pickle
import random
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import asdict

import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_environment
from open_spiel.python.algorithms.generate_playthrough import playthrough
from open_spiel.python.observation import make_observation
from scipy.stats import chisquare

from dominoes_env import ALL_TABLES, DominoesError, IllegalMoveError, Rules, raw_env
from dominoes_env.openspiel import load_game
from helpers import MIXES, each_way_to_copy, house_rules

NAME = "python_dominoes_rl"
EVERY_KIND = ALL_TABLES | MIXES | {f"house-{seed}": house_rules(seed) for seed in range(18)}
on_all_rules = pytest.mark.parametrize("rules", EVERY_KIND.values(), ids=EVERY_KIND)
TINY = {
    "express": Rules.preset("express", max_pip=2, hand_size=2),
    "three": Rules.preset("express", 3, max_pip=2, hand_size=2, all_pass=3),
    "fives": Rules.preset("fives", max_pip=2, hand_size=2),
}


def random_round(game, seed):
    """Every state of one round."""
    rng, states = random.Random(seed), [game.new_initial_state()]
    while not (state := states[-1]).is_terminal():
        states.append(state.child(rng.choice(state.legal_actions())))
    return states


def whole_tree(state):
    yield state
    for action in state.legal_actions():
        yield from whole_tree(state.child(action))


def shown(state, seat):
    return (
        state.information_state_string(seat),
        tuple(state.information_state_tensor(seat)),
        state.observation_string(seat),
        tuple(state.observation_tensor(seat)),
    )


@on_all_rules
def test_openspiels_own_checks_pass(rules):
    game = pyspiel.load_game(NAME, asdict(rules))
    assert game.rules == rules
    pyspiel.random_sim_test(game, num_sims=3, serialize=True, verbose=False)


@on_all_rules
def test_a_round_goes_and_pays_as_in_the_environment(rules):
    for seed in range(3):
        states = random_round(load_game(rules, pay_at_end=False), seed)
        steps = states[-1].full_history()
        deck = [rules.tiles[step.action] for step in steps if step.player < 0]
        deck += [tile for tile in rules.tiles if tile not in deck]
        size, seats = rules.hand_size, range(rules.players)
        hands = [deck[seat * size : (seat + 1) * size] for seat in seats]
        env = raw_env(rules, episode="round", reward="points", history="full")
        env.reset(0, {"hands": hands, "boneyard": deck[rules.players * size :], "leader": 0})
        for state in states:
            if state.is_chance_node():
                continue
            assert state.rewards() == pytest.approx(list(env.rewards.values()))
            assert state.is_terminal() == all(env.terminations.values())
            for seat, name in enumerate(env.possible_agents):
                seen, tensor = env.observe(name), state.observation_tensor(seat)
                assert state.information_state_tensor(seat) == seen["observation"].tolist()
                assert tensor == seen["observation"][: len(tensor)].tolist()
                assert state.legal_actions(seat) == np.flatnonzero(seen["action_mask"]).tolist()
            if not state.is_terminal():
                env.step(steps[state.move_number()].action)


@pytest.mark.parametrize(
    ("parameters", "rules"),
    [
        ({}, Rules.preset()),
        ({"variant": "latin"}, ALL_TABLES["latin-pairs"]),
        ({"variant": "latin", "players": 2}, Rules.preset("latin", 2)),
        ({"variant": "cuban", "teams": False}, Rules.preset("cuban", 4, False)),
        ({"variant": "express", "spinner": True}, Rules.preset("express", spinner=True)),
        ({"table": "Fives-3", "count_ends": False}, Rules.preset("fives", 3, count_ends=False)),
        ({"table": "draw-4", "hand_size": 7}, Rules.preset("draw", 4, hand_size=7)),
        *(({"table": name}, rules) for name, rules in ALL_TABLES.items()),
    ],
)
def test_a_parameter_left_out_is_the_presets_and_one_given_holds(parameters, rules):
    game = pyspiel.load_game(NAME, parameters)
    assert game.rules == pyspiel.load_game(str(game)).rules == rules


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"table": "draw-5"}, "table must be one of 'draw-2'"),
        ({"table": "draw-3", "players": 2}, "not both"),
        ({"variant": "chess"}, "variant must be one of"),
        ({"max_pip": 3}, "2 hands of 7 need 14 tiles"),
        ({"hand_size": -1}, "hand_size: input should be greater"),
        ({"colour": "red"}, "Unknown parameter 'colour'"),
    ],
)
def test_bad_parameters_are_refused_with_the_cause(parameters, cause):
    with pytest.raises((DominoesError, pyspiel.SpielError), match=cause):
        pyspiel.load_game(NAME, parameters)


def test_every_deal_is_in_the_tree_once_and_equally_likely():
    game = load_game(Rules.preset("express", max_pip=3, hand_size=3))
    layer = [(game.new_initial_state(), 1.0)]
    for _ in range(6):
        layer = [
            (state.child(tile), reach * chance)
            for state, reach in layer
            for tile, chance in state.chance_outcomes()
        ]
    deals = {tuple(state.view(seat).hand for seat in range(2)) for state, _ in layer}
    assert len(deals) == len(layer) == 120 * 35
    assert [reach for _, reach in layer] == pytest.approx([1 / len(deals)] * len(deals))


def witnessed(state, seat):
    """What a seat at a real table would know, from OpenSpiel's history alone."""
    rules = state.get_game().rules
    steps, size = state.full_history(), rules.hand_size
    dealt = rules.players * size
    known = [tuple(step.action for step in steps[:dealt][seat * size : (seat + 1) * size])]
    for step in steps[dealt:]:
        if step.player >= 0:
            drawer = (step.player + 1) % rules.players
        known.append((step.player, step.action if step.player >= 0 or drawer == seat else None))
    return (*known, state.current_player(), tuple(state.returns()), len(steps) < dealt)


@pytest.mark.parametrize("name", ["three", "fives"])
def test_a_seat_is_shown_all_that_it_has_witnessed_and_nothing_else(name):
    game = load_game(TINY[name])
    for seat in range(game.num_players()):
        shown_for, decisions = defaultdict(set), set()
        for state in whole_tree(game.new_initial_state()):
            known = witnessed(state, seat)
            shown_for[known].add(shown(state, seat))
            if state.current_player() == seat:
                decisions.add(known)
        assert {len(variants) for variants in shown_for.values()} == {1}
        texts, tensors, _, _ = zip(*(shown_for[known].pop() for known in decisions), strict=True)
        assert len(set(texts)) == len(set(tensors)) == len(decisions) > 5


@on_all_rules
def test_a_resampled_state_looks_the_same_to_its_seat(rules):
    rng, game = random.Random(0), load_game(rules)
    for state in random_round(game, 0):
        if state.is_player_node():
            seat = rng.randrange(rules.players)
            twin = state.resample_from_infostate(seat, rng.random)
            assert shown(twin, seat) == shown(state, seat)
            assert twin.current_player() == state.current_player()
            assert str(game.state_after(twin.history())) == str(twin)


@pytest.mark.parametrize("seat", [0, 1])
def test_resampling_gives_each_history_its_share(seat):
    game, rng = load_game(Rules.preset("draw", max_pip=3, hand_size=2)), random.Random(0)
    # Seat 0 opens 3-3 from 1-0 3-3. Seat 1 has 0-0 1-1, and draws 2-0 and 3-1.
    state = game.state_after([1, 9, 0, 2, 15, 3, 7])
    others = [tile for tile in range(10) if tile != 9]
    fitting = set()
    for mine, *tiles in itertools.permutations(others, 5):
        try:
            twin = game.state_after([mine, 9, *tiles[:2], 15, *tiles[2:]])
        except IllegalMoveError:
            continue
        if twin.full_history()[-1].player < 0 <= twin.current_player():
            same = twin.information_state_string(seat) == state.information_state_string(seat)
            fitting |= {twin.history_str()} if same else set()
    counts = Counter(
        state.resample_from_infostate(seat, rng.random).history_str() for _ in range(1000)
    )
    assert counts.keys() == fitting
    assert len(fitting) > 4
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_the_texts_and_numbers_that_saved_policies_rely_on():
    game = load_game(Rules.preset("fives", max_pip=3, hand_size=2))
    state = game.state_after([6, 9, 0, 2, 15, 3, 7, 29])
    assert [state.information_state_string(seat) for seat in (0, 1)] == [
        "seat 0 dealt 3-0 3-3 | events 0:3-3 1:draw 1:draw 1:3-1@3-3",
        "seat 1 dealt 0-0 1-1 | events 0:3-3 1:draw(2-0) 1:draw(3-1) 1:3-1@3-3",
    ]
    assert state.observation_string(0) == (
        "seat 0 holds 3-0 | ends 1 3@3-3 3@3-3 3@3-3 | laid 0:3-3 1:3-1 | voids 1:3 "
        "| hand sizes 1 3 | scores 0 0 | turn 0"
    )
    assert {action: state.action_to_string(action) for action in state.legal_actions()} == {
        28: "3-0@3-3"
    }
    assert state.action_to_string(pyspiel.PlayerId.CHANCE, 7) == "tile 3-1"
    assert state.child(28).information_state_string(0).endswith(" 0:3-0@3-3 | scores 5 0")
    passed = load_game(TINY["express"]).state_after([1, 2, 3, 5, 4])
    assert passed.information_state_string() == "seat 0 dealt 1-0 1-1 | events 0:1-1 1:pass"


def test_what_is_illegal_raises_and_changes_nothing():
    for state in random_round(load_game(ALL_TABLES["draw-2"]), 0):
        before = str(state), state.history()
        for action in {-2, 2**40, *range(100)} - {*state.legal_actions()}:
            with pytest.raises(IllegalMoveError):
                state.apply_action(action)
        assert (str(state), state.history()) == before
        for ask in (state.view, lambda seat, s=state: s.resample_from_infostate(seat, lambda: 0)):
            with pytest.raises(DominoesError, match=r"player must be|while a seat is on turn"):
                ask(2)


def test_observers_name_their_parts_and_openspiel_can_write_a_playthrough():
    game = load_game(TINY["express"])
    observer = make_observation(game)
    observer.set_from(game.state_after([1, 2, 3, 5]), 1)
    assert observer.dict["hand"].tolist() == [0, 0, 0, 1, 0, 1]
    with pytest.raises(DominoesError, match="player must be"):
        observer.set_from(game.new_initial_state(), 2)
    every_hand = pyspiel.IIGObservationType(True, False, pyspiel.PrivateInfoType.ALL_PLAYERS)
    assert make_observation(game, every_hand) is None
    with pytest.raises(DominoesError, match="no parameters"):
        make_observation(game, params={"colour": "red"})
    assert "seat 1 dealt 2-0 2-2" in playthrough(str(game), [1, 2, 3, 5, 4, 3])


@each_way_to_copy
def test_a_copy_goes_on_alike_and_apart(duplicate):
    game = load_game(ALL_TABLES["fives-3"])
    assert duplicate(game).rules == game.rules
    for state, following in itertools.pairwise(random_round(game, 1)):
        before = shown(state, 0)
        for twin in (duplicate(state), game.deserialize_state(state.serialize())):
            twin.apply_action(following.history()[-1])
            assert (shown(twin, 0), twin.returns()) == (shown(following, 0), following.returns())
        assert shown(state, 0) == before


def test_a_pickle_loads_in_a_new_process_and_openspiel_stays_optional():
    state = random_round(load_game(TINY["fives"]), 0)[-1]
    code = """if True:
        import pickle, sys
        sys.modules["pyspiel"] = None
        import dominoes_env, dominoes_agents.arena
        try:
            import dominoes_agents.openspiel
        except ModuleNotFoundError as error:
            print(error)
        del sys.modules["pyspiel"]
        print(pickle.load(sys.stdin.buffer))
    """
    done = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(state), capture_output=True, check=True
    )
    assert done.stdout.decode().endswith(f"pip install open-spiel\n{state}\n")


def test_points_can_be_kept_for_the_end_so_that_a_learner_on_turn_misses_none():
    as_earned, at_end = (
        pyspiel.load_game(NAME, {"table": "fives-2", "pay_at_end": kept}) for kept in (False, True)
    )
    missed = 0
    for seed in range(10):
        history = random_round(as_earned, seed)[-1].history()
        seen = {}
        for game in (as_earned, pickle.loads(pickle.dumps(at_end))):
            states = [game.state_after(history[:size]).clone() for size in range(len(history) + 1)]
            own = [state for state in states if state.current_player() == 0 or state.is_terminal()]
            seen[game.pay_at_end] = sum(state.rewards()[0] for state in own)
        assert seen[True] == states[-1].returns()[0] == as_earned.state_after(history).returns()[0]
        missed += seen[False] != seen[True]
    assert missed
    assert at_end.get_type().reward_model == pyspiel.GameType.RewardModel.TERMINAL
    pyspiel.random_sim_test(at_end, num_sims=3, serialize=True, verbose=False)


@pytest.mark.parametrize(
    "load", [load_game, lambda table: pyspiel.load_game(NAME, {"table": table})]
)
def test_by_default_the_loop_of_dqn_sees_the_whole_return(load):
    env = rl_environment.Environment(
        load("fives-2"), chance_event_sampler=rl_environment.ChanceEventSampler(seed=0)
    )
    rng = random.Random(0)
    for _ in range(10):
        step, seen = env.reset(), [0.0, 0.0]
        while not step.last():
            seat = step.current_player()
            seen[seat] += step.rewards[seat] if step.rewards else 0
            step = env.step([rng.choice(step.observations["legal_actions"][seat])])
        assert [
            sum(pair) for pair in zip(seen, step.rewards, strict=True)
        ] == env.get_state.returns()
