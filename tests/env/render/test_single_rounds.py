"""What is said at the end of a single round."""

import pytest

from dominoes_env.render.narration import describe_match_end
from helpers import dealt, play


@pytest.mark.parametrize(
    ("hands", "moves", "words"),
    [
        (("6-3", "6-2"), "6-3", "A won the round."),
        (
            ("6-3 2-1", "6-2 0-0"),
            "6-3 6-2 2-1",
            "B won the round on all the points scored in it, 5 against 0.",
        ),
    ],
)
def test_a_win_is_explained_only_where_the_winner_did_not_go_out(hands, moves, words):
    game = play(dealt("fives", *hands, leader=0, max_rounds=1), moves)
    assert describe_match_end(game.rules, game.round, "AB") == words
