"""The tiles on the table, of which only the open ends matter: what a move leaves, and its count.

A double counts both its halves for as long as one of its long sides is uncovered. A move that names
the spinner takes a long side first, so its last two ends are the cross arms, which count nothing.
"""

from dominoes_env.engine.sets import ON_DOUBLE, halves, tile_set_of
from dominoes_env.engine.state import NOBODY, Table
from dominoes_env.jit import inline, never_inline, widen


@inline
def _ends_added(table: Table, move: int) -> int:
    """How many open ends of its free half a move adds: three for the spinner, else one."""
    touching, left_open = halves(move)
    if not table.rules.spinner:
        return 1
    return 1 + 2 * widen((touching == left_open) & (table.spinner == NOBODY))


@inline
def ends_after(table: Table, move: int, suit: int) -> int:
    """How many open ends of `suit` a move leaves."""
    touching, left_open = halves(move)
    covered = (suit == touching) * (1 if table.open_suits else -1)
    return widen(table.ends[suit] - covered + (suit == left_open) * _ends_added(table, move))


@inline
def open_suits_after(table: Table, move: int) -> int:
    """The set of suits that a move leaves open."""
    touching, left_open = halves(move)
    if table.open_suits == 0:
        return 1 << touching | 1 << left_open
    closed = widen(table.ends[touching] == 1) << touching
    return widen(table.open_suits & ~closed | 1 << left_open)


@inline
def long_sides(table: Table, suit: int) -> int:
    """How many long sides of a suit's double are uncovered. Negative once cross arms are in use."""
    return widen(table.double_ends[suit] - 2 * (table.spinner == suit))


@inline
def counting_doubles(table: Table) -> int:
    """The suits whose doubles have a long side uncovered."""
    spinner = max(table.spinner, 0)
    return widen(table.double_suits & ~(widen(long_sides(table, spinner) <= 0) << spinner))


@inline
def count_after(table: Table, move: int) -> int:
    """The count, which is the sum of the ends, that a move leaves."""
    touching, left_open = halves(move)
    if table.open_suits == 0:
        return touching + left_open
    on_double = move >= ON_DOUBLE
    covered = touching * (1 - on_double + 2 * (on_double & (long_sides(table, touching) == 1)))
    return widen(table.count - covered + left_open * (1 + (touching == left_open)))


@inline
def note_double_ends(table: Table, suit: int) -> None:
    """Bring the sets of suits that `legal_moves` reads up to date with one suit's ends."""
    on_double, others = table.double_ends[suit] > 0, ~(1 << suit)
    alone = on_double & (table.double_ends[suit] == table.ends[suit])
    table.double_suits = table.double_suits & others | on_double << suit
    table.only_double_suits = table.only_double_suits & others | alone << suit


@inline
def _cover_end(table: Table, move: int) -> None:
    touching, left_open = halves(move)
    open_suits, added = open_suits_after(table, move), _ends_added(table, move)
    table.ends[touching] += -1 if table.open_suits else 1
    table.ends[left_open] += added
    table.spinner = left_open if added > 1 else table.spinner
    table.open_suits = open_suits


@never_inline
def _cover_end_and_count(table: Table, move: int) -> None:
    touching, left_open = halves(move)
    table.count = count_after(table, move)
    left, added = table.double_ends[touching] - (move >= ON_DOUBLE), _ends_added(table, move)
    # A double's suit had no ends on it before.
    table.double_ends[touching] = left + (touching == left_open) * (added + (table.open_suits == 0))
    table.laid_on_doubles |= tile_set_of(move) * (move >= ON_DOUBLE)
    _cover_end(table, move)
    note_double_ends(table, touching)
    note_double_ends(table, left_open)


@inline
def lay(table: Table, move: int) -> None:
    """Add a tile to the layout, whoever lays it."""
    if table.rules.count_ends:
        _cover_end_and_count(table, move)
    else:
        _cover_end(table, move)
