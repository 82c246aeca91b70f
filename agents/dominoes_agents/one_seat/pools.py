"""Chooses who plays the other seats: each episode draws an opponent and a partner from pools.

Every random choice comes from a stream that the seed and the match's number alone start, so the
single environment and the batch play the same episodes.
"""

from typing import Any

import numpy as np

import dominoes_env
from dominoes_agents.core.agent import Agent
from dominoes_agents.driver import CALLER, GAME_DICE, KERNEL, NO_MOVE, Driver, Seating
from dominoes_agents.loading.agents import load_agent
from dominoes_env import Array, DominoesEnv, DominoesError, Rules
from dominoes_env.engine import GameState, Table, new_games, random_below, seed_stream, side_of
from dominoes_env.errors import flag, whole_number
from dominoes_env.jit import helper, kernel
from dominoes_env.jit.guarded import Guarded, sealed

_ANY_SEAT = -1
# The learner's seat, if it is fixed, and the pools' sizes. Partners are numbered after opponents.
_CHOICES = np.dtype([("seat", np.int64), ("opponents", np.int64), ("partners", np.int64)])
# A ticket is a large random number. Unlike an index, it stays valid when a pool is replaced.
_DRAWN = np.dtype([(name, np.int64) for name in ("seat", "ticket", "partner_ticket", "opponent")])
_MISPLACED_KEYWORDS = {
    "max_cycles": "max_episode_steps to gymnasium.make or make_vec",
    "max_episode_steps": "it to gymnasium.make or make_vec",
    "autoreset_mode": "it in make_vec's vector_kwargs",
}


def make_pettingzoo_env(variant: str | Rules | None, options: dict[str, Any]) -> DominoesEnv:
    """Make the PettingZoo environment, which reads and checks the keywords that we share."""
    for name, instead in _MISPLACED_KEYWORDS.items():
        if name in options:
            raise DominoesError(f"this environment does not take {name}: give {instead}")
    return dominoes_env.env(variant, **options)


@helper
def _seat_agents(table: Table, seating: Seating, drawn: Any, choices: Any) -> None:
    """Give each seat the agent that the episode's tickets pick from the present pools."""
    drawn.opponent = drawn.ticket % choices.opponents
    partner = drawn.opponent
    if choices.partners:
        partner = choices.opponents + drawn.partner_ticket % choices.partners
    for seat in range(table.rules.players):
        is_partner = side_of(table, seat) == side_of(table, drawn.seat)
        seating.agents[seat] = partner if is_partner else drawn.opponent
    seating.agents[drawn.seat] = CALLER


@helper
def draw_seats(game: GameState, seating: Seating, drawn: Any, choices: Any) -> None:
    """Draw a new episode's seat, opponent and partner."""
    seed_stream(game.stream, game.seed, game.match, -1)
    drawn.seat = random_below(game.stream, game.table.rules.players)
    if choices.seat != _ANY_SEAT:  # the draw is made anyway, so that the later ones are the same
        drawn.seat = choices.seat
    drawn.ticket = random_below(game.stream, 2**31)
    drawn.partner_ticket = random_below(game.stream, 2**31)
    seating.waiting_for, seating.answer = KERNEL, NO_MOVE
    _seat_agents(game.table, seating, drawn, choices)


@kernel
def _seat_all(games: Array, seatings: Array, drawn: Array, choices: Array, anew: bool) -> None:
    for row in range(len(seatings)):
        if anew:
            draw_seats(games[row], seatings[row], drawn[row], choices[0])
        else:
            _seat_agents(games[0].table, seatings[row], drawn[row], choices[0])


class AgentPools(Guarded):
    """The pools of opponents and partners, and what each game has drawn from them."""

    def __init__(
        self, rules: Rules, games: int, seat: int | None, skip_forced: bool, threads: int | None
    ) -> None:
        seat = _ANY_SEAT if seat is None else whole_number("seat", seat, 0, rules.players - 1)
        self.choices = np.array([(seat, 0, 0)], _CHOICES)
        self.drawn = np.zeros(games, _DRAWN)
        self.driver = Driver(rules, [], np.full((games, rules.players), CALLER), GAME_DICE)
        self.skip_forced = flag("skip_forced", skip_forced)
        self._threads = threads
        self._pools: dict[str, list[Agent]] = {"opponent": [], "partner": []}

    def replace(self, role: str, pool: Any) -> None:
        """Load a new pool for the role of "opponent" or "partner", and seat its agents."""
        rules = self.driver.rules
        entries = pool if isinstance(pool, list) or type(pool) is tuple else [pool]
        if role == "partner" and pool is None:
            entries = []
        elif role == "partner" and not rules.teams:
            raise DominoesError(f"a partner needs teams=True, but the table is {rules}")
        elif not entries or any(entry is None for entry in entries):
            raise DominoesError(f"{role} must be an agent or a list of agents, not {pool!r}")
        self._pools[role] = [
            load_agent(entry, rules, 0, threads=self._threads) for entry in entries
        ]
        opponents, partners = self._pools["opponent"], self._pools["partner"]
        self.choices["opponents"] = len(opponents)
        self.choices["partners"] = len(partners)
        self.driver.set_agents([*opponents, *partners])
        self.take_seats(sealed(new_games(rules, 1)), anew=False)

    def take_seats(self, games: Array, anew: bool = True) -> None:
        """Seat the agents of every game: by a new draw, or by the tickets that it holds."""
        _seat_all(games, self.driver.seatings, self.drawn, self.choices, anew)
        self.first_draw = {name: int(self.drawn[name][0]) for name in ("seat", "opponent")}
        """The first game's seat and opponent, as the single environment reports them."""


class PlaysWithPools(Guarded, fixed="rules layout"):
    """The methods that the single environment and the batch share."""

    _pools: AgentPools

    def set_opponent(self, opponent: Any) -> None:
        """Replace the opponent, or the list to sample it from, starting with the next move."""
        self._pools.replace("opponent", opponent)

    def set_partner(self, partner: Any) -> None:
        """Replace the partner, or the list to sample it from, starting with the next move."""
        self._pools.replace("partner", partner)
