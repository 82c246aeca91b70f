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
    "arena": "measure agents against each other",
    "exploit": "train a best response to an agent",
    "solve": "find an equilibrium of a round on a small set",
    "play": "play in the browser or the terminal",
    "replay": "step through a match record, or make a GIF of it",
    "advise": "rank the moves in a position that you type",
    "bot": "answer positions in JSON with moves, a line for a line",
    "collect": "write agents' decisions as a dataset for offline RL",
    "export": "write a trained agent as an ONNX model",
}
_USAGE = "usage: dominoes-rl COMMAND [--help] ...\n\n" + "\n".join(
    f"  {name:9}{purpose}" for name, purpose in COMMANDS.items()
)
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Run `dominoes-rl` with these arguments, or with those of the process."""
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
