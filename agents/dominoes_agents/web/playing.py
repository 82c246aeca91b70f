"""The routes of `dominoes-rl play`.

The page asks for the agents' replies one at a time, so that it can show who is thinking.
"""

import contextlib
import copy
import json
import secrets
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.routing import Route

from dominoes_agents.core.agent import trained_elsewhere
from dominoes_agents.interactive.levels import BEGINNER, FULL_STRENGTH, LEVELS, describe_level
from dominoes_agents.interactive.live_match import LiveMatch
from dominoes_agents.web.api import FACES, Fields, Json, route
from dominoes_agents.web.frames import write_frame, write_moves, write_scoresheet
from dominoes_agents.web.offer import DESCRIPTIONS, Offer
from dominoes_env import ALL_TABLES, DominoesError, Rules
from dominoes_env.errors import one_of
from dominoes_env.render.geometry import seat_places
from dominoes_env.render.rulebook import describe_rules

MOST_MATCHES = 64


class _NewMatch(Fields):
    table: str
    opponents: list[str]
    seat: int = 0
    target: int | None = None
    level: str = FULL_STRENGTH


class _Step(Fields):
    step: int
    """The step that the page was showing, which tells a stale request from a fresh one."""


class _Move(_Step):
    move: str


class _Since(Fields):
    since: int | None = None


class _Hint(Fields):
    agent: str


def _level(fields: _NewMatch) -> str:
    return one_of("level", fields.level, tuple(LEVELS))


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
        house_rules = (name for name in settings if name not in ("variant", "players", "teams"))
        self._house_rules = {name: getattr(self._rules, name) for name in house_rules}
        self._defaults = {"seat": seat, "opponents": list(opponents), "agent": hints}
        self._offer = Offer((*opponents, hints))
        # The command line may seat a game in a way that no standard table does.
        own = Rules.preset(self._rules.variant, self._rules.players, self._rules.teams)
        self._tables = ALL_TABLES | {own.table_name: own}
        self._seed = seed
        self._started = 0
        self._matches: OrderedDict[str, LiveMatch] = OrderedDict()

    def routes(self) -> list[Route]:
        """Return the routes for `serve`."""
        return [
            route("GET", "setup", self._setup),
            route("POST", "check", self._check, _NewMatch, asks_agents=True),
            route("POST", "matches", self._start, _NewMatch, asks_agents=True),
            route("GET", "matches/{key}", self._show, _Since),
            route("POST", "matches/{key}/moves", self._move, _Move, asks_agents=True),
            route("POST", "matches/{key}/replies", self._reply, _Step, asks_agents=True),
            route("GET", "matches/{key}/hint", self._hint, _Hint, asks_agents=True),
            route("GET", "matches/{key}/results/{number:int}", self._result),
            route("GET", "matches/{key}/record", self._record),
        ]

    def _describe_table(self, table: Rules) -> Json:
        # House rules that a table cannot take are refused only when someone chooses it.
        settings = asdict(table) | self._house_rules
        return {
            "places": seat_places(table),
            "target": settings["target"],
            "agents": self._offer.names(table.replace(count_ends=settings["count_ends"])),
        }

    def _setup(self) -> Json:
        return {
            "mode": "play",
            "faces": FACES,
            "agents": self._offer.names(self._rules),
            "tables": {name: self._describe_table(table) for name, table in self._tables.items()},
            "table": self._rules.table_name,
            "descriptions": DESCRIPTIONS,
            "levels": {
                level: {"meaning": describe_level(level), "asks_agent": share < 1}
                for level, share in LEVELS.items()
            },
            "level": FULL_STRENGTH,
            "house_rules": self._house_rules,
            **self._defaults,
        }

    def _rules_for(self, fields: _NewMatch) -> Rules:
        table = one_of("table", fields.table, tuple(self._tables))
        changes = dict(self._house_rules)
        if fields.target is not None:
            changes["target"] = fields.target
        return self._tables[table].replace(**changes)

    def _opponents(self, fields: _NewMatch, rules: Rules) -> list[str]:
        """Check the chosen agents. An opponent that its level never asks need not be loaded."""
        is_asked = LEVELS[_level(fields)] < 1
        names = []
        for turn, name in enumerate(fields.opponents, 1):
            is_partner = rules.teams and (turn == 2 or len(fields.opponents) == 1)
            chosen = name if is_asked or is_partner else BEGINNER
            names.append(self._offer.require("an opponent", chosen, rules))
        return names

    def _check(self, fields: _NewMatch) -> Json:
        """Tell whether the chosen agents can play the chosen table, and if not, who can."""
        rules = self._rules_for(fields)
        try:
            self._opponents(fields, rules)
        except DominoesError as error:
            return {"refusal": str(error), "able": self._offer.able(rules)}
        return {"refusal": None}

    def _start(self, fields: _NewMatch) -> Json:
        rules = self._rules_for(fields)
        opponents = self._opponents(fields, rules)
        live = LiveMatch(rules, fields.seat, opponents, self._seed, self._started, _level(fields))
        key = secrets.token_hex(12)
        self._matches[key] = live
        self._started += 1
        if len(self._matches) > MOST_MATCHES:
            self._matches.popitem(last=False)
        return self._state(key, since=0)

    def _find(self, key: str) -> LiveMatch:
        with contextlib.suppress(KeyError):
            self._matches.move_to_end(key)
            return self._matches[key]
        raise HTTPException(404, "the server no longer holds this match")

    def _state(self, key: str, since: int | None) -> Json:
        """Describe a match, with its frames from step `since` on, or else with the latest."""
        live = copy.copy(self._find(key))  # as it is now, whatever an agent plays meanwhile
        scenes = live.scenes(live.step if since is None else min(since, live.step))
        return {
            "id": key,
            "seat": live.seat,
            "agents": {seat: agent.name for seat, agent in live.agents.items()},
            "trained_for": {
                seat: str(rules)
                for seat, agent in live.agents.items()
                if (rules := trained_elsewhere(agent))
            },
            "advisers": self._offer.names(live.rules),
            "rules": describe_rules(live.rules),
            "thinking": live.thinking,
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

    def _reply(self, key: str, fields: _Step) -> Json:
        live = self._find(key)
        if fields.step == live.step:  # or else another tab has asked already
            live.reply()
        return self._state(key, since=fields.step + 1)

    def _hint(self, key: str, fields: _Hint) -> Json:
        live = self._find(key)
        return asdict(live.hint(self._offer.require("agent", fields.agent, live.rules)))

    def _result(self, key: str, number: int) -> Json:
        live = self._find(key)
        for step, scene in live.scenes(0, number):
            if scene.result:
                return write_frame(step, scene, live.names)
        raise HTTPException(409, f"round {number} has not finished")

    def _record(self, key: str) -> Response:
        record = self._find(key).record()
        if record is None:
            raise HTTPException(409, "there is no record until a round has finished")
        attachment = {"Content-Disposition": 'attachment; filename="dominoes-match.jsonl"'}
        return Response(json.dumps(record) + "\n", 200, attachment, "application/x-ndjson")
