"""The routes of `dominoes-rl play`."""

import json
import secrets
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.routing import Route

from dominoes_agents.interactive.live_match import LiveMatch
from dominoes_agents.web.api import FACES, Fields, Json, offered_agents, route
from dominoes_agents.web.frames import write_frame, write_moves, write_scoresheet
from dominoes_env import ALL_TABLES, Rules
from dominoes_env.errors import one_of
from dominoes_env.render.geometry import seat_places

MOST_MATCHES = 64


class _NewMatch(Fields):
    table: str
    opponents: list[str]
    seat: int = 0
    target: int | None = None


class _Move(Fields):
    move: str
    step: int
    """The step that the page was showing, which tells a stale move from a fresh one."""


class _Since(Fields):
    since: int | None = None


class _Hint(Fields):
    agent: str


class Lobby:
    """The matches being played. Past MOST_MATCHES, the one left alone longest is dropped."""

    def __init__(
        self,
        settings: Mapping[str, Any],
        seat: int = 0,
        opponents: Sequence[str] = ("search",),
        hints: str = "search",
        seed: int | None = None,
    ) -> None:
        self._rules = Rules.preset(**settings)
        self._house_rules = {
            name: value
            for name, value in settings.items()
            if name not in ("variant", "players", "teams")
        }
        self._defaults = {"seat": seat, "opponents": list(opponents), "agent": hints}
        self._given_agents = (*opponents, hints)
        # The command line may seat a game in a way that no standard table does.
        own = Rules.preset(self._rules.variant, self._rules.players, self._rules.teams)
        self._tables = ALL_TABLES | {own.table_name: own}
        self._seed, self._started = seed, 0
        self._matches: OrderedDict[str, LiveMatch] = OrderedDict()

    def routes(self) -> list[Route]:
        return [
            route("GET", "setup", self._setup),
            route("POST", "matches", self._start, _NewMatch),
            route("GET", "matches/{key}", self._show, _Since),
            route("POST", "matches/{key}/moves", self._move, _Move),
            route("GET", "matches/{key}/hint", self._hint, _Hint),
            route("GET", "matches/{key}/record", self._record),
        ]

    def _agents(self, rules: Rules) -> list[str]:
        return offered_agents(self._given_agents, rules.count_ends)

    def _describe(self, table: Rules) -> Json:
        """House rules that a table cannot take are refused only when someone chooses it."""
        settings = asdict(table) | {name: getattr(self._rules, name) for name in self._house_rules}
        return {
            "places": seat_places(table),
            "target": settings["target"],
            "agents": offered_agents(self._given_agents, settings["count_ends"]),
        }

    def _setup(self) -> Json:
        return {
            "mode": "play",
            "faces": FACES,
            "agents": self._agents(self._rules),
            "tables": {name: self._describe(table) for name, table in self._tables.items()},
            "table": self._rules.table_name,
            **self._defaults,
        }

    def _start(self, fields: _NewMatch) -> Json:
        table = one_of("table", fields.table, tuple(self._tables))
        target = {} if fields.target is None else {"target": fields.target}
        rules = self._tables[table].replace(**self._house_rules | target)
        opponents = [one_of("an opponent", name, self._agents(rules)) for name in fields.opponents]
        live = LiveMatch(rules, fields.seat, opponents, self._seed, self._started)
        key = secrets.token_hex(12)
        self._matches[key] = live
        self._started += 1
        if len(self._matches) > MOST_MATCHES:
            self._matches.popitem(last=False)
        return self._state(key, since=0)

    def _find(self, key: str) -> LiveMatch:
        if key not in self._matches:
            raise HTTPException(404, "the server no longer holds this match")
        self._matches.move_to_end(key)
        return self._matches[key]

    def _state(self, key: str, since: int | None) -> Json:
        live = self._find(key)
        scenes = live.scenes(live.step if since is None else min(since, live.step))
        return {
            "id": key,
            "seat": live.seat,
            "agents": {seat: agent.name for seat, agent in live.agents.items()},
            "advisers": self._agents(live.rules),
            "frames": [write_frame(step, scene, live.names) for step, scene in scenes],
            "moves": write_moves(scenes[-1][1], live.move_points()),
            "scoresheet": write_scoresheet(live.game, live.names),
        }

    def _show(self, key: str, fields: _Since) -> Json:
        return self._state(key, fields.since)

    def _move(self, key: str, fields: _Move) -> Json:
        live = self._find(key)
        if fields.step != live.step:
            raise HTTPException(409, "the match has moved on since this move was chosen")
        live.play(fields.move)
        return self._state(key, since=fields.step + 1)

    def _hint(self, key: str, fields: _Hint) -> Json:
        live = self._find(key)
        return asdict(live.hint(one_of("agent", fields.agent, self._agents(live.rules))))

    def _record(self, key: str) -> Response:
        record = self._find(key).record()
        if record is None:
            raise HTTPException(409, "there is no record until a round has finished")
        attachment = {"Content-Disposition": 'attachment; filename="dominoes-match.jsonl"'}
        return Response(json.dumps(record) + "\n", 200, attachment, "application/x-ndjson")
