"""The rules once more, plainly and slowly, sharing no code with the engine.

Tiles are `(high, low)` and moves are `(touching, left_open)`. The layout has real arms.
"""

import random
from typing import NamedTuple


class Happening(NamedTuple):
    seat: int
    kind: str
    piece: tuple[int, int] | None
    open_pips: frozenset[int]
    """Just before it happened."""


def tile_of(move):
    return max(move), min(move)


def pips(tiles):
    return sum(high + low for high, low in tiles)


class Layout:
    """The tiles on the table, of which only the pip at the end of each arm matters."""

    def __init__(self, has_spinner):
        self.has_spinner = has_spinner
        self.arms = {}
        self.spinner = None
        self.bare_long_sides = set()
        # Where several arms fit, any will do: the engine claims that the choice cannot matter.
        self.rng = random.Random(0)

    def open_pips(self):
        return frozenset(self.arms.values())

    def all_ends(self):
        """The arms, and the spinner's cross arms even while they are still shut."""
        return sorted([*self.arms.values(), *[self.spinner] * (2 if self.bare_long_sides else 0)])

    def lay(self, touching, left_open):
        if self.arms:
            arm = self.rng.choice([arm for arm, pip in self.arms.items() if pip == touching])
            self.arms[arm] = left_open
            free_sides = {arm}
            if self.bare_long_sides == {arm}:
                self.arms["up"] = self.arms["down"] = self.spinner
            self.bare_long_sides.discard(arm)
        else:
            self.arms = {"left": touching, "right": left_open}
            free_sides = {"left", "right"}
        if self.has_spinner and self.spinner is None and touching == left_open:
            self.spinner, self.bare_long_sides = touching, free_sides


class ReferenceRound:
    """One round from a given deal. With no `leader`, the highest double leads."""

    def __init__(self, rules, hands, boneyard, leader=None):
        self.rules = rules
        self.hands = [[tuple(tile) for tile in hand] for hand in hands]
        self.boneyard = [tuple(tile) for tile in boneyard]
        self.layout = Layout(rules.spinner)
        self.events, self.awards = [], []
        self.end = self.winning_seat = self.forced_tile = None
        self.points = 0
        self.leader = self.turn = self._find_leader() if leader is None else leader

    def side_of(self, seat):
        return seat % 2 if self.rules.teams else seat

    @property
    def winner(self):
        return None if self.winning_seat is None else self.side_of(self.winning_seat)

    def _held(self):
        return [tile for hand in self.hands for tile in hand]

    def _doubles_held(self):
        return [(high, low) for high, low in self._held() if high == low]

    def _find_leader(self):
        while self.rules.drawing and not self._doubles_held():
            for seat in range(self.rules.players):
                if self.boneyard:
                    self._draw(seat)
        candidates = self._doubles_held() or self._held()
        self.forced_tile = max(candidates, key=lambda tile: (sum(tile), tile[0]))
        return next(seat for seat, hand in enumerate(self.hands) if self.forced_tile in hand)

    def _note(self, seat, kind, piece=None):
        self.events.append(Happening(seat, kind, piece, self.layout.open_pips()))

    def _draw(self, seat):
        tile = self.boneyard.pop(0)
        self.hands[seat].append(tile)
        self._note(seat, "draw", tile)

    def legal_moves(self):
        hand = self.hands[self.turn]
        if self.end:
            return []
        if not self.layout.arms:
            return [self.forced_tile] if self.forced_tile else sorted(hand)
        both_ways = {move for tile in hand for move in (tile, tile[::-1])}
        return sorted(move for move in both_ways if move[0] in self.layout.open_pips())

    def play(self, move):
        assert move in self.legal_moves()
        self._note(self.turn, "play", move)
        self.hands[self.turn].remove(tile_of(move))
        self.layout.lay(*move)
        if not self.hands[self.turn]:
            self._finish("out", self.turn)
            return
        for _ in range(self.rules.players):
            self.turn = (self.turn + 1) % self.rules.players
            while self.rules.drawing and self.boneyard and not self.legal_moves():
                self._draw(self.turn)
            if self.legal_moves():
                return
            self._note(self.turn, "pass")
        self._finish("blocked", self._block_winner())

    def _side_pips(self, side):
        return sum(pips(hand) for seat, hand in enumerate(self.hands) if self.side_of(seat) == side)

    def _block_winner(self):
        if self.rules.blocked == "nobody":
            return None
        seats = [(self.leader + step) % self.rules.players for step in range(self.rules.players)]
        fewest = min(self._side_pips(self.side_of(seat)) for seat in seats)
        lightest = [seat for seat in seats if self._side_pips(self.side_of(seat)) == fewest]
        tied = len({self.side_of(seat) for seat in lightest}) > 1
        return None if tied and self.rules.tie == "nobody" else lightest[0]

    def _finish(self, end, winning_seat):
        self.end, self.winning_seat = end, winning_seat
        if winning_seat is not None:
            self.points = pips(self._held())
            if not (self.rules.teams and self.rules.partner_pips):
                self.points -= self._side_pips(self.winner)
            self.awards.append((self.winner, self.points, end, len(self.events) - 1))


class ReferenceMatch:
    """Rounds to the target. The caller shuffles, and casts the lot for a random first leader."""

    def __init__(self, rules):
        self.rules = rules
        self.scores = [0] * (2 if rules.teams else rules.players)
        self.rounds = []

    @property
    def round(self):
        return self.rounds[-1]

    @property
    def winner(self):
        reached = [side for side, score in enumerate(self.scores) if score >= self.rules.target]
        return reached[0] if reached else None

    @property
    def is_over(self):
        out_of_rounds = len(self.rounds) == self.rules.max_rounds and self.round.end is not None
        return self.winner is not None or out_of_rounds

    def _leader(self, lot):
        if not self.rounds:
            return {"highest_double": None, "seat_zero": 0, "random": lot}[self.rules.first_leader]
        if self.rules.next_leader == "highest_double":
            return None
        if self.rules.next_leader == "winner" and self.round.winning_seat is not None:
            return self.round.winning_seat
        return (self.round.leader + 1) % self.rules.players

    def deal(self, hands, boneyard, lot):
        self.rounds.append(ReferenceRound(self.rules, hands, boneyard, self._leader(lot)))

    def play(self, move):
        self.round.play(move)
        if self.round.winner is not None:
            self.scores[self.round.winner] += self.round.points
