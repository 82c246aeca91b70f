"""`dominoes-rl advise`"""

import itertools
import json
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from dominoes_agents.agent import Agent
from dominoes_agents.cli.options import TableOptions, parse
from dominoes_agents.cli.outputs import check_outputs
from dominoes_agents.interactive.opinions import Opinion, answer_of, ask_opinion, duty_of
from dominoes_agents.loading import load_agent
from dominoes_env import DominoesError, View, holder_chances
from dominoes_env.files import write_file
from dominoes_env.position_format import LONGEST_POSITION, parse_position
from dominoes_env.position_reader import read_position

_STANDARD_STREAM = Path("-")
_ANSWER_FORMAT = 1
_HOLDER_SAMPLES = 4000


@dataclass(kw_only=True)
class AdviseOptions(TableOptions):
    """Rank your moves in a position that you type, and say who is likely to hold what."""

    position: Path | None = None
    """A file with the position as JSON, or - for standard input, in place of all that is typed."""
    hand: list[str] = field(default_factory=list)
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
    json: Path | None = None
    """Write the answer here too; with no file, print only that."""

    def view(self) -> View:
        if self.position:
            rest = {name: getattr(self, name) for name in ("position", "agent", "seed", "json")}
            if self != AdviseOptions(**rest):
                raise DominoesError("--position has the rules, the hand and the round: type none")
            is_piped = self.position == _STANDARD_STREAM
            with nullcontext(sys.stdin.buffer) if is_piped else self.position.open("rb") as file:
                return parse_position(file.read(LONGEST_POSITION + 1))
        if not self.hand:
            raise DominoesError("give your --hand, or a --position")
        return read_position(
            self.rules(),
            " ".join(self.hand),
            " ".join(self.events),
            seat=self.seat,
            leader=self.leader,
            scores=self.scores,
            first_round=self.first_round,
        )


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


def _answer(agent: Agent, view: View, seed: int) -> dict[str, Any]:
    chances = holder_chances(view, _HOLDER_SAMPLES, seed)
    return {
        "format": _ANSWER_FORMAT,
        "agent": agent.name,
        **(answer_of(agent, view, seed) if view.legal_moves() else {"move": None, "values": {}}),
        "holders": {str(tile): chances[:, tile.id].tolist() for tile in view.unseen},
        "position": view.to_dict(),
    }


def run(arguments: Sequence[str]) -> None:
    words = [
        f"--json={_STANDARD_STREAM}" if word == "--json" and after.startswith("--") else word
        for word, after in itertools.pairwise([*arguments, "--"])
    ]
    options = parse(AdviseOptions, "advise", words)
    view = options.view()
    agent = load_agent(options.agent, view.rules, options.seed)
    if options.json == _STANDARD_STREAM:
        print(json.dumps(_answer(agent, view, options.seed)))
        return
    check_outputs(options.json, inputs=[*agent.files, *filter(None, [options.position])])
    opinion = ask_opinion(agent, view) if view.legal_moves() else None
    holders = _holders_table(view, options.seed)
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(*_describe_position(view), "", sep="\n")
    if opinion:
        console.print(f"Moves, as {opinion.agent} ranks them", _moves_table(opinion))
    else:
        console.print(duty_of(view))
    console.print("\nWho is likely to hold the unseen tiles", holders)
    if options.json:
        write_file(options.json, json.dumps(_answer(agent, view, options.seed)) + "\n")
