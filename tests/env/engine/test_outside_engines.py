"""The engine against `dominoes` and OpenSpiel, on the rules that they share."""

import random

import dominoes
import pyspiel
import pytest
from open_spiel.python.games import block_dominoes, team_dominoes

from dominoes_env import Game, Move, Rules, Tile

ROUNDS = 150
SHARED = {"tie": "nobody", "max_rounds": 1}


def move_in_dominoes(board, domino, left):
    halves = domino.first, domino.second
    if not board:
        return Move(max(halves), min(halves))
    touching = board.left_end() if left else board.right_end()
    return Move(touching, sum(halves) - touching)


@pytest.mark.parametrize(
    "rules",
    [Rules.preset("express", 4, True, **SHARED), Rules.preset("latin", max_rounds=1)],
    ids=["express", "latin"],
)
def test_pairs_agree_with_the_dominoes_package(rules):
    rng, ends = random.Random(0), set()
    for seed in range(2 * ROUNDS):
        ours = Game(rules, seed, leader=seed % 4)
        theirs = dominoes.Game.new(starting_player=seed % 4)
        theirs.hands = [
            dominoes.Hand(dominoes.Domino(*tile) for tile in hand) for hand in ours.round.hands
        ]
        theirs.valid_moves = tuple((domino, True) for domino in theirs.hands[theirs.turn])
        while theirs.result is None:
            moves = {move_in_dominoes(theirs.board, *move): move for move in theirs.valid_moves}
            assert (ours.current_player, ours.legal_moves()) == (theirs.turn, sorted(moves))
            move = rng.choice(sorted(moves))
            ours.play(move)
            theirs.make_move(*moves[move])
        assert ours.round.end == ("out" if theirs.result.won else "blocked")
        # The package pays all four hands, as a positive number for seats 0 and 2.
        pips = [sum(tile.first + tile.second for tile in hand) for hand in theirs.hands]
        winner = None if theirs.result.points == 0 else int(theirs.result.points < 0)
        own = 0 if rules.partner_pips or winner is None else sum(pips[winner::2])
        assert (ours.round.winner, sum(ours.scores)) == (winner, abs(theirs.result.points) - own)
        assert winner is None or ours.scores[1 - winner] == 0
        ends.add((ours.round.end, ours.round.winner))
    assert {("out", 0), ("out", 1), ("blocked", 0), ("blocked", 1), ("blocked", None)} == ends


def move_in_open_spiel(action):
    low, high = map(int, action.tile)
    touching = high if action.edge is None else int(action.edge)
    return Move(touching, high + low - touching)


def play_beside_open_spiel(module, name, rules, seed):
    """The two finished games, after checking every turn and every list of moves."""
    rng, theirs = random.Random(seed), pyspiel.load_game(name).new_initial_state()
    while theirs.is_chance_node():
        theirs.apply_action(rng.choice(theirs.chance_outcomes())[0])
    hands = [[Tile(int(high), int(low)) for low, high in hand] for hand in theirs.hands]
    ours = Game(rules, seed, hands=hands, leader=0)
    while not theirs.is_terminal():
        moves = {move_in_open_spiel(module._ACTIONS[id_]): id_ for id_ in theirs.legal_actions()}
        assert (ours.current_player, ours.legal_moves()) == (theirs.current_player(), sorted(moves))
        move = rng.choice(sorted(moves))
        ours.play(move)
        theirs.apply_action(moves[move])
    return ours, theirs


def test_two_player_express_agrees_with_open_spiel():
    rules = Rules.preset("express", 2, **SHARED)
    for seed in range(ROUNDS):
        ours, theirs = play_beside_open_spiel(block_dominoes, "python_block_dominoes", rules, seed)
        assert ours.is_over
        assert ours.scores[0] - ours.scores[1] == pytest.approx(theirs.returns()[0])


def test_express_pairs_moves_agree_with_open_spiel():
    rules = Rules.preset("express", 4, True, **SHARED)
    for seed in range(ROUNDS):
        ours, _ = play_beside_open_spiel(team_dominoes, "python_team_dominoes", rules, seed)
        assert ours.is_over
