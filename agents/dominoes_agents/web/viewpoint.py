"""Finds the seat from which `dominoes-rl replay --seat` shows each match."""

from collections.abc import Sequence

from dominoes_env import DominoesError

Viewpoint = int | str | None
"""A seat's number, the name of an agent to follow, or None for all hands open."""


def can_show(viewpoint: Viewpoint, agents: Sequence[str]) -> bool:
    """Whether a match between `agents`, listed by seat, has that seat or that agent."""
    return viewpoint is None or viewpoint in (*agents, *range(len(agents)))


def find_seat(viewpoint: Viewpoint, agents: Sequence[str], match: int) -> int | None:
    """Return the seat to show a match from. Of an agent's several seats, it is the first."""
    if can_show(viewpoint, agents):
        return agents.index(viewpoint) if isinstance(viewpoint, str) else viewpoint
    wanted = f"agent {viewpoint!r}" if isinstance(viewpoint, str) else f"seat {viewpoint}"
    seats = ", ".join(f"{seat} ({agent})" for seat, agent in enumerate(agents))
    raise DominoesError(f"match {match} has no {wanted} for --seat to show; its seats are {seats}")
