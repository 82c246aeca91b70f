"""`dominoes-rl replay`"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import tyro

from dominoes_agents.cli.options import TableOptions, parse
from dominoes_agents.cli.outputs import check_outputs
from dominoes_agents.loading import load_agent
from dominoes_agents.web.reviewing import Review, played_rounds
from dominoes_agents.web.server import ServerOptions, serve
from dominoes_env import DominoesError, Game, read_records
from dominoes_env.errors import whole_number
from dominoes_env.files import write_file
from dominoes_env.render.gif import make_gif

MOST_MATCHES = 50


@dataclass(kw_only=True)
class ReplayOptions(ServerOptions, TableOptions):
    """Step through a match record in the browser, or write a GIF of it.

    The record has its own rules. Any that are given here are checked against them.
    """

    file: tyro.conf.Positional[Path]
    """Match records, one a line."""
    match: int = 1
    """The match to show, counted from 1. The page also offers the 49 after it."""
    seat: int | None = None
    """Show only what this seat saw; if not given, all hands are open."""
    agent: str = "search"
    """Whose opinion the page shows: a name, a run folder, a checkpoint or module:attribute."""
    gif: Path | None = None
    """Write this GIF, and serve no page."""
    rounds: list[int] = field(default_factory=list)
    """The rounds for the GIF, counted from 1; all if not given."""
    overwrite: bool = False
    """Let the GIF replace a file."""
    seed: int = 0
    """Fixes the agent's opinions."""


def _read_matches(options: ReplayOptions) -> dict[int, Game]:
    first = whole_number("--match", options.match, 1, 10**9)
    games, count = {}, 0
    for count, game in enumerate(islice(read_records(options.file), first - 1 + MOST_MATCHES), 1):
        if count >= first:
            games[count] = game
    if not games:
        raise DominoesError(f"{options.file} has no match {first}: it holds {count}")
    rules = games[first].rules
    if (asked := rules.replace(**options.settings())) != rules:
        raise DominoesError(f"match {first} was played as {rules}, not as {asked}")
    if options.seat is not None:
        whole_number("--seat", options.seat, 0, rules.players - 1)
    return games


def _write_gif(options: ReplayOptions, game: Game, path: Path) -> None:
    rounds = played_rounds(game)
    chosen = [whole_number("a round", one, min(rounds), max(rounds)) for one in options.rounds]
    shown = [rounds[number] for number in chosen or rounds]
    write_file(path, make_gif(game.rules, shown, options.seat))
    print(f"Wrote {path}")


def run(arguments: Sequence[str]) -> None:
    options = parse(ReplayOptions, "replay", arguments)
    if options.gif:
        advice = None if options.overwrite else "name another file, or add --overwrite"
        check_outputs(options.gif, inputs=[options.file], if_existing=advice)
    elif options.rounds:
        raise DominoesError("--rounds needs --gif; the page shows every round")
    games = _read_matches(options)
    if options.gif:
        _write_gif(options, games[options.match], options.gif)
    else:
        load_agent(options.agent, games[options.match].rules, options.seed)
        serve(Review(games, options.seat, options.agent, options.seed).routes(), options)
