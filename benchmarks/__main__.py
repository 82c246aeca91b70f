"""`python -m benchmarks [SECTION ...]`: measure, and print Markdown tables."""

import argparse
import platform
from collections.abc import Callable
from importlib.metadata import version

from benchmarks import (
    arena,
    batch,
    champion,
    coverage,
    networks,
    one_seat,
    programs,
    regressions,
    scaling,
    search,
    single,
    solving,
    startup,
    training,
)
from benchmarks.table import Table
from benchmarks.timing import Effort
from dominoes_env.jit import resolve_threads

# A section takes an `Effort` and returns a `Table`. It imports its peers only when it runs.
SECTIONS: dict[str, Callable[[Effort], Table]] = {
    "open-spiel": batch.against_open_spiel,
    "pgx": batch.against_pgx,
    "batch": batch.against_release,
    "release": regressions.against_the_release,
    "games": batch.against_draw,
    "copies": batch.cost_of_copies,
    "pettingzoo": single.against_tic_tac_toe,
    "make-vec": one_seat.against_sync_vector_env,
    "playouts": single.playouts_against_dominoes,
    "threads": scaling.two_threads,
    "limit": scaling.output_limit,
    "growth": scaling.growth,
    "start-up": startup.warm_start,
    "compile": startup.first_compilation,
    "search": search.against_alphabeta,
    "own-search": search.own_against_built_in,
    "champion": champion.against_ppo_guided,
    "hints": champion.slowest_answers,
    "arena": arena.against_bare_playouts,
    "program": programs.node_in_the_arena,
    "bot": programs.bot_answers,
    "mixture": programs.mixture_of_ten,
    "coverage": coverage.between_equals,
    "pooled-coverage": coverage.of_pooled_runs,
    "sequential": coverage.matches_to_decide,
    "duplicates": arena.duplicate_gain,
    "solve": solving.equilibria,
    "cfr": solving.against_open_spiel,
    "exploit": solving.responses,
    "concessions": solving.concessions,
    "training": training.against_maskable_ppo,
    "networks": networks.against_the_release,
    "busy": networks.beside_other_work,
    "first-move": networks.first_move,
    "first-training": networks.first_training,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"default: all of {', '.join(SECTIONS)}")
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument("--quick", action="store_true", help="only check that the sections run")
    amount.add_argument("--repeat", type=int, default=1, help="multiply all trials and deals")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"no section {unknown[0]!r}; choose from {', '.join(SECTIONS)}")
    if arguments.repeat < 1:
        parser.error("--repeat must be at least 1")

    print(
        f"{platform.system()} {platform.machine()}, {resolve_threads(None)} cores, "
        f"Python {platform.python_version()}, Numba {version('numba')}"
    )
    for name in arguments.sections or SECTIONS:
        print(f"\n## {name}\n", flush=True)
        try:
            print(SECTIONS[name](Effort(arguments.quick, arguments.repeat)), flush=True)
        except ModuleNotFoundError as error:
            print(f"Skipped: {error}. `make benchmark` installs the peers.")


if __name__ == "__main__":
    main()
