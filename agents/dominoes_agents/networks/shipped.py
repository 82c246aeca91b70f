"""Finds the weights that come with the package."""

from pathlib import Path

from dominoes_agents.loading.names import Name
from dominoes_agents.networks.checkpoints import differences, mismatch
from dominoes_agents.support.commands import rules_as_flags
from dominoes_env import ALL_TABLES, DominoesError, Rules

WEIGHTS = Path(__file__).parents[1] / "weights"
GENERALIST = WEIGHTS / "generalist.safetensors"


def shipped_weights(name: str, rules: Rules) -> Path | None:
    """Those of the rules' own table, or else of the likest that draws or passes as they do."""
    if name == GENERALIST.stem:
        return GENERALIST

    def distance(table: Rules) -> tuple[bool, int]:
        return table.table_name != rules.table_name, len(differences(table, rules))

    for table in sorted(ALL_TABLES.values(), key=distance):
        path = WEIGHTS / f"{name}-{table.table_name}.safetensors"
        alike = table.table_name == rules.table_name or table.drawing == rules.drawing
        if alike and path.is_file() and not mismatch(table, rules):
            return path
    return None


def find_weights(name: Name, rules: Rules) -> Path:
    """The run folder or checkpoint that a name stands for."""
    if name.kind == "path":
        return Path(name.target)
    if name.kind != "built-in" or name.target not in ("ppo", "dmc", "generalist"):
        raise DominoesError(
            f"{name.head} is no trained network: give ppo, dmc, generalist or a run"
        )
    if path := shipped_weights(name.target, rules):
        return path
    reason = mismatch(Rules.preset(rules.variant, rules.players, rules.teams), rules)
    command = f"dominoes-rl train --algorithm {name.target} {rules_as_flags(rules)}"
    where = f", where {reason}" if reason else ""
    raise DominoesError(
        f"no {name.target} weights are shipped for {rules}{where}. Take generalist or "
        f"champion, which play any rules, or train some with "
        f"`{command} --out DIR`, and give DIR as the agent, or champion=DIR"
    )
