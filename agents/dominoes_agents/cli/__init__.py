"""The `dominoes-rl` command. Each subcommand is a module here with `run(arguments)`."""

import importlib
import sys
from collections.abc import Sequence

from dominoes_agents.cli.streams import lossy_output
from dominoes_agents.support.commands import as_command
from dominoes_agents.support.stopping import stoppable
from dominoes_agents.support.user_errors import user_traceback
from dominoes_env import DominoesError

COMMANDS = {
    "train": "train an agent",
    "arena": "compare agents by playing them against each other",
    "exploit": "measure how much a best response wins from an agent",
    "solve": "compute a Nash equilibrium of a small game",
    "play": "play against agents yourself, in the browser or the terminal",
    "replay": "step through recorded matches, or save one as a GIF",
    "advise": "rank the moves in a position that you describe",
    "bot": "let another program ask an agent for moves, in JSON",
    "collect": "save agents' transitions as a dataset for offline RL",
    "export": "export a trained network as an ONNX model",
}
_USAGE = "\n".join(
    [
        "usage: dominoes-rl COMMAND [OPTIONS]\n",
        *(f"  {name:9}{purpose}" for name, purpose in COMMANDS.items()),
        "\nFor a command's options, run: dominoes-rl COMMAND --help",
    ]
)
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the `dominoes-rl` command from Python. Invalid input raises `SystemExit`.

    Args:
        arguments: The words after `dominoes-rl`, such as `["arena", "ppo", "heavy"]`. By default
            they are taken from `sys.argv`.
    """
    if arguments is None:
        arguments = sys.argv[1:]
    command, *rest = arguments or ["--help"]
    command = command.lower()
    if command in ("-h", "--help"):
        with lossy_output():
            print(_USAGE)
        return
    if command not in COMMANDS:
        sys.exit(f"dominoes-rl: no command {command!r}\n{_USAGE}")
    try:
        with lossy_output(), stoppable(), as_command() as cleanups:
            if command == "train":  # before torch, which takes seconds to import
                importlib.import_module(f"{__name__}.ahead").compile_ahead(cleanups, rest)
            importlib.import_module(f"{__name__}.{command}").run(rest)
    except (DominoesError, OSError) as error:
        traceback = user_traceback(error) if error.__cause__ else ""
        sys.exit(f"dominoes-rl {command}: {error}{traceback}")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
