"""OpenSpiel's CFR+ solves a round on a double-three set, and its policy plays in our arena."""

import argparse

import pyspiel

import dominoes_env.openspiel  # noqa: F401 (registers the game)
from dominoes_agents.arena import run_arena
from dominoes_agents.openspiel import PolicyAgent

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="deal two tiles each, not three")
args = parser.parse_args()
hand_size, iterations, matches = (2, 20, 20) if args.quick else (3, 100, 4000)

game = pyspiel.load_game(
    "python_dominoes_rl", {"variant": "express", "max_pip": 3, "hand_size": hand_size}
)
# OpenSpiel keeps this copy of the tree in C++, so that only the first walk calls Python.
tree = pyspiel.load_game(f"cached_tree(game={game})")
solver = pyspiel.CFRPlusSolver(tree)
for iteration in range(1, iterations + 1):
    solver.evaluate_and_update_policy()
    if iteration % 20 == 0:
        exploitability = pyspiel.exploitability(tree, solver.average_policy())
        print(f"Iteration {iteration}: exploitable by {exploitability:.6f} points a round")

cfr = PolicyAgent(solver.tabular_average_policy(), game.rules, name="cfr")
for bot in ("counter", "heavy", "random"):
    result = run_arena([cfr, bot], game.rules, matches).results[0]
    print(f"Won {result.describe_win_rate()} of {result.matches} matches against {bot}")
