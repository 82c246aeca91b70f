"""One round as a tree in which chance hands out each tile. The engine makes every move.

The engine draws by itself from a deck that is already in order. So a move is tried on the tiles
that chance has named, with the others behind them in any order. If the engine reached into those,
chance names one more and the move is tried again.
"""

from dataclasses import dataclass, field
from functools import cached_property, reduce
from math import comb, factorial, perm
from operator import add
from typing import Any, Self

import numpy as np

from dominoes_env.engine import single
from dominoes_env.engine.replay import rewind_views
from dominoes_env.engine.sets import MOST_TILES
from dominoes_env.engine.state import new_games
from dominoes_env.errors import DominoesError, IllegalMoveError
from dominoes_env.jit import Array, copy_records
from dominoes_env.match.events import read_events, seen_by
from dominoes_env.match.sampler import require_a_move, sample_records
from dominoes_env.match.view import View, view_of
from dominoes_env.rules import Rules
from dominoes_env.task import Task
from dominoes_env.tiles import TILES, Event, Tile

CHANCE, TERMINAL = -1, -4
"""OpenSpiel's numbers for these players."""
_MOST_KEPT_DEALS = 10_000
_PAYS_POINTS = Task(Rules.preset(), "round", "points").to_kernel()


@dataclass(eq=False)
class Node:
    """A point of the round. It never changes, so that clones of a state can share it."""

    rules: Rules
    returns: tuple[float, ...]
    rewards: tuple[float, ...]
    """What was earned since the last decision."""
    history: tuple[int, ...] = ()
    deck: tuple[int, ...] = ()
    """The tiles that chance has named: the hands, seat by seat, and then the draws."""
    player: int = CHANCE
    records: Array | None = None
    """The `GAME` record, once the hands are dealt."""
    unfinished: tuple[Array, int] | None = None
    """While a seat draws: the record before the last move, and that move."""
    children: dict[int, "Node"] | None = None
    """The children made so far, if the tree is small enough to keep. Solvers walk it many times."""
    information_states: dict[int, str] = field(default_factory=dict)
    """The information states worked out so far, by seat."""

    @classmethod
    def root(cls, rules: Rules) -> Self:
        nothing = (0.0,) * rules.players
        return cls(rules, nothing, nothing, children={} if _is_small(rules) else None)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # As actions, which are checked when read, where a record would reach a kernel unchecked.
        return _replay, (self.rules, self.history)

    @cached_property
    def outcomes(self) -> dict[int, float]:
        """The probability of each tile to come next, at a chance node."""
        if self.player != CHANCE:
            raise DominoesError("this is no chance node")
        free = sorted(set(range(self.rules.num_tiles)).difference(self.deck))
        if self.records is not None:
            return dict.fromkeys(free, 1 / len(free))
        # A hand is dealt from its lowest tile up, so that the tree has it once and not in every
        # order. A tile's chance is the share of the possible hands that go on with it.
        held = len(self.deck) % self.rules.hand_size
        free = [tile for tile in free if not held or tile > self.deck[-1]]
        due = self.rules.hand_size - held
        return {
            tile: comb(len(free) - place - 1, due - 1) / comb(len(free), due)
            for place, tile in enumerate(free[: len(free) - due + 1])
        }

    @cached_property
    def legal_actions(self) -> list[int]:
        actions: list[int] = self.view(self.player).observe()["action_mask"].nonzero()[0].tolist()
        return actions

    def after(self, action: int) -> "Node":
        """Return the node after a move or a chance outcome."""
        if self.children is None:
            return self._make_child(action)
        if action not in self.children:
            child = self.children[action] = self._make_child(action)
            child.children = {}
        return self.children[action]

    def _make_child(self, action: int) -> "Node":
        history = (*self.history, action)
        if self.player == TERMINAL:
            raise IllegalMoveError("the round is over")
        if self.player != CHANCE:
            assert self.records is not None
            return self._play(self.records, action, self.deck, history)
        if action not in self.outcomes:
            raise IllegalMoveError(f"chance cannot give tile {action}, only {list(self.outcomes)}")
        deck = (*self.deck, action)
        if self.unfinished:
            return self._play(*self.unfinished, deck, history)
        child = Node(self.rules, self.returns, self.rewards, history, deck)
        if len(deck) == self.rules.players * self.rules.hand_size:
            child.records = new_games(self.rules, 1)
            _stack_deck(child.records, deck)
            child.player = single.deal_round(child.records, 0)
        return child

    def _play(
        self, before: Array, action: int, deck: tuple[int, ...], history: tuple[int, ...]
    ) -> "Node":
        """Try a move on the game `before` it. The child is a chance node if more must be drawn."""
        rules = self.rules
        records = copy_records(before)
        if rules.drawing:
            _stack_deck(records, deck)
        turn = single.take_action(records, action)
        if turn == single.ILLEGAL:
            self.view(self.player).find_move(action)  # raises, with the reason
        child = Node(rules, self.returns, (0.0,) * rules.players, history, deck, CHANCE, records)
        if rules.drawing and rules.num_tiles - records["table"]["boneyard_size"][0] > len(deck):
            child.unfinished = before, action
            return child
        rewards = np.zeros(rules.players)
        single.settle_move(records, _PAYS_POINTS, rewards)
        child.rewards = tuple(rewards.tolist())
        child.returns = tuple(map(add, self.returns, child.rewards))
        child.player = turn if turn >= 0 else TERMINAL
        return child

    def dealt(self, seat: int) -> list[Tile]:
        """Return the tiles that a seat has been dealt so far."""
        size = self.rules.hand_size
        return [TILES[tile] for tile in self.deck[seat * size : (seat + 1) * size]]

    @property
    def events(self) -> tuple[Event, ...]:
        """The round so far, with every drawn tile."""
        if self.records is None:
            return ()
        events = read_events(self.rules, self.records["table"][0], self.records["deck"][0])
        if not self.unfinished:
            return events
        draws = [index for index, event in enumerate(events) if event.kind == "draw"]
        return events[: draws[len(self.deck) - self.rules.players * self.rules.hand_size]]

    def events_seen(self, seat: int) -> list[Event]:
        return [seen_by(seat, event) for event in self.events]

    def view(self, seat: int) -> View:
        if self.records is None:
            raise DominoesError("a seat has no view until the hands are dealt")
        view = view_of(self.rules, self.records, seat)
        if self.unfinished:  # the record has run ahead of chance
            rewind_views(view.records, len(self.events))
        return view


