"""`dominoes-rl play`, which lets a person play against agents."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dominoes_agents.cli.options import TableOptions, parse, refuse_flags
from dominoes_agents.cli.outputs import OutputOptions, check_outputs
from dominoes_agents.core.agent import training_notes
from dominoes_agents.interactive.live_match import LiveMatch
from dominoes_agents.interactive.terminal import play_in_terminal
from dominoes_agents.loading.agents import load_agent
from dominoes_agents.support.stopping import uninterrupted
from dominoes_agents.web.playing import Lobby
from dominoes_agents.web.server import SERVER_OPTIONS, ServerOptions, serve
from dominoes_env import DominoesError, Rules
from dominoes_env.files import write_file


@dataclass(kw_only=True)
class PlayOptions(OutputOptions, ServerOptions, TableOptions):
    """Play dominoes yourself against agents, in the browser or in the terminal."""

    opponents: list[str] = field(default_factory=lambda: ["search"])
    """The agents in the other seats, in turn order after yours, or one agent for all of them. Each
    is a built-in name, a run folder, a checkpoint, an .onnx file or module:attribute. In the
    browser, you can choose among these and the built-in agents."""
    seat: int = 0
    """Your seat. Seats are numbered from 0 in turn order."""
    hints: str = "search"
    """The agent that suggests a move when you ask for a hint."""
    terminal: bool = False
    """Play in the terminal instead of the browser."""
    record: Path | None = None
    """With --terminal: write the finished rounds to this file, which `dominoes-rl replay` opens."""
    seed: int | None = None
    """The seed of the deals and of the agents' random choices. By default it is random."""


@uninterrupted()
def _save_record(live: LiveMatch, path: Path) -> None:
    if record := live.record():
        write_file(path, json.dumps(record) + "\n")
        print(f"Wrote {path}")
    else:
        print("No round was finished, so there is no record.")


def run(arguments: Sequence[str]) -> None:
    options = parse(PlayOptions, "play", arguments)
    if options.record and not options.terminal:
        raise DominoesError("--record needs --terminal; the page has a link to download its record")
    if options.terminal:
        refuse_flags(arguments, SERVER_OPTIONS, "--terminal serves no page")
    settings = options.settings(*options.opponents, options.hints)
    rules = Rules.preset(**settings)
    # Also for the browser: a bad seat or agent is refused here, and the kernels are ready there.
    live = LiveMatch(rules, options.seat, options.opponents, options.seed)
    live.reply_until_own_turn()
    agents = *live.agents.values(), load_agent(options.hints, rules)
    inputs = [path for agent in agents for path in agent.files]
    check_outputs((options.record, None), overwrite=options.overwrite, inputs=inputs)
    if options.terminal:
        try:
            play_in_terminal(live, options.hints)
        finally:
            if options.record:
                _save_record(live, options.record)
    else:
        for note in training_notes(*agents):
            print(note, file=sys.stderr)
        lobby = Lobby(settings, options.seat, options.opponents, options.hints, options.seed)
        serve(lobby.routes(), options)
