"""`Game`, which plays one match move by move, for people and for agents."""

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from dominoes_env.engine import single
from dominoes_env.engine.observation import observe_seat
from dominoes_env.engine.state import NOBODY, new_games
from dominoes_env.errors import (
    DominoesError,
    IllegalMoveError,
    error_context,
    resolve_seed,
    whole_number,
)
from dominoes_env.jit import Array, copy_records
from dominoes_env.jit.guarded import Guarded, sealed, unsealed
from dominoes_env.match.deals import Tiles, read_deck, read_scores
from dominoes_env.match.events import moves_in, plain_action
from dominoes_env.match.observation import layout_of
from dominoes_env.match.pictured import Pictured
from dominoes_env.match.record_format import check_round, make_record, parse_record, written_moves
from dominoes_env.match.rounds import Round
from dominoes_env.match.view import View, view_of
from dominoes_env.rules import Rules, resolve_rules
from dominoes_env.tiles import Move, Tile


def _read_start(
    rules: Rules, leader: int | None, scores: Sequence[int] | None, round_number: int
) -> dict[str, Any]:
    """Check these keywords of `Game`, and return those that differ from a usual start."""
    start: dict[str, Any] = {}
    if leader is not None:
        start["leader"] = whole_number("leader", leader, 0, rules.players - 1)
    if scores is not None and any(checked := read_scores(rules, scores)):
        start["scores"] = checked
    if whole_number("round_number", round_number, 0, rules.max_rounds - 1) > 0:
        start["round_number"] = int(round_number)
    return start


