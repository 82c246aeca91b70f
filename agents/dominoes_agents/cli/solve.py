"""`dominoes-rl solve`, which finds an equilibrium of one round on a small set of tiles."""

import json
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dominoes_agents.arena.results import RESULTS_FORMAT, versions
from dominoes_agents.cli.options import TableOptions, parse
from dominoes_agents.cli.outputs import OutputOptions, check_outputs, save_outputs
from dominoes_agents.solving import Equilibrium, require_solvable, solve
from dominoes_agents.solving.equilibrium import DEFAULT_UNTIL
from dominoes_agents.solving.size import DEFAULT_GIGABYTES
from dominoes_agents.support.progress import progress_bar
from dominoes_agents.support.stopping import uninterrupted
from dominoes_env.files import write_file


@dataclass(kw_only=True)
class SolveOptions(OutputOptions, TableOptions):
    """Find an equilibrium of one round with a free lead, for two players who do not draw and a
    small set, such as --table express-small. Stopping keeps the best so far."""

    out: Path | None = None
    """Write it here, as an agent for the arena, play and advise."""
    until: float = DEFAULT_UNTIL
    """Stop once a best response gains no more than this, in points a round."""
    gigabytes: float = DEFAULT_GIGABYTES
    """Refuse rules that would take more memory."""
    threads: int | None = None
    """Threads to use; all cores if not given."""
    json: Path | None = None
    """Write the figures here."""


@uninterrupted()
def _report(best: Equilibrium, options: SolveOptions) -> None:
    figures = json.dumps(versions(RESULTS_FORMAT) | best.to_dict(), indent=2) + "\n"
    try:
        save_outputs(
            (options.out, partial(best.agent.save, overwrite=options.overwrite)),
            (options.json, partial(write_file, content=figures)),
        )
    finally:
        if not best.complete:
            print("Stopped; this is the best so far.", file=sys.stderr)
        print(best.summary())
    if options.out:
        print(f"It plays as the agent {options.out}.")


def run(arguments: Sequence[str]) -> None:
    options = parse(SolveOptions, "solve", arguments)
    check_outputs((options.out, None), (options.json, "solved"), overwrite=options.overwrite)
    rules = options.rules()
    require_solvable(rules, options.gigabytes)
    latest: Equilibrium | None = None
    bar = progress_bar()
    task = bar.add_task("building the tree", total=1)

    def keep(best: Equilibrium) -> None:
        nonlocal latest
        latest = best
        # The exploitability falls about as the square of the iterations.
        done = math.sqrt(options.until / max(best.exploitability, options.until))
        bar.update(task, completed=done, description=f"exploitability {best.exploitability:.3g}")

    try:
        with bar:
            solve(rules, options.until, threads=options.threads, gigabytes=math.inf, report=keep)
    finally:
        if latest:
            _report(latest, options)
