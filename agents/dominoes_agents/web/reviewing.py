"""The routes of `dominoes-rl replay`."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from starlette.exceptions import HTTPException
from starlette.routing import Route

from dominoes_agents.interactive.opinions import ask_opinion
from dominoes_agents.loading import load_agent
from dominoes_agents.web.api import FACES, Fields, Json, offered_agents, route
from dominoes_agents.web.frames import write_frame, write_scoresheet
from dominoes_env import Game, Round, Rules, View, build_view
from dominoes_env.errors import one_of
from dominoes_env.render.scene import round_scenes


def played_rounds(game: Game) -> dict[int, Round]:
    """By number from 1, without the fresh deal that a game makes after a record's last round."""
    begun = [played for played in game.rounds if any(event.move for event in played.events)]
    return {played.number + 1: played for played in begun or game.rounds}


def _view_before(rules: Rules, played: Round, step: int) -> View:
    """What the mover knew before the round's event `step`, counted from 1."""
    seat = played.events[step - 1].seat
    start: dict[str, Any] = {"leader": played.leader, "forced_opening": played.forced_opening}
    events, scores = played.events_seen(seat)[: step - 1], played.scores_after(0)
    return build_view(
        rules, seat, played.hands[seat], events, scores=scores, round_number=played.number, **start
    )


class _Opinion(Fields):
    agent: str
    step: int


class Review:
    """Recorded matches by their numbers, shown from `seat` or with all hands open."""

    def __init__(
        self,
        games: Mapping[int, Game],
        seat: int | None = None,
        agent: str = "search",
        seed: int = 0,
    ) -> None:
        self._games, self._seat, self._agent, self._seed = games, seat, agent, seed

    def _agents(self, game: Game) -> list[str]:
        return offered_agents([self._agent], game.rules.count_ends)

    def routes(self) -> list[Route]:
        a_round = "records/{match:int}/rounds/{number:int}"
        return [
            route("GET", "setup", self._setup),
            route("GET", a_round, self._show),
            route("GET", f"{a_round}/opinion", self._opinion, _Opinion),
        ]

    def _setup(self) -> Json:
        matches = [
            {
                "match": match,
                "title": f"{game.rules.table_name}, {' : '.join(map(str, game.scores))}",
                "rounds": list(played_rounds(game)),
                "advisers": self._agents(game),
            }
            for match, game in self._games.items()
        ]
        return {
            "mode": "replay",
            "faces": FACES,
            "agents": matches[0]["advisers"],
            "agent": self._agent,
            "seat": self._seat,
            "matches": matches,
        }

    def _find(self, match: int, number: int) -> tuple[Game, Round]:
        rounds = played_rounds(self._games[match]) if match in self._games else {}
        if number not in rounds:
            raise HTTPException(404, f"there is no round {number} of match {match}")
        return self._games[match], rounds[number]

    def _show(self, match: int, number: int) -> Json:
        game, played = self._find(match, number)
        names = [f"Seat {seat}" for seat in range(game.rules.players)]
        scenes = round_scenes(game.rules, played, self._seat)
        return {
            "frames": [write_frame(step, scene, names) for step, scene in enumerate(scenes)],
            "scoresheet": write_scoresheet(game, names),
        }

    def _opinion(self, match: int, number: int, fields: _Opinion) -> Json:
        game, played = self._find(match, number)
        agent = one_of("agent", fields.agent, self._agents(game))
        if not 1 <= fields.step <= len(played.events) or not played.events[fields.step - 1].move:
            raise HTTPException(404, f"step {fields.step} of this round is not a play")
        if self._seat not in (None, played.events[fields.step - 1].seat):
            raise HTTPException(404, "an opinion of another seat's play would show its hand")
        view = _view_before(game.rules, played, fields.step)
        return asdict(ask_opinion(load_agent(agent, game.rules, self._seed), view))
