"""The layout's promises, on played rounds and on lines longer and odder than play gives."""

import contextlib
import random

import pytest

from display_helpers import SHORT_MATCHES
from dominoes_env import ALL_TABLES, TABLES, DominoesError, Game, Move, Rules
from dominoes_env.match.history import tables_after
from dominoes_env.render.geometry import HALF_WIDTH, Box, LineOfPlay, Placed, seat_places
from helpers import house_rules, on_every_table, play_randomly, positions


def moves_of(text: str) -> list[Move]:
    return [Move.parse(move) for move in text.split()]


def squares(tile: Placed) -> set[tuple[float, float]]:
    """The eight squares, half a cell wide, that a tile covers."""
    corners = (-0.25, 0.25)
    return {(half.x + dx, half.y + dy) for half in tile for dx in corners for dy in corners}


def check_layout(rules: Rules, moves: list[Move]) -> LineOfPlay:
    train, covered = LineOfPlay(rules), {}
    for move in moves:
        before, promised = list(train.tiles), train.preview(move)
        train.lay(move)
        near, far = tile = train.tiles[-1]
        assert train.tiles == [*before, promised]
        assert (near.pips, far.pips) == tuple(move)
        assert sorted([abs(near.x - far.x), abs(near.y - far.y)]) == [0, 1]
        own = squares(tile)
        assert own.isdisjoint(covered)
        contacts = [
            ((x, y), step, *covered[x + step[0], y + step[1]])
            for x, y in own
            for step in ((0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5))
            if (x + step[0], y + step[1]) in covered
        ]
        # One cell's width of contact, with one tile, on matching halves, and no other contact.
        assert len(contacts) == (2 if before else 0)
        for (x, y), step, other, pips in contacts:
            assert other == contacts[0][2]
            assert pips == move.touching
            if move.tile.is_double:
                assert (near.x == far.x) == (step[1] == 0) == (other.near.y == other.far.y)
            else:
                assert abs(x - near.x) == abs(y - near.y) == 0.25
        covered |= {square: (tile, half.pips) for half in tile for square in squares([half])}
    return train


def long_line(rules: Rules, rng: random.Random) -> list[Move]:
    """Lay the set until nothing fits, holding doubles back for a while and favouring some ends."""
    left, ends, moves = set(rules.tiles), [], []
    first_double = rng.choice([0, 1, 3, 6, 10, 16, 55])
    favourite = rng.choice([0, -1, None])
    has_spinner = not rules.spinner
    while True:
        fitting = [
            Move(end, tile.pips - end)
            for end in ends or range(rules.num_suits)
            for tile in sorted(left)
            if end in tile
        ]
        if not fitting:
            return moves
        if len(moves) < first_double:
            fitting = [move for move in fitting if not move.tile.is_double] or fitting
        if ends and favourite is not None:
            fitting = [move for move in fitting if move.touching == ends[favourite]] or fitting
        move = rng.choice(fitting)
        ends = ends or [move.touching] * 2
        ends[ends.index(move.touching)] = move.left_open
        if move.tile.is_double and not has_spinner:
            ends, has_spinner = ends + [move.left_open] * 2, True
        left.remove(move.tile)
        moves.append(move)


@pytest.mark.parametrize("variant", ["draw", "express"])
@pytest.mark.parametrize(("max_pip", "lines", "longest"), [(6, 600, 28), (9, 200, 50)])
def test_the_longest_lines_are_laid_out_soundly(variant, max_pip, lines, longest):
    rules, rng = Rules.preset(variant, max_pip=max_pip), random.Random(0)
    trains = [check_layout(rules, long_line(rules, rng)) for _ in range(lines)]
    assert max(len(train.tiles) for train in trains) >= longest


@on_every_table
def test_played_rounds_are_laid_out_soundly(rules):
    rounds = play_randomly(Game(rules.replace(target=10_000, max_rounds=130), 1)).rounds
    assert len(rounds) == 130
    for played in rounds:
        check_layout(rules, [event.move for event in played.events if event.move])


@pytest.mark.parametrize("seed", range(18))
def test_the_picture_has_the_engines_open_ends(seed):
    rules = house_rules(seed)
    for game in positions(rules, seed):
        view = game.view(0)
        assert (
            LineOfPlay(rules, [event.move for event in view.events if event.move]).ends == view.ends
        )


