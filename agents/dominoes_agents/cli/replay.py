"""`dominoes-rl replay`, which shows recorded matches in the browser or as a GIF."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import tyro

from dominoes_agents.cli.options import TableOptions, parse, refuse_flags
from dominoes_agents.cli.outputs import OutputOptions, check_outputs
from dominoes_agents.core.agent import training_notes
from dominoes_agents.loading.agents import load_agent
from dominoes_agents.web.catalogue import UNREADABLE, Catalogue, open_catalogue
from dominoes_agents.web.reviewing import Review, played_rounds
from dominoes_agents.web.server import SERVER_OPTIONS, ServerOptions, serve
from dominoes_agents.web.viewpoint import Viewpoint, find_seat
from dominoes_env import DominoesError, Game, Rules
from dominoes_env.errors import whole_number
from dominoes_env.files import write_file
from dominoes_env.render.gif import make_gif
from dominoes_env.render.narration import counted


@dataclass(kw_only=True)
class ReplayOptions(OutputOptions, ServerOptions, TableOptions):
    """Step through recorded matches in the browser, or save one as a GIF.

    A record includes its rules, so the table options are not needed. If you give any, the record is
    checked against them.
    """

    file: tyro.conf.Positional[Path]
    """A JSON Lines file of match records, such as `dominoes-rl arena --records` writes."""
    match: int | None = None
    """The match to show, counted from 1. By default the browser lists all matches, and a GIF shows
    the first one in which --seat plays."""
    seat: str | None = None
    """Show only what one player could see. Give a seat's number, or an agent's name to follow that
    agent in whichever seat it has. By default all hands are shown."""
    agent: str = "search"
    """The agent that rates the moves in the browser: a built-in name, a run folder, a checkpoint,
    an .onnx file or module:attribute."""
    gif: Path | None = None
    """Write the match to this GIF file instead of opening the browser."""
    rounds: list[int] = field(default_factory=list)
    """The rounds to include in the GIF, counted from 1. The default is all of them."""
    seed: int = 0
    """The seed of the agent that rates the moves."""

    @property
    def viewpoint(self) -> Viewpoint:
        return int(self.seat) if self.seat and self.seat.isdecimal() else self.seat


def _first_match(options: ReplayOptions, catalogue: Catalogue) -> int:
    """Choose the match to open: the one that is named, or else the first that has the seat.

    The page passes over those that do not replay.
    """
    if options.match is not None:
        return whole_number("--match", options.match, 1, 10**9)
    for number in catalogue.select(viewpoint=options.viewpoint):
        if options.gif or (catalogue.entry(number).outcome and not catalogue.fault(number)):
            return number
    return 1


def _check_table(options: ReplayOptions, match: int, rules: Rules) -> None:
    asked = rules.replace(**options.settings())
    if asked != rules:
        raise DominoesError(f"match {match} was played as {rules}, not as {asked}")


def _serve(options: ReplayOptions, catalogue: Catalogue, first: int) -> None:
    if bad := catalogue.select(UNREADABLE):
        lines = counted(len(bad), "line")
        print(f"Cannot read {lines}. The first: {catalogue.fault(bad[0])}", file=sys.stderr)
    lists_first = options.match is None and len(catalogue.entries) > 1
    review = Review(catalogue, options.viewpoint, options.agent, options.seed, first, lists_first)
    serve(review.routes(), options)


def _write_gif(options: ReplayOptions, game: Game, seat: int | None, path: Path) -> None:
    rounds = played_rounds(game)
    chosen = [
        whole_number("a round", number, min(rounds), max(rounds)) for number in options.rounds
    ]
    shown = [rounds[number] for number in chosen or rounds]
    write_file(path, make_gif(game.rules, shown, seat))
    print(f"Wrote {path}")


def run(arguments: Sequence[str]) -> None:
    options = parse(ReplayOptions, "replay", arguments)
    if options.gif:
        for_the_page = *SERVER_OPTIONS, "agent", "seed"
        refuse_flags(arguments, for_the_page, "--gif serves no page and asks no agent")
    elif options.rounds:
        raise DominoesError("--rounds needs --gif; the page shows every round")
    check_outputs((options.gif, None), overwrite=options.overwrite, inputs=[options.file])
    with open_catalogue(options.file) as catalogue:
        first = _first_match(options, catalogue)
        game, outcome = catalogue.read(first)
        seat = find_seat(options.viewpoint, outcome.agents, first)
        _check_table(options, first, game.rules)
        if options.gif:
            _write_gif(options, game, seat, options.gif)
        else:
            for note in training_notes(load_agent(options.agent, game.rules, options.seed)):
                print(note, file=sys.stderr)
            _serve(options, catalogue, first)
