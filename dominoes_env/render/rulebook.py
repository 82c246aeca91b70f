"""Describes the rules in play in a few sentences, for someone at the table."""

from collections.abc import Iterator

from dominoes_env.render.score_words import bonus_name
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
    "blocker_or_leader": (
        "the lighter hand wins it, of whoever laid the last tile and the next seat. "
        "A tie goes to the round's leader"
    ),
}
_COUNTS = {
    "fives": "A play that makes the ends add up to a multiple of 5 scores that count.",
    "fives_and_threes": (
        "A play scores 1 for each three and each five that the sum of the ends divides into "
        "exactly, so 9 scores 3 and 15 scores 8."
    ),
}
_TIES = {
    "leader": "A tie goes to the leader's side, or else to the first tied side after it.",
    "nobody": "In a tie nobody scores.",
}


def _describe_play(rules: Rules) -> Iterator[str]:
    partners = " Partners sit opposite each other." if rules.teams else ""
    yield (
        f"Each player gets {rules.hand_size} of the {rules.num_tiles} tiles of a "
        f"double-{rules.max_pip} set.{partners}"
    )
    first, later = _LEADERS[rules.first_leader], _LEADERS[rules.next_leader]
    if first == later:
        yield f"Every round is led by {first}."
    else:
        yield f"The first round is led by {first}; later ones by {later}."
    stuck = "draw until you can, and pass once the boneyard is empty" if rules.drawing else "pass"
    yield f"Lay a tile on an open end that it matches. If you cannot, you {stuck}."
    if rules.spinner:
        yield "The first double is the spinner, and takes tiles on all four sides."


def _describe_points_in_play(rules: Rules) -> Iterator[str]:
    if rules.count_ends:
        yield (
            f"{_COUNTS[rules.count_points]} "
            "A double counts both halves, once, until both of its long sides are covered."
        )
    if rules.count_ends and rules.spinner:
        yield (
            "So the spinner stops counting once it has a tile on each long side. "
            "Only then do its two cross arms open, and an empty one counts nothing."
        )
    if rules.all_pass:
        yield (
            f"Making everyone else pass scores {rules.all_pass}, if you can then play again "
            f"({bonus_name(rules, 'all_pass')})."
        )
    if rules.opening_pass:
        yield (
            f"An opening tile on which the next seat passes scores {rules.opening_pass}, if the "
            f"seat after it can play ({bonus_name(rules, 'opening_pass')})."
        )


def _describe_endings(rules: Rules) -> Iterator[str]:
    hands = "every hand" if rules.teams and rules.partner_pips else "the opponents' hands"
    rounding = f", rounded to the nearest {rules.round_to}" if rules.round_to > 1 else ""
    prizes = [f"the pips in {hands}{rounding}"] if rules.score_pips else []
    if rules.win_bonus:
        prizes.append(str(rules.win_bonus))
    prize = ", plus ".join(prizes) or "nothing for it"
    yield f"The first to go out wins the round. Its winner scores {prize}."
    if rules.capicua:
        ends = "both ends" if rules.capicua_ends == "any" else "two different ends"
        yield (
            f"Going out with a tile that fits {ends} "
            f"scores {rules.capicua} more ({bonus_name(rules, 'capicua')})."
        )
    tie = f" {_TIES[rules.tie]}" if rules.blocked in ("lightest", "lightest_seat") else ""
    yield f"If nobody can play, the round is blocked: {_BLOCKS[rules.blocked]}.{tie}"
    if rules.block_points == "difference" and rules.blocked != "nobody" and rules.score_pips:
        yield (
            "The winner of a block scores only the difference: the opponents' pips less those of "
            f"its own side, and never less than 0{rounding}."
        )


def _describe_finish(rules: Rules) -> str:
    if rules.finish == "round_end":
        return (
            f"The first side to reach {rules.target} at a round's end wins the match. "
            "Points that would reach it in mid-round are not paid."
        )
    in_play = ", even in mid-round" if rules.scores_in_play else ""
    if rules.finish == "exact":
        return (
            f"The first side to reach exactly {rules.target} wins the match{in_play}. "
            "A score that would pass it is bust, and counts for nothing."
        )
    return f"The first side to reach {rules.target} wins the match{in_play}."


def describe_rules(rules: Rules) -> list[str]:
    """Return the rules as short paragraphs, from the deal to the end of the match."""
    return [
        *_describe_play(rules),
        *_describe_points_in_play(rules),
        *_describe_endings(rules),
        _describe_finish(rules),
    ]