def most_tiles_in_play(rules: Rules) -> int:
    return rules.num_tiles if rules.drawing else rules.players * rules.hand_size


def _is_small(rules: Rules) -> bool:
    """Return whether the tree has so few deals that its nodes are worth keeping."""
    orders_of_a_deal: int = factorial(rules.hand_size) ** rules.players
    return perm(rules.num_tiles, most_tiles_in_play(rules)) <= _MOST_KEPT_DEALS * orders_of_a_deal


def _replay(rules: Rules, history: tuple[int, ...]) -> Node:
    return reduce(Node.after, history, Node.root(rules))


def _stack_deck(records: Array, deck: tuple[int, ...]) -> None:
    """Put the tiles that chance has named on top of the record's deck, and the others below."""
    records["deck"][0] = (*deck, *set(range(MOST_TILES)).difference(deck))


def sample_history(view: View, seed: int | None) -> list[int]:
    """Return the actions of a round that fits a view, with its leader moved to seat 0."""
    require_a_move(view)
    rules, size = view.rules, view.rules.hand_size
    if view.records["table"]["opening_draws"][0]:
        raise DominoesError("the OpenSpiel game has no round that begins with draws for a double")
    deck = sample_records(view.as_batch(), 1, seed)["deck"][0, 0]
    hands = np.sort(deck[: rules.players * size].reshape(-1, size))
    boneyard = iter(deck[hands.size :].tolist())
    return [
        *np.roll(hands, -view.leader, axis=0).ravel().tolist(),
        *(
            rules.action_of(event.move) if event.move else next(boneyard)
            for event in view.events
            if event.kind != "pass"
        ),
    ]
