"""`dominoes-rl advise`"""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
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
_TYPED_ROUND = "hand", "events", "seat", "leader", "scores", "first_round"


@dataclass(kw_only=True)
class AdviseOptions(OutputOptions, TableOptions):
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
            is_piped = self.position == _STANDARD_STREAM
            with nullcontext(sys.stdin.buffer) if is_piped else self.position.open("rb") as file:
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


def _moves_sheet(opinion: Opinion) -> DataTable:
    counts = any(ranked.points is not None for ranked in opinion.moves)
    rows = [(one.move, *[str(one.points)] * counts, one.text) for one in opinion.moves]
    return DataTable(("move",), (*["points"] * counts, opinion.value_name), rows)


def _describe_position(view: View) -> Iterator[str]:
    yield f"{view.rules}, seat {view.seat}: {' '.join(map(str, view.hand))}"
    yield f"Open ends: {' '.join(map(str, view.ends)) or 'none, you lead'}"
    if view.ends and view.count is not None:
        yield f"Count: {view.count}"
    if view.rules.scores_in_play:
        scores, earned = (" : ".join(map(str, sides)) for sides in (view.scores, view.earned))
        yield f"Scores: {scores}, with {earned} from this round"


def _percent(share: float) -> str:
    if share < 1e-9:
        return "-"
    return "100%" if share > 1 - 1e-9 else f"{min(max(share, 0.01), 0.99):.0%}"


def _holders_sheet(view: View, chances: Array) -> DataTable:
    rules, holders = view.rules, {}
    for seat, size in enumerate(view.hand_sizes):
        partner = ", partner" * (rules.side_of(seat) == rules.side_of(view.seat))
        if seat != view.seat:
            holders[f"seat {seat}{partner} ({size})"] = chances[seat]
    if view.boneyard_size:
        stock = "boneyard" if rules.drawing else "undealt"
        holders[f"{stock} ({view.boneyard_size})"] = 1 - chances.sum(axis=0)
    rows = [
        (str(tile), *(_percent(shares[tile.id]) for shares in holders.values()))
        for tile in reversed(view.unseen)
    ]
    return DataTable(("tile",), list(holders), rows)


def _tell(view: View, opinion: Opinion | None, chances: Array) -> Iterator[Block]:
    yield from (*_describe_position(view), "")
    if opinion:
        yield from opinion.notes
        yield from (f"Moves, as {opinion.agent} ranks them", _moves_sheet(opinion))
    else:
        yield from (duty_of(view), "")
    yield from ("Who is likely to hold the unseen tiles", _holders_sheet(view, chances))


def _as_json(agent: Agent, view: View, seed: int, opinion: Opinion | None, chances: Array) -> str:
    answer = answer_of(agent, view, seed, opinion) if opinion else {"move": None, "values": {}}
    holders = {str(tile): chances[:, tile.id].tolist() for tile in view.unseen}
    head = {"format": _ANSWER_FORMAT, "agent": agent.name} | training_facts(agent)
    return json.dumps(head | answer | {"holders": holders, "position": view.to_dict()})


def run(arguments: Sequence[str]) -> None:
    options = parse(AdviseOptions, "advise", with_implied_value(arguments, "--json", "-"))
    if options.position:
        typed = *(option.name for option in fields(TableOptions)), *_TYPED_ROUND
        refuse_flags(arguments, typed, "--position has the rules, the hand and the round")
    view, name = options.view(), read_name(options.agent)
    agent, seed = load_agent(name, view.rules, options.seed), name.seed_or(options.seed)
    file = None if options.json == _STANDARD_STREAM else options.json
    inputs = [*agent.files, *filter(None, [options.position])]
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
