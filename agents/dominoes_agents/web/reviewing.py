"""The routes of `dominoes-rl replay`."""

import bisect
import functools
import re
from dataclasses import asdict, dataclass

from starlette.exceptions import HTTPException
from starlette.routing import Route

from dominoes_agents.interactive.opinions import ask_opinion
from dominoes_agents.loading.agents import load_agent
from dominoes_agents.web.api import FACES, Fields, Json, route
from dominoes_agents.web.catalogue import Catalogue, Outcome
from dominoes_agents.web.frames import write_frame, write_scoresheet
from dominoes_agents.web.offer import Offer
from dominoes_agents.web.viewpoint import Viewpoint, find_seat
from dominoes_env import DominoesError, Event, Game, Round, View
from dominoes_env.render.rulebook import describe_rules
from dominoes_env.render.scene import round_scenes

MOST_ROWS = 250
# The arena adds its place in the list to an entry whose name an earlier one has.
_NUMBERED_ENTRY = re.compile(r" #([0-9]+)$")


def played_rounds(game: Game) -> dict[int, Round]:
    """Number the rounds from 1, without the fresh deal that follows a record's last round."""
    begun = [played for played in game.rounds if any(event.move for event in played.events)]
    return {played.number + 1: played for played in begun or game.rounds}


@dataclass
class _Match:
    """A match that has been replayed from its record."""

    game: Game
    outcome: Outcome
    rounds: dict[int, Round]
    seat: int | None
    """The seat that it is shown from, or None for all hands open."""

    @functools.cached_property
    def plays(self) -> dict[tuple[int, int], tuple[View, Event]]:
        """By round and step, each counted from 1: what the mover knew, and what it did."""
        views = (game.view(game.current_player) for game in Game.replay(self.game.to_record()))
        return {
            (number, step): (next(views), event)
            for number, played in self.rounds.items()
            for step, event in enumerate(played.events, 1)
            if event.move
        }

    @property
    def names(self) -> list[str]:
        """The agents' names, with their seats where that is needed to tell them apart."""
        agents = self.outcome.agents
        return [
            f"{name} ({seat})" if agents.count(name) > 1 else name
            for seat, name in enumerate(agents)
        ]

    def seat_notes(self, seat: int, run_count: int) -> list[str]:
        """What the page shows under a name: its seat, and what sets it apart from its namesakes."""
        agent, runs = self.outcome.agents[seat], self.outcome.runs
        notes = [] if agent == f"Seat {seat}" else [f"seat {seat}"]
        if numbered := _NUMBERED_ENTRY.search(agent):
            notes.append(f"arena entry {numbered[1]}")
        if runs and run_count > 1:
            notes.append(f"run {runs[seat]} of {run_count}")
        return notes


class _Selection(Fields):
    group: str | None = None
    table: str | None = None
    first: int = 1
    """The match from which to list."""


class _Opinion(Fields):
    agent: str
    step: int


