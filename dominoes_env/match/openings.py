"""What the rules imply about a round's opening, for a position that does not say."""

from collections.abc import Callable, Sequence

from dominoes_env.errors import DominoesError
from dominoes_env.match.view import View
from dominoes_env.rules import Rules
from dominoes_env.tiles import Event


def forces_opening(rules: Rules, round_number: int) -> bool:
    """Whether the highest double must open that round."""
    return (rules.next_leader if round_number else rules.first_leader) == "highest_double"


def begins_with_draws(events: Sequence[Event]) -> bool:
    """Only a forced opening has draws before it."""
    return bool(events) and events[0].kind == "draw"


def implied_leader(
    rules: Rules, events: Sequence[Event], round_number: int | None, otherwise: int
) -> int:
    """The seat that played first, or else any that the rules name for that round."""
    if opening := next((event for event in events if event.kind != "draw"), None):
        return opening.seat
    if round_number is None or rules.first_leader != "seat_zero":
        return otherwise
    follows_seat_zero = round_number == 0 or rules.next_leader == "next_seat"
    return round_number % rules.players if follows_seat_zero else otherwise


def with_implied_opening(free: View, forced: Callable[[], View], round_number: int | None) -> View:
    """The position as read with a `free` opening, or with a `forced` one where the rules have that.

    `forced` raises if that cannot be. With no `round_number`, the round is the match's first unless
    its scores or its opening show otherwise.
    """
    rules = free.rules
    may_be_first = round_number is None and free.scores == free.earned
    if round_number is None:
        round_number = 0 if may_be_first else 1
    if not forces_opening(rules, round_number):
        return free
    try:
        return forced()
    except DominoesError as error:
        if may_be_first and not forces_opening(rules, 1):
            return free
        raise DominoesError(
            f"{error} (the rules have the highest double open this round; "
            "if the lead was free, give forced_opening as false)"
        ) from None
