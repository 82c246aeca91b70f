"""`dominoes-rl advise`"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rich import box
from rich.console import Console
from rich.table import Column, Table

from dominoes_agents.cli.options import TableOptions, parse
from dominoes_agents.interactive.opinions import Opinion, ask_opinion
from dominoes_agents.interactive.position import read_position
from dominoes_agents.loading import load_agent
from dominoes_env import View, holder_chances

_HOLDER_SAMPLES = 4000


@dataclass(kw_only=True)
class AdviseOptions(TableOptions):
    """Rank your moves in a position that you type, and say who is likely to hold what."""

    hand: list[str]
    """Your tiles, as they are now or as they were dealt: 6-3 5-5 ..."""
    events: list[str] = field(default_factory=list)
    """The round so far, in order: moves with the touching half first, 6-3@6-6 for one on a
    double where ends are counted, pass, draw for another seat's draw, and draw:6-3 for your own."""
    seat: int = 0
    """Your seat. Seats are numbered from 0 in turn order."""
    leader: int | None = None
    """The seat that opened; if not given, the one that makes it your turn now."""
    scores: list[int] = field(default_factory=list)
    """One for each side, seat 0's first, as they are now, with what this round has earned; if not
    given, just that."""
    first_round: bool = False
    """This is the match's first round, which in some games the highest double had to open."""
    agent: str = "search"
    """Who ranks the moves: a name, a run folder, a checkpoint or module:attribute."""
    seed: int = 0
    """Fixes the sampled deals."""


def _table(first: str, *others: str) -> Table:
    columns = (Column(name, justify="right") for name in others)
    return Table(first, *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def _moves_table(opinion: Opinion) -> Table:
    counts = any(ranked.points is not None for ranked in opinion.moves)
    table = _table("move", *["points"] * counts, opinion.value_name)
    for ranked in opinion.moves:
        table.add_row(ranked.move, *[str(ranked.points)] * counts, ranked.text)
    return table


def _describe_position(view: View) -> list[str]:
    lines = [
        f"{view.rules}, seat {view.seat}: {' '.join(map(str, view.hand))}",
        f"Open ends: {' '.join(map(str, view.ends)) or 'none, you lead'}",
    ]
    if view.ends and view.count is not None:
        lines.append(f"Count: {view.count}")
    if view.rules.scores_in_play:
        scores, earned = (" : ".join(map(str, sides)) for sides in (view.scores, view.earned))
        lines.append(f"Scores: {scores}, with {earned} from this round")
    return lines


def _percent(share: float) -> str:
    if share < 1e-9:
        return "-"
    return "100%" if share > 1 - 1e-9 else f"{min(max(share, 0.01), 0.99):.0%}"


def _holders_table(view: View, seed: int) -> Table:
    rules, chances = view.rules, holder_chances(view, _HOLDER_SAMPLES, seed)
    holders = {}
    for seat, size in enumerate(view.hand_sizes):
        partner = ", partner" * (rules.side_of(seat) == rules.side_of(view.seat))
        if seat != view.seat:
            holders[f"seat {seat}{partner} ({size})"] = chances[seat]
    if view.boneyard_size:
        stock = "boneyard" if rules.drawing else "undealt"
        holders[f"{stock} ({view.boneyard_size})"] = 1 - chances.sum(axis=0)
    table = _table("tile", *holders)
    for tile in reversed(view.unseen):
        table.add_row(str(tile), *(_percent(shares[tile.id]) for shares in holders.values()))
    return table


def run(arguments: Sequence[str]) -> None:
    options = parse(AdviseOptions, "advise", arguments)
    view = read_position(
        options.rules(),
        " ".join(options.hand),
        " ".join(options.events),
        seat=options.seat,
        leader=options.leader,
        scores=options.scores,
        first_round=options.first_round,
    )
    agent = load_agent(options.agent, view.rules, options.seed)
    opinion = ask_opinion(agent, view) if view.legal_moves() else None
    holders = _holders_table(view, options.seed)
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(*_describe_position(view), "", sep="\n")
    if opinion:
        console.print(f"Moves, as {opinion.agent} ranks them", _moves_table(opinion))
    else:
        must_draw = view.rules.drawing and view.boneyard_size
        console.print(f"No tile fits, so you must {'draw' if must_draw else 'pass'}.")
    console.print("\nWho is likely to hold the unseen tiles", holders)
