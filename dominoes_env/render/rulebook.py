"""The rules in play, in a few sentences for someone at the table."""

from dominoes_env.rules import Rules

_LEADERS = {
    "highest_double": "whoever holds the highest double, with that tile",
    "random": "a random seat",
    "seat_zero": "seat 0",
    "next_seat": "the seat after the last leader",
    "winner": "the last round's winner",
}
_BLOCKS = {
    "nobody": "nobody scores",
    "lightest": "the side with the fewest pips wins it",
    "lightest_seat": "the side with the lightest single hand wins it",
    "blocker": "whoever laid the last tile wins it, unless the next seat's hand is lighter",
}
_TIES = {
    "leader": "A tie goes to the leader's side, or else to the first tied side after it.",
    "nobody": "In a tie nobody scores.",
}


def _describe_play(rules: Rules) -> list[str]:
    first, later = _LEADERS[rules.first_leader], _LEADERS[rules.next_leader]
    stuck = "draw until you can, and pass once the boneyard is empty" if rules.drawing else "pass"
    return [
        f"Each player gets {rules.hand_size} of the {rules.num_tiles} tiles of a "
        f"double-{rules.max_pip} set.{' Partners sit opposite each other.' * rules.teams}",
        f"Every round is led by {first}."
        if first == later
        else f"The first round is led by {first}; later ones by {later}.",
        f"Lay a tile on an open end that it matches. If you cannot, you {stuck}.",
        "The first double is the spinner, and takes tiles on all four sides." * rules.spinner,
    ]


def _describe_count(rules: Rules) -> list[str]:
    return [
        "A play that makes the ends add up to a multiple of 5 scores that count. "
        "A double counts both halves, once, until both of its long sides are covered.",
        "So the spinner stops counting once it has a tile on each long side. Only then do its two "
        "cross arms open, and an empty one counts nothing." * rules.spinner,
    ] * rules.count_ends


def _describe_scoring(rules: Rules) -> list[str]:
    hands = "every hand" if rules.teams and rules.partner_pips else "the opponents' hands"
    rounding = f", rounded to the nearest {rules.round_to}" * (rules.round_to > 1)
    tie = f" {_TIES[rules.tie]}" * rules.blocked.startswith("lightest")
    return [
        *_describe_count(rules),
        f"Making everyone else pass scores {rules.all_pass}, if you can then play again."
        * (rules.all_pass > 0),
        f"The first to go out wins the round. Its winner scores the pips in {hands}{rounding}.",
        f"Going out with a tile that fits two different ends scores {rules.capicua} more (capicua)."
        * (rules.capicua > 0),
        f"If nobody can play, the round is blocked: {_BLOCKS[rules.blocked]}.{tie}",
        "The winner of a block scores only the difference: the opponents' pips less those of its "
        f"own side, and never less than 0{rounding}."
        * (rules.block_points == "difference" and rules.blocked != "nobody"),
        f"The first side to reach {rules.target} wins the match"
        f"{', even in mid-round' * rules.scores_in_play}.",
    ]


def describe_rules(rules: Rules) -> list[str]:
    return list(filter(None, _describe_play(rules) + _describe_scoring(rules)))
