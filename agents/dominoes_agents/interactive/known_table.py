"""One seat's view, built event by event with no knowledge of the other hands."""

from collections.abc import Sequence

import numpy as np

from dominoes_env import DominoesError, Event, Move, Rules, Tile, View, holder_chances
from dominoes_env.engine.sets import make_move
from dominoes_env.engine.state import HIDDEN, VIEW, Array, copy_records, new_games
from dominoes_env.engine.table import clear_table, note_draw, note_move, note_pass, opening_rank
from dominoes_env.tiles import tiles_in
from dominoes_env.view import trusted


def _listed(pips: Sequence[int]) -> str:
    return " and ".join(map(str, sorted(set(pips))))


def unseen_holders(view: View, samples: int, seed: int | None = None) -> Array:
    """`holder_chances`, without its assumption that the seat on turn can play."""
    records = copy_records(view.as_batch().records)
    if view.ends:
        records["table"]["open_suits"] = (1 << view.rules.num_suits) - 1
    return holder_chances(trusted(View, view.rules, records), samples, seed)


class KnownTable:
    """The kernels check nothing, so `add` first refuses each event that breaks a rule."""

    def __init__(
        self,
        rules: Rules,
        seat: int,
        dealt: Sequence[Tile],
        *,
        leader: int,
        forced_opening: bool,
        scores: Sequence[int],
        round_number: int,
    ) -> None:
        self.rules, self.seat = rules, seat
        self._records = np.zeros(1, VIEW)
        self._records["seat"], self._records["deck"] = seat, HIDDEN
        self._records["table"] = new_games(rules, 1)["table"]
        self._table = table = self._records["table"][0]
        clear_table(table)
        table["leader"] = table["turn"] = leader
        table["forced_opening"], table["round"] = forced_opening, round_number
        table["scores"][: rules.num_sides] = scores
        for index, tile in enumerate(dealt):
            self._take(tile, seat * rules.hand_size + index)
        self._passes_running = 0

    @property
    def view(self) -> View:
        return trusted(View, self.rules, copy_records(self._records))

    def _take(self, tile: Tile, place: int) -> None:
        self._records["hand"] |= 1 << tile.id
        self._records["deck"][0, place] = tile.id

    def _who(self, seat: int) -> str:
        return "you" if seat == self.seat else f"seat {seat}"

    def check_running(self) -> None:
        if 0 in (sizes := self.view.hand_sizes):
            raise DominoesError(f"the round is over: {self._who(sizes.index(0))} went out")
        if self._passes_running == self.rules.players:
            raise DominoesError("the round is over: every seat has passed, so it is blocked")

    def check_whole_laps(self) -> None:
        view = self.view
        if (
            not view.ends
            and view.boneyard_size
            and self._table["opening_draws"] % self.rules.players
        ):
            raise DominoesError("in a lap of draws for a double, every seat takes a tile")

    def add(self, event: Event) -> None:
        self.check_running()
        if event.move:
            self._play(event.seat, event.move)
        elif event.kind == "draw":
            self._draw(event.seat, event.tile)
        else:
            self._pass(event.seat)
        self._passes_running = self._passes_running + 1 if event.kind == "pass" else 0

    def _check_not_laid(self, tile: Tile) -> None:
        for seat, laid in enumerate(self._table["laid"]):
            if tile in tiles_in(laid):
                raise DominoesError(f"{tile} is on the table already: {self._who(seat)} played it")

    def _play(self, seat: int, move: Move) -> None:
        view, tile = self.view, move.tile
        self._check_not_laid(tile)
        if seat == self.seat and tile not in view.hand:
            raise DominoesError(f"you do not hold {tile}")
        if seat != self.seat and tile in view.hand:
            raise DominoesError(f"{tile} is in your hand")
        if not view.ends:
            self._check_opening(tile)
            move = Move(*tile)
        elif not set(tile) & set(view.ends):
            raise DominoesError(f"{tile} fits none of the open ends, {_listed(view.ends)}")
        elif move.touching not in view.ends:
            move = Move(move.left_open, move.touching)
        if lacking := sorted(view.voids[seat] & set(tile)):
            raise DominoesError(f"its earlier pass or draw showed that it holds no {lacking[0]}")
        self._records["hand"] &= ~(1 << tile.id)
        note_move(self._table, make_move(*move))

    def _check_opening(self, tile: Tile) -> None:
        view = self.view
        if not view.forced_opening:
            return
        self.check_whole_laps()
        if self.rules.drawing and not tile.is_double:
            raise DominoesError("this round must open with a double")
        if higher := [held for held in view.hand if opening_rank(held.id) > opening_rank(tile.id)]:
            raise DominoesError(f"you hold {higher[-1]}, which would have opened before {tile}")

    def _check_stuck(self, seat: int) -> None:
        view = self.view
        if not view.ends:
            raise DominoesError("the leader can always open")
        fitting = [tile for tile in view.hand if set(tile) & set(view.ends)]
        if seat == self.seat and fitting:
            raise DominoesError(
                f"you hold {fitting[0]}, which fits the open {_listed(view.ends)}, so you must play"
            )

    def _draw(self, seat: int, tile: Tile | None) -> None:
        view, table = self.view, self._table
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
            self._take(tile, self.rules.num_tiles - view.boneyard_size)
        if seeks_double:
            table["hand_sizes"][seat] += 1
            table["boneyard_size"] -= 1
            table["opening_draws"] += 1
        else:
            note_draw(table)

    def _pass(self, seat: int) -> None:
        self._check_stuck(seat)
        if self.rules.drawing and self.view.boneyard_size:
            raise DominoesError("a seat must draw, not pass, until the boneyard is empty")
        note_pass(self._table)
