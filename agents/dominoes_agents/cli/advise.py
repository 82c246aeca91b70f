"""`dominoes-rl advise`, which ranks the moves in a position that the user gives."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path

from dominoes_agents.cli.display import print_blocks
from dominoes_agents.cli.options import TableOptions, parse, refuse_flags, with_implied_value
from dominoes_agents.cli.outputs import OutputOptions, check_outputs
from dominoes_agents.core.agent import Agent, training_facts
from dominoes_agents.interactive.opinions import Opinion, answer_of, ask_opinion, duty_of
from dominoes_agents.loading.agents import load_agent
from dominoes_agents.loading.names import read_name
from dominoes_agents.support.data_tables import Block, DataTable
from dominoes_env import Array, DominoesError, View, holder_chances
from dominoes_env.files import write_file
from dominoes_env.match.position_input import LONGEST_POSITION, parse_position, read_typed_position

_STANDARD_STREAM = Path("-")
_ANSWER_FORMAT = 1
_HOLDER_SAMPLES = 4000
_ROUND_OPTIONS = "hand", "events", "seat", "leader", "scores", "first_round"


@dataclass(kw_only=True)
class AdviseOptions(OutputOptions, TableOptions):
    """Rank your legal moves in a position that you describe, and estimate who holds each unseen
    tile.

    Example: dominoes-rl advise --hand 6-3 5-5 4-0 3-1 2-2 6-1 5-2 --events 6-6
    """

    position: Path | None = None
    """Read the position from this JSON file, or from standard input with -. It replaces the options
    for the table, the hand and the round."""
    hand: list[str] = field(default_factory=list)
    """Your tiles, such as 6-3 5-5 4-0. Give either those that you hold now or those that you were
    dealt."""
    events: list[str] = field(default_factory=list)
    """All seats' turns in this round so far, in order. Write a move with the touching half first:
    6-3 is played on an open 6 and leaves a 3 open. In games where the ends score, 6-3@6-6 is that
    move played on the double. Write `pass` for a pass, `draw` for a tile that another seat drew,
    and draw:6-3 for a tile that you drew."""
    seat: int = 0
    """Your seat. Seats are numbered from 0 in turn order."""
    leader: int | None = None
    """The seat that made the first move of the round. By default it is the seat for which the
    events end on your turn."""
    scores: list[int] = field(default_factory=list)
    """Each side's current score, starting with the side of seat 0, and including any points from
    this round. By default the round started from scores of 0."""
    first_round: bool = False
    """This is the first round of the match. In some games that round must open with the highest
    double, which reveals something about the hands."""
    agent: str = "search"
    """The agent that ranks the moves: a built-in name such as champion (the strongest), a run
    folder, a checkpoint, an .onnx file or module:attribute."""
    seed: int = 0
    """The seed with which the hidden tiles are sampled."""
    json: Path | None = None
    """Also write the answer to this JSON file. Given without a file, it prints the JSON in place of
    the text."""

    def view(self) -> View:
        """Read the position from its file, or from the typed options."""
        if self.position == _STANDARD_STREAM:
            return parse_position(sys.stdin.buffer.read(LONGEST_POSITION + 1))
        if self.position:
            with self.position.open("rb") as file:
                return parse_position(file.read(LONGEST_POSITION + 1))
        if not self.hand:
            raise DominoesError("give your --hand, or a --position")
        return read_typed_position(
            self.rules(self.agent),
            " ".join(self.hand),
            " ".join(self.events),
            seat=self.seat,
            leader=self.leader,
            scores=self.scores,
            first_round=self.first_round,
        )


def _tabulate_moves(opinion: Opinion) -> DataTable:
    if all(ranked.points is None for ranked in opinion.moves):
        rows = [(ranked.move, ranked.text) for ranked in opinion.moves]
        return DataTable(("move",), (opinion.value_name,), rows)
    with_points = [(ranked.move, str(ranked.points), ranked.text) for ranked in opinion.moves]
    return DataTable(("move",), ("points", opinion.value_name), with_points)


def _describe_position(view: View) -> Iterator[str]:
    yield f"{view.rules}, seat {view.seat}: {' '.join(map(str, view.hand))}"
    yield f"Open ends: {' '.join(map(str, view.ends)) or 'none, you lead'}"
    if view.ends and view.count is not None:
        yield f"Count: {view.count}"
    if view.rules.scores_in_play:
        scores = " : ".join(map(str, view.scores))
        earned = " : ".join(map(str, view.earned))
        yield f"Scores: {scores}, with {earned} from this round"


def _percent(share: float) -> str:
    """Format a probability, so that only a certainty reads as "-" or "100%"."""
    if share < 1e-9:
        return "-"
    return "100%" if share > 1 - 1e-9 else f"{min(max(share, 0.01), 0.99):.0%}"


def _tabulate_holders(view: View, chances: Array) -> DataTable:
    rules = view.rules
    holders = {}
    for seat, size in enumerate(view.hand_sizes):
        if seat != view.seat:
            role = ", partner" if rules.side_of(seat) == rules.side_of(view.seat) else ""
            holders[f"seat {seat}{role} ({size})"] = chances[seat]
    if view.boneyard_size:
        stock = "boneyard" if rules.drawing else "undealt"
        holders[f"{stock} ({view.boneyard_size})"] = 1 - chances.sum(axis=0)
    rows = [
        (str(tile), *(_percent(shares[tile.id]) for shares in holders.values()))
        for tile in reversed(view.unseen)
    ]
    return DataTable(("tile",), list(holders), rows)


def _tell(view: View, opinion: Opinion | None, chances: Array) -> Iterator[Block]:
    yield from _describe_position(view)
    yield ""
    if opinion:
        yield from opinion.notes
        yield f"Moves, as {opinion.agent} ranks them"
        yield _tabulate_moves(opinion)
    else:
        yield duty_of(view)
        yield ""
    yield "Who is likely to hold the unseen tiles"
    yield _tabulate_holders(view, chances)


def _as_json(agent: Agent, view: View, seed: int, opinion: Opinion | None, chances: Array) -> str:
    answer = answer_of(agent, view, seed, opinion) if opinion else {"move": None, "values": {}}
    holders = {str(tile): chances[:, tile.id].tolist() for tile in view.unseen}
    head = {"format": _ANSWER_FORMAT, "agent": agent.name} | training_facts(agent)
    return json.dumps(head | answer | {"holders": holders, "position": view.to_dict()})


def run(arguments: Sequence[str]) -> None:
    options = parse(AdviseOptions, "advise", with_implied_value(arguments, "--json", "-"))
    if options.position:
        typed = *(option.name for option in fields(TableOptions)), *_ROUND_OPTIONS
        refuse_flags(arguments, typed, "--position has the rules, the hand and the round")
    view = options.view()
    name = read_name(options.agent)
    agent = load_agent(name, view.rules, options.seed)
    seed = name.seed_or(options.seed)
    file = None if options.json == _STANDARD_STREAM else options.json
    inputs = [*agent.files, options.position] if options.position else agent.files
    check_outputs((file, "advice"), overwrite=options.overwrite, inputs=inputs)
    opinion = ask_opinion(agent, view) if view.legal_moves() else None
    chances = holder_chances(view, _HOLDER_SAMPLES, options.seed)
    if options.json == _STANDARD_STREAM:
        print(_as_json(agent, view, seed, opinion, chances))
        return
    try:
        if file:
            write_file(file, _as_json(agent, view, seed, opinion, chances) + "\n")
    finally:
        print_blocks(_tell(view, opinion, chances))
