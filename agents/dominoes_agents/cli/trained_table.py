"""Finds the table that agents were trained for, which a command uses when it is given none."""

from collections.abc import Iterable
from pathlib import Path

from dominoes_agents.core.agent import same_game
from dominoes_agents.loading.names import Name, read_name
from dominoes_agents.networks.checkpoints import open_checkpoint
from dominoes_agents.networks.onnx_files import is_onnx, open_model
from dominoes_env import DominoesError, Rules


def _table_of(name: Name) -> Rules | None:
    if name.kind == "built-in" and "policy" in name.options:  # champion=RUN
        return _table_of(read_name(name.options["policy"]))
    if name.kind != "path":
        return None
    path = Path(name.target)
    if is_onnx(path):
        return open_model(path).rules
    header = open_checkpoint(path).header
    return None if header.mixed else Rules.preset(**header.rules)


def trained_table(agents: Iterable[str | Name]) -> Rules | None:
    """Return the rules that the run folders and the files among `agents` were made for.

    Other agents, and networks that learnt a mix of tables, have no say.
    """
    tables = {name.head: rules for name in map(read_name, agents) if (rules := _table_of(name))}
    first = next(iter(tables.values()), None)
    if first and not all(same_game(first, rules) for rules in tables.values()):
        listed = "; ".join(f"{name} for {rules}" for name, rules in tables.items())
        raise DominoesError(
            f"the agents were trained for different tables: {listed}. Choose one with --table"
        )
    return first
