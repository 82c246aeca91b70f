"""Finds the weights that come with the package."""

from pathlib import Path

from dominoes_agents.networks.checkpoints import differences, mismatch
from dominoes_env import ALL_TABLES, Rules

WEIGHTS = Path(__file__).parents[1] / "weights"
GENERALIST = WEIGHTS / "generalist.safetensors"
_NATURE = {"drawing", "count_points", "finish"}


def shipped_weights(name: str, rules: Rules) -> Path | None:
    """Return the shipped weights of an algorithm for `rules`, or None if none fit.

    They are those of the rules' own table, or else of the most similar table that draws or passes,
    counts and finishes in the same way.
    """
    if name == GENERALIST.stem:
        return GENERALIST

    def distance(table: Rules) -> tuple[bool, int]:
        return table.table_name != rules.table_name, len(differences(table, rules))

    for table in sorted(ALL_TABLES.values(), key=distance):
        path = WEIGHTS / f"{name}-{table.table_name}.safetensors"
        alike = table.table_name == rules.table_name or not differences(table, rules) & _NATURE
        if alike and path.is_file() and not mismatch(table, rules):
            return path
    return None
