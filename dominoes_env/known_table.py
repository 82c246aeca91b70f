"""One seat's view, built event by event with no knowledge of the other hands."""

import contextlib
import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from dominoes_env.engine.positions import repeats_itself
from dominoes_env.engine.state import copy_records
from dominoes_env.errors import DominoesError
from dominoes_env.positions import build_view
from dominoes_env.rules import Rules
from dominoes_env.sampler import sample_records
from dominoes_env.tiles import Event, Move, Tile
from dominoes_env.view import View, trusted


def _listed(pips: Sequence[int]) -> str:
    return " and ".join(map(str, sorted(set(pips))))


class KnownTable:
    """Names the rule that an event breaks, or has the engine add it with `build_view`."""

    def __init__(self, rules: Rules, seat: int, dealt: Sequence[Tile], **start: Any) -> None:
        self.rules, self.seat = rules, seat
        self._dealt, self._start = dealt, start

    @functools.cached_property
    def view(self) -> View:
        return build_view(self.rules, self.seat, self._dealt, **self._start)

    def _who(self, seat: int) -> str:
        return "you" if seat == self.seat else f"seat {seat}"

    def check_running(self) -> None:
        if 0 in (sizes := self.view.hand_sizes):
            raise DominoesError(f"the round is over: {self._who(sizes.index(0))} went out")
        if [event.kind for event in self.view.events[-self.rules.players :]].count(
            "pass"
        ) == self.rules.players:
            raise DominoesError("the round is over: every seat has passed, so it is blocked")
        if self.view.is_over:
            raise DominoesError(
                f"the match is over: this round's points reached the target of {self.rules.target}"
            )

    def check_unblocked(self) -> None:
        """A block pays no `all_pass`, but `build_view` pays it until the last pass is made."""
        view, others = self.view, self.rules.players - 1
        all_passed = [event.kind for event in view.events[-others:]].count("pass") == others
        is_stuck = view.current_player == self.seat and not self._fitting_tiles()
        if self.rules.all_pass and all_passed and is_stuck:
            raise DominoesError("the round is over: no seat can play, so it is blocked")

    def view_at(self, scores: Sequence[int]) -> View:
        """The view in which the sides have `scores` now, which are short of the target."""
        for side, (score, earned) in enumerate(zip(scores, self.view.earned, strict=True)):
            if score < earned:
                raise DominoesError(
                    f"seat {side}'s side has earned {earned} in this round, so its score "
                    f"cannot be {score}; give the scores as they are now"
                )
        records = copy_records(self.view.records)
        records["table"]["scores"][0, : len(scores)] = scores
        return trusted(View, self.rules, records)

    def check_whole_laps(self) -> None:
        view = self.view
        if not view.ends and view.boneyard_size and len(view.events) % self.rules.players:
            raise DominoesError("in a lap of draws for a double, every seat takes a tile")

    def add_if_played(self, events: list[Event]) -> bool:
        """Add them all at once, if the engine gives just these events from some deal."""
        with contextlib.suppress(DominoesError):
            view = build_view(self.rules, self.seat, self._dealt, events, **self._start)
            game = sample_records(view.as_batch(), 1, seed=0, sweeps=1)[0]
            if list(view.events) == events and repeats_itself(game):
                self.view = view
                return True
        return False

    def add(self, event: Event) -> None:
        self.check_running()
        due = self.view.current_player
        if event.kind == "draw" and self.view.forced_opening and not self.view.ends:
            due = len(self.view.events) % self.rules.players
        if event.seat != due:
            raise DominoesError(f"it is seat {due}'s turn")
        if event.move:
            event = event._replace(move=self._check_play(event.seat, event.move))
        elif event.kind == "draw":
            self._check_draw(event.seat, event.tile)
        else:
            self._check_pass(event.seat)
        events = [*self.view.events, event]
        self.view = build_view(self.rules, self.seat, self._dealt, events, **self._start)

    def _check_not_laid(self, tile: Tile) -> None:
        for seat, _, move, _ in self.view.events:
            if move and move.tile == tile:
                raise DominoesError(f"{tile} is on the table already: {self._who(seat)} played it")

    def _check_play(self, seat: int, move: Move) -> Move:
        """The move as the engine names it: with the half first that fits, and any double."""
        view, tile = self.view, move.tile
        self._check_not_laid(tile)
        if seat == self.seat and tile not in view.hand:
            raise DominoesError(f"you do not hold {tile}")
        if seat != self.seat and tile in view.hand:
            raise DominoesError(f"{tile} is in your hand")
        if move.on_double:
            self._check_double(move.touching)
        elif not view.ends:
            self._check_opening(tile)
            move = Move(*tile)
        elif not set(tile) & set(view.ends):
            raise DominoesError(f"{tile} fits none of the open ends, {_listed(view.ends)}")
        else:
            plain_ends = Counter(view.ends) - Counter(view.double_ends)
            move = next(
                reading
                for reading in move.readings()
                if reading.touching in (view.double_ends if reading.on_double else plain_ends)
            )
        if lacking := sorted(view.voids[seat] & set(tile)):
            raise DominoesError(f"its earlier pass or draw showed that it holds no {lacking[0]}")
        return move

    def _check_double(self, suit: int) -> None:
        if not self.rules.count_ends:
            raise DominoesError("a move names a double only under count_ends")
        if suit not in self.view.double_ends:
            raise DominoesError(f"no end is open on {Tile(suit, suit)}")

    def _check_opening(self, tile: Tile) -> None:
        view = self.view
        if not view.forced_opening:
            return
        self.check_whole_laps()
        if self.rules.drawing and not tile.is_double:
            raise DominoesError("this round must open with a double")
        if higher := [held for held in view.hand if held.opening_rank > tile.opening_rank]:
            raise DominoesError(f"you hold {higher[-1]}, which would have opened before {tile}")

    def _fitting_tiles(self) -> list[Tile]:
        return [tile for tile in self.view.hand if set(tile) & set(self.view.ends)]

    def _check_stuck(self, seat: int) -> None:
        view = self.view
        if not view.ends:
            raise DominoesError("the leader can always open")
        fitting = self._fitting_tiles()
        if seat == self.seat and fitting:
            raise DominoesError(
                f"you hold {fitting[0]}, which fits the open {_listed(view.ends)}, so you must play"
            )

    def _check_draw(self, seat: int, tile: Tile | None) -> None:
        view = self.view
        if not self.rules.drawing:
            raise DominoesError("nobody draws in this game; a seat that cannot play passes")
        if not view.boneyard_size:
            raise DominoesError("the boneyard is empty")
        seeks_double = view.forced_opening and not view.ends
        if not seeks_double:
            self._check_stuck(seat)
        elif seat == 0 and any(held.is_double for held in view.hand):
            raise DominoesError("you hold a double, so nobody draws for one")
        if seat == self.seat and tile is None:
            raise DominoesError("name the tile that you drew, as in draw:6-3")
        if seat != self.seat and tile is not None:
            raise DominoesError("you cannot have seen another seat's tile; write just draw")
        if tile is not None:
            self._check_not_laid(tile)
            if tile in view.hand:
                raise DominoesError(f"you hold {tile} already")

    def _check_pass(self, seat: int) -> None:
        self._check_stuck(seat)
        if self.rules.drawing and self.view.boneyard_size:
            raise DominoesError("a seat must draw, not pass, until the boneyard is empty")