class Review:
    """A file's matches, shown from a `viewpoint`.

    The page opens on the match `first`, or with `lists_first` on the list of them all.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        viewpoint: Viewpoint = None,
        agent: str = "search",
        seed: int = 0,
        first: int = 1,
        lists_first: bool = False,
    ) -> None:
        self._catalogue = catalogue
        self._viewpoint = viewpoint
        self._agent = agent
        self._seed = seed
        self._first = first
        self._lists_first = lists_first
        self._offer = Offer([agent])
        # Ranking a match's moves asks for the same match and adviser hundreds of times.
        self._match = functools.lru_cache(4)(self._read)
        self._adviser = functools.lru_cache(4)(load_agent)

    def routes(self) -> list[Route]:
        """Return the routes for `serve`."""
        a_round = "records/{match:int}/rounds/{number:int}"
        return [
            route("GET", "setup", self._setup),
            route("GET", "records", self._list, _Selection),
            route("GET", "records/{match:int}", self._describe),
            route("GET", a_round, self._show),
            route("GET", f"{a_round}/opinion", self._opinion, _Opinion, asks_agents=True),
        ]

    def _read(self, match: int) -> _Match:
        try:
            self._catalogue.entry(match)
        except DominoesError as error:
            raise HTTPException(404, str(error)) from None
        game, outcome = self._catalogue.read(match)
        seat = find_seat(self._viewpoint, outcome.agents, match)
        return _Match(game, outcome, played_rounds(game), seat)

    def _setup(self) -> Json:
        return {
            "mode": "replay",
            "faces": FACES,
            "agents": self._offer.names(self._match(self._first).game.rules),
            "agent": self._agent,
            "count": len(self._catalogue.entries),
            "tables": self._catalogue.tables(),
            "first": self._first,
            "lists_first": self._lists_first,
        }

    def _row(self, match: int) -> Json:
        _, _, outcome, scores = self._catalogue.entry(match)
        if outcome is None:
            return {"match": match, "fault": self._catalogue.fault(match)}
        return {
            "match": match,
            "table": outcome.table,
            "sides": outcome.sides,
            "scores": scores,
            "winner": outcome.winner,
            "outcome": str(outcome),
        }

    def _list(self, fields: _Selection) -> Json:
        numbers = self._catalogue.select(fields.group, fields.table, self._viewpoint)
        start = bisect.bisect_left(numbers, fields.first)
        stop = start + MOST_ROWS
        return {
            "groups": self._catalogue.group_sizes(fields.table, self._viewpoint),
            "selected": len(numbers),
            "rows": list(map(self._row, numbers[start:stop])),
            "next": numbers[stop] if stop < len(numbers) else None,
        }

    def _describe(self, match: int) -> Json:
        found = self._match(match)
        game, agents = found.game, found.outcome.agents
        return {
            "match": match,
            "title": f"{game.rules.table_name}, {' : '.join(map(str, game.scores))}",
            "rounds": list(found.rounds),
            "advisers": self._offer.names(game.rules),
            "agents": agents,
            "seat": found.seat,
            "hidden": [] if found.seat is None else sorted({*agents} - {agents[found.seat]}),
            "names": found.names,
            "seat_notes": [
                found.seat_notes(seat, self._catalogue.count_runs(agent))
                for seat, agent in enumerate(agents)
            ],
            "outcome": str(found.outcome),
            "is_over": game.is_over,
            "rules": describe_rules(game.rules),
            "decisions": [
                {"round": number, "step": step, "seat": event.seat, "move": str(event.move)}
                for (number, step), (view, event) in found.plays.items()
                if found.seat in (None, event.seat) and len(view.legal_moves()) > 1
            ],
        }

    def _show(self, match: int, number: int) -> Json:
        found = self._match(match)
        if number not in found.rounds:
            raise HTTPException(404, f"there is no round {number} of match {match}")
        scenes = round_scenes(found.game.rules, found.rounds[number], found.seat)
        scoresheet = write_scoresheet(found.game, found.names)
        sides = found.outcome.sides
        if len(set(sides)) == len(sides):  # the agents' names alone tell the sides apart
            scoresheet["sides"] = sides
        return {
            "frames": [write_frame(step, scene, found.names) for step, scene in enumerate(scenes)],
            "scoresheet": scoresheet,
        }

    def _opinion(self, match: int, number: int, fields: _Opinion) -> Json:
        found = self._match(match)
        name = self._offer.require("agent", fields.agent, found.game.rules)
        if (number, fields.step) not in found.plays:
            raise HTTPException(404, f"step {fields.step} of round {number} is not a play")
        view, _ = found.plays[number, fields.step]
        if found.seat not in (None, view.seat):
            raise HTTPException(404, "an opinion of another seat's play would show its hand")
        adviser = self._adviser(name, view.rules, self._seed)
        adviser.reseed(self._seed)  # so that an opinion does not depend on those before it
        return asdict(ask_opinion(adviser, view))
