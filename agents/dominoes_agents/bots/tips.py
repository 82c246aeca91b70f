"""Scores moves for `tips`, which follows the classic advice and looks only at its own hand."""

from dominoes_env.engine import SUIT_TILES, halves, tile_set_of
from dominoes_env.jit import count_bits, inline


@inline
def tips_score(hand: int, move: int) -> float:
    """Score a move in pips: shed heavy tiles and doubles, and leave open a suit that we hold."""
    touching, left_open = halves(move)
    followers = count_bits(hand & ~tile_set_of(move) & SUIT_TILES[left_open])
    shed = touching + left_open + 6.0 * (touching == left_open)
    return shed + 3.0 * followers - 3.0 * (followers == 0)
