"""Runs a match between a person and agents, for the terminal and the browser."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dominoes_agents.core.agent import Agent
from dominoes_agents.driver import CALLER, NO_MOVE, OWN_DICE, Driver
from dominoes_agents.interactive.levels import FULL_STRENGTH, at_level
from dominoes_agents.interactive.opinions import Opinion, ask_opinion
from dominoes_agents.loading.agents import load_agent
from dominoes_env import DominoesError, Game, Move, Rules
from dominoes_env.errors import resolve_seed, whole_number
from dominoes_env.match.record_format import make_record
from dominoes_env.render.geometry import seat_places
from dominoes_env.render.scene import Scene, round_scenes


class LiveMatch:
    """A match in which a person has one seat. The agents move only when they are asked to reply.

    `opponents` fill the other seats in turn order after the person's; one name fills them all.
    Those who play against the person do so at `level`.
    A *step* numbers the match's scenes: each deal and each event has one.
    A move replaces `game` and never changes it, so another thread may read it meanwhile.
    """

    def __init__(
        self,
        rules: Rules,
        seat: int,
        opponents: Sequence[str],
        seed: int | None = None,
        match: int = 0,
        level: str = FULL_STRENGTH,
    ) -> None:
        self.rules = rules
        self.seat = whole_number("seat", seat, 0, rules.players - 1)
        others = [(seat + turn) % rules.players for turn in range(1, rules.players)]
        if len(opponents) not in (1, len(others)):
            raise DominoesError(
                f"{len(opponents)} opponents for {len(others)} other seat(s): "
                "name one for each, or one for all"
            )
        seeds = np.random.SeedSequence([resolve_seed(seed) % 2**64, match])
        self._hint_seed, *agent_seeds = seeds.generate_state(rules.players).tolist()
        self.agents: dict[int, Agent] = {}
        """The agent in each of the other seats."""
        for index, (other, agent_seed) in enumerate(zip(others, agent_seeds, strict=True)):
            agent = load_agent(opponents[index % len(opponents)], rules, agent_seed)
            if rules.side_of(other) != rules.side_of(seat):
                agent = at_level(agent, level, agent_seed)
            self.agents[other] = agent
        self.names = [
            "You" if place == "south" else place.capitalize() for place in seat_places(rules, seat)
        ]
        lineup = [CALLER if at == self.seat else others.index(at) for at in range(rules.players)]
        self._driver = Driver(rules, list(self.agents.values()), np.array([lineup]), OWN_DICE)
        self.game = Game(rules, seed, match=match)

    def _reply_in(self, game: Game) -> bool:
        """Make an agent's move in `game`. Return false if it is no agent's turn."""
        action = self._driver.next_action(game.records)
        if action == NO_MOVE:
            return False
        game.play(action)
        return True

    @property
    def thinking(self) -> int | None:
        """The seat on turn, if it is an agent's."""
        seat = self.game.current_player
        return None if self.game.is_over or seat == self.seat else seat

    def reply(self) -> None:
        """Let the agent on turn make its move."""
        game = self.game.copy()
        self._reply_in(game)
        self.game = game

    def play(self, move: Move | str) -> None:
        """Make the person's move."""
        self.game = self._after(move)

    def reply_until_own_turn(self, after: Move | str | None = None) -> None:
        """Make the person's move `after`, if given, and all replies. If any fails, none is made."""
        game = self.game.copy() if after is None else self._after(after)
        while self._reply_in(game):
            pass
        self.game = game

    def _after(self, move: Move | str) -> Game:
        game = self.game.copy()
        game.play(game.view(self.seat).find_move(move))
        return game

    def move_points(self) -> dict[Move, int]:
        """Return the person's legal moves, with what each would score."""
        return self.game.view(self.seat).move_points()

    def hint(self, agent: str) -> Opinion:
        """Ask an agent about the person's moves. The answer repeats, and affects no opponent."""
        adviser = load_agent(agent, self.rules, self._hint_seed)
        return ask_opinion(adviser, self.game.view(self.seat))

    @property
    def step(self) -> int:
        """The step of the latest scene."""
        return sum(len(played.events) + 1 for played in self.game.rounds) - 1

    def scenes(self, since: int, only_round: int | None = None) -> list[tuple[int, Scene]]:
        """List the person's scenes from step `since` on, with their steps. Rounds count from 1."""
        scenes: list[tuple[int, Scene]] = []
        first = 0
        for played in self.game.rounds:
            if since <= first + len(played.events) and only_round in (None, played.number + 1):
                scenes += enumerate(round_scenes(self.rules, played, self.seat), first)
            first += len(played.events) + 1
        return [(step, scene) for step, scene in scenes if step >= since]

    def record(self) -> dict[str, Any] | None:
        """Return the record of the finished rounds, if any. A running one would show every hand."""
        finished = [played for played in self.game.rounds if played.end]
        if not finished:
            return None
        names = {seat: agent.name for seat, agent in self.agents.items()}
        agents = [names.get(seat, "human") for seat in range(self.rules.players)]
        return make_record(self.rules, self.game.start, finished) | {"agents": agents}