class Game(Guarded, Pictured, fixed="rules records"):
    """One match, played move by move from the first deal until a side reaches the target score.

    Draws and passes involve no choice, so the game makes them automatically.

    Args:
        rules: A `Rules` object, or the name of a table such as `"draw-2"`.
        seed: The seed of the deals. With None, a random seed is used.
        hands: Each seat's tiles in the first round, in place of a random deal. A tile may have any
            form that `Tile.parse` reads.
        boneyard: The undealt tiles that go with `hands`, in the order in which they are drawn. By
            default they are shuffled.
        leader: The seat that opens the first round, with any tile. By default the rules decide.
        scores: Each side's score at the start, to begin in the middle of a match.
        match: Which of the seed's matches to play. Each number gives different deals.
        round_number: The number of the first round to play, counted from 0.
    """

    def __init__(
        self,
        rules: Rules | str,
        seed: int | None = None,
        *,
        hands: Sequence[Tiles] | None = None,
        boneyard: Tiles | None = None,
        leader: int | None = None,
        scores: Sequence[int] | None = None,
        match: int = 0,
        round_number: int = 0,
    ) -> None:
        self.rules = resolve_rules(rules)
        """The rules of the match."""
        records = new_games(self.rules, 1, resolve_seed(seed))
        records["match"] = whole_number("match", match, 0, 2**62)
        self.start = _read_start(self.rules, leader, scores, round_number)
        """The values of `leader`, `scores` and `round_number` that the match was created with, as a
        dict. Those that have their default value are left out."""
        if "scores" in self.start:
            records["table"]["scores"][0, : self.rules.num_sides] = self.start["scores"]
        if "round_number" in self.start:
            records["table"]["round"] = self.start["round_number"]
        self.records = records
        """The one `GAME` record, for kernels."""
        self.extras: dict[str, Any] = {}
        """Additional keys of the match's record, such as `agents`. `from_record` reads them into
        this dict, and `to_record` writes them."""
        self._round_extras: list[dict[str, Any]] = []
        self._finished: list[Array] = []
        self._is_over = False

        usual_leader = single.shuffle_round(self.records, True)
        self._leader: int = self.start.get("leader", usual_leader)
        if hands is not None:
            self.redeal(hands, boneyard)
        elif boneyard is not None:
            raise DominoesError("a boneyard needs hands to go with it")
        else:
            self._turn = single.deal_round(self.records, self._leader)

    def redeal(self, hands: Sequence[Tiles], boneyard: Tiles | None) -> None:
        """Replace the hands and the boneyard of the current round, before its first move."""
        if self.records["table"]["log_size"][0]:
            raise DominoesError("a round cannot be dealt again after its opening move")
        deck = [tile.id for tile in read_deck(self.rules, hands, boneyard)]
        shuffled = unsealed(self.records)["deck"][0, : self.rules.num_tiles]
        shuffled[:] = deck + [tile for tile in shuffled.tolist() if tile not in deck]
        self._turn = single.deal_round(self.records, self._leader)

    @property
    def current_player(self) -> int:
        """The seat whose turn it is. It always has a legal move until the match is over."""
        return self._turn

    @property
    def is_over(self) -> bool:
        """Whether a side has reached the target score, or `max_rounds` rounds have been played."""
        return self._is_over

    @property
    def scores(self) -> list[int]:
        """Each side's current score, in points."""
        scores: list[int] = self.records["table"]["scores"][0, : self.rules.num_sides].tolist()
        return scores

    @property
    def winner(self) -> int | None:
        """The side that won the match. It is None while the match is in progress, and if the match
        was truncated at `max_rounds`."""
        side = int(self.records["table"]["match_winner"][0])
        return None if side == NOBODY else side

    @property
    def rounds(self) -> list[Round]:
        """Every round so far, including the current one. These show the hidden tiles."""
        return [Round.of_game(self.rules, past) for past in self.round_records]

    @property
    def round(self) -> Round:
        """The current round, or the last round of a finished match. It shows the hidden tiles."""
        return Round.of_game(self.rules, self.records)

    def view(self, seat: int) -> View:
        """Return a snapshot of the information that `seat` has, without any hidden tiles."""
        seat = whole_number("seat", seat, 0, self.rules.players - 1)
        return view_of(self.rules, self.records, seat)

    def legal_moves(self) -> list[Move]:
        """List the legal moves of the current player, in the order of their action ids."""
        observation = np.empty(layout_of(self.rules).size, np.int8)
        mask = np.empty(self.rules.num_actions, np.int8)
        observe_seat(self.records, self._turn, observation, mask)
        return moves_in(self.rules, mask)

    def play(self, move: Move | Tile | str | int | Sequence[int]) -> bool:
        """Play a move for the current player, followed by any draws and passes.

        If the move ends a round but not the match, the next round is dealt. An illegal move raises
        `IllegalMoveError` and leaves the game unchanged.

        Args:
            move: A `Move`, an action id, a `Tile`, a pair of numbers or text such as `"6-3"`. See
                `View.find_move`.

        Returns:
            Whether the move ended a round.
        """
        outcome = single.take_action(self.records, plain_action(self.rules, move))
        if outcome == single.ILLEGAL:  # a view reads all other notations, and explains a refusal
            action = self.rules.action_of(self.view(self._turn).find_move(move))
            outcome = single.take_action(self.records, action)
        return self.follow_kernel(outcome)

    def follow_kernel(self, outcome: int) -> bool:
        """Catch up with a kernel's move in `records`, and say whether it ended a round."""
        if outcome >= 0:
            self._turn = outcome
            return False
        if outcome == single.MATCH_OVER:
            self._is_over = True
        else:
            self._finished.append(copy_records(self.records))
            self._leader = single.shuffle_round(self.records, False)
            self._turn = single.deal_round(self.records, self._leader)
        return True

    def _play_as_written(self, move: Move) -> bool:
        """Do what `play(str(move))` does, but try the move as it is first, which is far quicker."""
        with contextlib.suppress(IllegalMoveError):
            return self.play(move)
        return self.play(str(move))

    @property
    def round_records(self) -> list[Array]:
        """The `GAME` record of each round so far, for kernels."""
        return [*map(sealed, self._finished), self.records]

    @property
    def last_finished(self) -> Array:
        """The `GAME` record of the round that ended last, for kernels."""
        return self.records if self._is_over else sealed(self._finished[-1])

    def copy(self) -> Self:
        """Return an independent copy, which has the same state and the same future deals."""
        twin = object.__new__(type(self))
        own: dict[str, Any] = {
            "records": sealed(copy_records(self.records)),
            "_finished": self._finished.copy(),
            "extras": copy.deepcopy(self.extras) if self.extras else {},
        }
        twin.__dict__.update(self.__dict__ | own)
        return twin

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    def to_record(self) -> dict[str, Any]:
        """Return the match so far as a record: a JSON-compatible dict with every deal and move.

        docs/reference/formats.md describes the format.
        """
        record = make_record(self.rules, self.start, self.rounds)
        parts = [record, *record["rounds"]]
        for written, extras in zip(parts, [self.extras, *self._round_extras], strict=False):
            written |= {key: value for key, value in extras.items() if key not in written}
        return record

    @classmethod
    def from_record(cls, record: Mapping[str, Any], seed: int | None = 0) -> "Game":
        """Replay a record, check it against its rules, and return the resulting game.

        Args:
            record: A dict as `to_record` returns it.
            seed: The seed of any deals after the recorded ones, if you play on.
        """
        *_, game = Game.replay(record, seed)
        return game

    @staticmethod
    def replay(record: Mapping[str, Any], seed: int | None = 0) -> Iterator["Game"]:
        """Step through a record, yielding the game before each move and once more at the end.

        The same `Game` object is yielded each time, so call `copy` to store a position. The
        arguments are those of `from_record`.
        """
        match, rules, rounds = parse_record(record)
        start = match.start.model_dump()
        if rules.first_leader == "random" and match.start.round_number == 0:
            start["leader"] = rounds[0].leader
        game = Game(rules, seed, **start)
        game.extras = dict(match.model_extra or {})
        game._round_extras = [dict(written.model_extra or {}) for written in rounds]
        if match.start.leader is None:
            game.start.pop("leader", None)
        for index, written in enumerate(rounds):
            with error_context(f"round {index + 1}"):
                if game.is_over:
                    raise DominoesError("the match is over")
                if index and rounds[index - 1].end is None:
                    raise DominoesError("the round before has not ended")
                game.redeal(written.hands, written.boneyard)
            ended = False
            refusal = None
            try:
                for move in written_moves(written):
                    yield game
                    ended = game._play_as_written(move)
                    if ended:
                        break
            except IllegalMoveError as error:
                refusal = error
            played = Round.of_game(rules, game.last_finished if ended else game.records)
            check_round(written, played, refusal, f"round {index + 1}")
        match.check_result(game.scores, game.winner)
        yield game

    def __repr__(self) -> str:
        status = "over" if self._is_over else f"seat {self._turn} on turn"
        return f"<Game of {self.rules}: scores {self.scores}, {status}>"
