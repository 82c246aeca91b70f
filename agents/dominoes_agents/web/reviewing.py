"""The routes of `dominoes-rl replay`."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException
from starlette.routing import Route

from dominoes_agents.interactive.opinions import ask_opinion
from dominoes_agents.loading import load_agent
from dominoes_agents.web.api import FACES, Fields, Json, route
from dominoes_agents.web.catalogue import Catalogue, Outcome
from dominoes_agents.web.frames import write_frame, write_scoresheet
from dominoes_agents.web.listing import Selection, describe_outcome, side_names, write_listing
from dominoes_agents.web.offer import Offer
from dominoes_env import DominoesError, Game, Round, Rules, View, build_view
from dominoes_env.render.rulebook import describe_rules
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


class _Match(NamedTuple):
    game: Game
    outcome: Outcome
    rounds: dict[int, Round]

    @property
    def names(self) -> list[str]:
        """The agents' names, with their seats where that is needed to tell them apart."""
        agents = self.outcome.agents
        return [
            f"{name} ({at})" if agents.count(name) > 1 else name for at, name in enumerate(agents)
        ]

    @property
    def seat_notes(self) -> list[str]:
        notes = [f"seat {at}" * (name != f"Seat {at}") for at, name in enumerate(self.names)]
        runs = self.game.extras.get("runs")
        if isinstance(runs, list) and len(runs) == len(notes):
            return [f"{note}, run {run!r}" for note, run in zip(notes, runs, strict=True)]
        return notes


class _Setup(Fields):
    matches: int = 50
    """How many to replay and describe here. The page takes none, and asks for the list."""


class _Opinion(Fields):
    agent: str
    step: int


class Review:
    """A file's matches, shown from `seat` or with all hands open.

    The page opens on the match `first`, or with `lists_first` on the list of them all.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        seat: int | None = None,
        agent: str = "search",
        seed: int = 0,
        first: int = 1,
        lists_first: bool = False,
    ) -> None:
        self._catalogue, self._seat, self._agent, self._seed = catalogue, seat, agent, seed
        self._first, self._lists_first = first, lists_first
        self._offer = Offer([agent])
        # Ranking a match's moves asks for the same match and adviser hundreds of times.
        self._match = functools.lru_cache(4)(self._read)
        self._adviser = functools.lru_cache(4)(load_agent)

    def routes(self) -> list[Route]:
        a_round = "records/{match:int}/rounds/{number:int}"
        return [
            route("GET", "setup", self._setup, _Setup),
            route("GET", "records", functools.partial(write_listing, self._catalogue), Selection),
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
        if (self._seat or 0) >= game.rules.players:
            raise DominoesError(f"match {match} has no seat {self._seat} to be shown from")
        return _Match(game, outcome, played_rounds(game))

    def _outline(self, match: int) -> Json:
        game, _, rounds = self._match(match)
        return {
            "match": match,
            "title": f"{game.rules.table_name}, {' : '.join(map(str, game.scores))}",
            "rounds": list(rounds),
            "advisers": self._offer.names(game.rules),
        }

    def _setup(self, fields: _Setup) -> Json:
        count, matches = len(self._catalogue.entries), []
        for match in range(self._first, count + 1)[: fields.matches]:
            with contextlib.suppress(DominoesError):
                matches.append(self._outline(match))
        return {
            "mode": "replay",
            "faces": FACES,
            "agents": self._outline(self._first)["advisers"],
            "agent": self._agent,
            "seat": self._seat,
            "matches": matches,
            "count": count,
            "tables": self._catalogue.tables(),
            "first": self._first,
            "lists_first": self._lists_first,
        }

    def _decisions(self, found: _Match) -> Iterator[Json]:
        """The plays that may be judged: those of a shown hand that had a choice."""
        for number, played in found.rounds.items():
            for step, (seat, _, move, _) in enumerate(played.events, 1):
                is_shown = move and self._seat in (None, seat)
                if is_shown and len(_view_before(found.game.rules, played, step).legal_moves()) > 1:
                    yield {"round": number, "step": step, "seat": seat, "move": str(move)}

    def _describe(self, match: int) -> Json:
        found = self._match(match)
        agents = found.outcome.agents
        return self._outline(match) | {
            "agents": agents,
            "hidden": [] if self._seat is None else sorted({*agents} - {agents[self._seat]}),
            "names": found.names,
            "seat_notes": found.seat_notes,
            "outcome": describe_outcome(found.outcome),
            "is_over": found.game.is_over,
            "rules": describe_rules(found.game.rules),
            "decisions": list(self._decisions(found)),
        }

    def _find(self, match: int, number: int) -> tuple[_Match, Round]:
        found = self._match(match)
        if number not in found.rounds:
            raise HTTPException(404, f"there is no round {number} of match {match}")
        return found, found.rounds[number]

    def _show(self, match: int, number: int) -> Json:
        found, played = self._find(match, number)
        scenes = round_scenes(found.game.rules, played, self._seat)
        sheet, sides = write_scoresheet(found.game, found.names), side_names(found.outcome)
        return {
            "frames": [write_frame(step, scene, found.names) for step, scene in enumerate(scenes)],
            "scoresheet": sheet | {"sides": sides} if len(set(sides)) == len(sides) else sheet,
        }

    def _opinion(self, match: int, number: int, fields: _Opinion) -> Json:
        found, played = self._find(match, number)
        rules = found.game.rules
        name = self._offer.require("agent", fields.agent, rules)
        if not 1 <= fields.step <= len(played.events) or not played.events[fields.step - 1].move:
            raise HTTPException(404, f"step {fields.step} of this round is not a play")
        if self._seat not in (None, played.events[fields.step - 1].seat):
            raise HTTPException(404, "an opinion of another seat's play would show its hand")
        adviser = self._adviser(name, rules, self._seed)
        adviser.reseed(self._seed)  # so that an opinion does not depend on those before it
        return asdict(ask_opinion(adviser, _view_before(rules, played, fields.step)))
