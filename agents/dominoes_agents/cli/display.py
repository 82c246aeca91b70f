"""Prints sentences and tables of figures in the terminal."""

from collections.abc import Iterable

from rich.console import Console

from dominoes_agents.support.data_tables import Block, as_text


def print_blocks(blocks: Iterable[Block]) -> None:
    """Print each sentence, and each table that has rows. In a terminal, tables fit its width."""
    terminal = Console()
    print(as_text(blocks, terminal.width if terminal.is_terminal else None))
