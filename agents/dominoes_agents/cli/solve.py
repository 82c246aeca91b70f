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
    """Compute a Nash equilibrium of one round, by counterfactual regret minimisation. This needs
    two players who do not draw tiles, and a small set: use the table express-tiny, express-small,
    express-medium or express-large. Ctrl-C stops early and reports the best policy so far.

    Example: dominoes-rl solve --table express-small
    """

    out: Path | None = None
    """Save the equilibrium policy to this file, which the other commands accept as an agent."""
    until: float = DEFAULT_UNTIL
    """The exploitability at which to stop, in points per round."""
    gigabytes: float = DEFAULT_GIGABYTES
    """The memory limit. Rules that are estimated to need more are refused."""
    threads: int | None = None
    """The number of threads, by default one per core."""
    json: Path | None = None
    """Write the game's value and the policy's exploitability to this JSON file."""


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
