"""Measure speed and memory, and print Markdown tables.

`python -m benchmarks compare COMMIT [JOB ...]` times this checkout beside a commit instead, and
`python -m benchmarks gpu` times a GPU.
"""

import argparse
import platform
import sys
from collections.abc import Callable, Collection
from importlib.metadata import version

from benchmarks import (
    arena,
    batch,
    champion,
    compare,
    coverage,
    datasets,
    one_seat,
    programs,
    scaling,
    search,
    single,
    solving,
    startup,
    training,
)
from benchmarks.jobs import JOBS
from benchmarks.table import Table
from benchmarks.timing import Effort
from dominoes_env.jit import resolve_threads

_PEERS = {"dominoes", "jax", "open_spiel", "pgx", "pygame", "pyspiel", "sb3_contrib"}
# A section takes an `Effort` and returns a `Table`. It imports its peers only when it runs.
SECTIONS: dict[str, Callable[[Effort], Table]] = {
    "open-spiel": batch.against_open_spiel,
    "pgx": batch.against_pgx,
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
    "plain": compare.plain_against_tuned,
    "search": search.against_alphabeta,
    "own-search": search.own_against_built_in,
    "champion": champion.against_ppo_guided,
    "hints": champion.slowest_answers,
    "arena": arena.against_bare_playouts,
    "collect": datasets.against_the_arena,
    "program": programs.node_in_the_arena,
    "bot": programs.bot_answers,
    "mixture": programs.mixtures,
    "coverage": coverage.between_equals,
    "pooled-coverage": coverage.of_pooled_runs,
    "sequential": coverage.matches_to_decide,
    "duplicates": arena.duplicate_gain,
    "solve": solving.equilibria,
    "cfr": solving.against_open_spiel,
    "exploit": solving.responses,
    "concessions": solving.concessions,
    "training": training.against_maskable_ppo,
    "own-network": training.against_bare_network,
    "busy": compare.beside_other_work,
    "first-move": startup.first_move,
}


def _parse(
    parser: argparse.ArgumentParser, words: list[str], kind: str, choices: Collection[str]
) -> argparse.Namespace:
    """Add the arguments that both forms take: the `names` of what to run, and the `effort`."""
    names = ", ".join(choices)
    parser.add_argument("names", nargs="*", metavar=kind.upper(), help=f"default: all of {names}")
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument("--quick", action="store_true", help=f"only check that the {kind}s run")
    amount.add_argument("--repeat", type=int, default=1, help="multiply all trials and deals")
    arguments = parser.parse_intermixed_args(words)
    for name in arguments.names:
        if name not in choices:
            parser.error(f"no {kind} {name!r}; choose from {names}")
    if arguments.repeat < 1:
        parser.error("--repeat must be at least 1")
    arguments.names = arguments.names or list(choices)
    arguments.effort = Effort(arguments.quick, arguments.repeat)
    return arguments


def _describe_machine() -> str:
    return (
        f"{platform.system()} {platform.machine()}, {resolve_threads(None)} cores, "
        f"Python {platform.python_version()}, Numba {version('numba')}"
    )


def _run_sections(words: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    arguments = _parse(parser, words, "section", SECTIONS)
    print(_describe_machine())
    for name in arguments.names:
        print(f"\n## {name}\n", flush=True)
        try:
            print(SECTIONS[name](arguments.effort), flush=True)
        except ModuleNotFoundError as error:
            if str(error.name).partition(".")[0] not in _PEERS:
                raise
            print(f"Skipped: {error}. `make benchmark` installs the peers.")


def _compare_with_commit(words: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks compare",
        description="Time this checkout beside a commit. A ratio above 1 means that it is faster.",
    )
    parser.add_argument("commit", metavar="COMMIT", help="a hash, a branch or a tag")
    arguments = _parse(parser, words, "job", JOBS)
    try:
        other = compare.check_out(arguments.commit)
    except LookupError as error:
        parser.error(str(error))
    print(f"{_describe_machine()}\n", flush=True)
    sides = {"this checkout": compare.Side(), arguments.commit: compare.Side(other)}
    table = compare.compare(arguments.effort, arguments.names, sides)
    print(table)
    if any(row[-1] == compare.FAILED for row in table.rows):
        sys.exit("Some jobs failed; their errors are above.")


def _time_gpu(words: list[str]) -> None:
    from benchmarks import gpu  # here, since it imports torch

    parser = argparse.ArgumentParser("python -m benchmarks gpu", description=gpu.__doc__)
    parser.add_argument("--quick", action="store_true", help="only check that it runs")
    gpu.run(Effort(quick=parser.parse_args(words).quick))


def main(words: list[str]) -> None:
    if words[:1] == ["compare"]:
        _compare_with_commit(words[1:])
    elif words[:1] == ["gpu"]:
        _time_gpu(words[1:])
    else:
        _run_sections(words)


if __name__ == "__main__":
    main(sys.argv[1:])