def count_as_drawn(tiles: list[Placed]) -> int:
    """The sum of the ends, from nothing but which tiles touch in the picture."""
    taken = {square for tile in tiles for square in squares(tile)}
    count = 0
    for tile in tiles:
        near, far = tile
        others = taken - squares(tile)
        if near.pips == far.pips:
            x, y = (near.x + far.x) / 2 + 0.25, (near.y + far.y) / 2 + 0.25
            right, down = abs(near.y - far.y), abs(near.x - far.x)
            long_sides = {(x + right / 2, y + down / 2), (x - right, y - down)}
            count += 2 * near.pips * (not long_sides <= others)
            continue
        for half in tile:
            steps = ((0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5))
            around = {(x + dx, y + dy) for x, y in squares([half]) for dx, dy in steps}
            count += half.pips * around.isdisjoint(others)
    return count


@pytest.mark.parametrize("rules", [one for one in SHORT_MATCHES if one.count_ends], ids=str)
def test_the_drawn_arms_add_up_to_the_engines_count(rules):
    for game in positions(rules.replace(target=10_000, max_rounds=10)):
        view = game.view(0)
        if moves := [event.move for event in view.events if event.move]:
            assert count_as_drawn(LineOfPlay(rules, moves).tiles) == view.count
    for played in game.rounds:
        check_layout(rules, [event.move for event in played.events if event.move])


@pytest.mark.parametrize("spinner", [True, False])
@pytest.mark.parametrize(("max_pip", "lines"), [(6, 400), (9, 100)])
def test_the_longest_lines_show_their_count(spinner, max_pip, lines):
    rules, rng = Rules.preset("fives", spinner=spinner, max_pip=max_pip), random.Random(0)
    for _ in range(lines):
        line, moves = LineOfPlay(rules), []
        for move in long_line(rules, rng):
            for reading in rng.sample(move.readings()[:2], 2) if moves else [move]:
                with contextlib.suppress(DominoesError):
                    line.lay(reading)
                    moves.append(reading)
                    break
        tiles = check_layout(rules, moves).tiles
        assert count_as_drawn(tiles) == tables_after(rules, moves)["count"][-1]


def test_a_move_goes_on_the_arm_that_it_names():
    line = LineOfPlay(ALL_TABLES["fives-2"], moves_of("6-6 6-1@6-6 1-2 2-6"))
    assert [line.preview(move).near[:2] for move in moves_of("6-3 6-3@6-6")] == [(7, 0), (-1, 0)]
    line.lay(Move.parse("6-4@6-6"))
    assert [line.preview(move).near[:2] for move in moves_of("6-3 6-3@6-6")] == [(7, 0), (0, -1.5)]
    with pytest.raises(DominoesError, match="4-3@4-4 fits no open end"):
        line.lay(Move.parse("4-3@4-4"))


def test_a_line_without_a_spinner_stays_between_the_tables_sides():
    rules, rng = Rules.preset("express", max_pip=9), random.Random(1)
    for _ in range(50):
        box = Box.around(LineOfPlay(rules, long_line(rules, rng)).tiles)
        assert -HALF_WIDTH - 1.5 <= box.left < box.right <= HALF_WIDTH + 1.5


def test_a_line_turns_at_the_edge():
    *straight, corner = LineOfPlay(TABLES["express-2"], moves_of("6-6 6-1 1-2 2-3 3-4 4-5")).tiles
    assert [tile.far.x for tile in straight[1:]] == [2, 4, 6, 8]
    assert corner == ((8, -1, 4), (8, -2, 5))


def test_the_spinner_takes_its_long_sides_first_and_then_its_cross_arms():
    train = LineOfPlay(TABLES["draw-2"], moves_of("6-6 6-1 6-2 6-3 6-4"))
    assert [tile.near[:2] for tile in train.tiles[1:]] == [(1, 0), (-1, 0), (0, -1.5), (0, 1.5)]
    with pytest.raises(DominoesError, match="6-5 fits no open end"):
        train.lay(Move(6, 5))


@pytest.mark.parametrize(
    ("table", "south", "places"),
    [
        ("draw-4", 0, "south west north east"),
        ("express-4", 0, "south east north west"),
        ("draw-3", 1, "east south west"),
        ("express-3", 1, "west south east"),
        ("express-2", 1, "north south"),
        ("fives-pairs", 0, "south west north east"),
        ("latin-pairs", 0, "south east north west"),
        ("cuban-pairs", 0, "south east north west"),
    ],
)
def test_seats_go_round_the_way_that_the_game_is_played(table, south, places):
    assert seat_places(ALL_TABLES[table], south) == tuple(places.split())
