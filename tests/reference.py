"""The rules once more, plainly and slowly, sharing no code with the engine.

Tiles are `(high, low)` and moves are `(touching, left_open)`. The layout has real arms.
Under `count_ends`, a move on a double is `(touching, left_open, ON_DOUBLE)`.
"""

import random
from typing import NamedTuple

ON_DOUBLE = "@"


class Happening(NamedTuple):
    seat: int
    kind: str
    piece: tuple[int, int] | None
    open_pips: frozenset[int]
    """Just before it happened."""


def tile_of(move):
    return max(move[:2]), min(move[:2])


def pips(tiles):
    return sum(high + low for high, low in tiles)


def plain(move):
    """An engine's move or tile as it is written here."""
    return (*move, ON_DOUBLE) if getattr(move, "on_double", False) else move and tuple(move)


def text_of(move):
    return f"{move[0]}-{move[1]}" + f"@{move[0]}-{move[0]}" * (ON_DOUBLE in move)


class End(NamedTuple):
    pip: int
    kind: str
    """Either "plain", or a side of a double: a "long" or a "cross" one."""


class Layout:
    """The tiles on the table, of which only the end of each arm matters."""

    def __init__(self, rules):
        self.rules = rules
        self.arms = {}
        self.spinner = None
        self.rng = random.Random(0)

    def open_pips(self):
        return frozenset(end.pip for end in self.arms.values())

    def pips_at(self, kind):
        return [end.pip for end in self.arms.values() if end.kind == kind]

    def all_ends(self):
        """The arms, and the spinner's cross arms even while they are still shut."""
        shut = self.spinner is not None and "up" not in self.arms
        return [*self.arms.values(), *[End(self.spinner, "cross")] * (2 if shut else 0)]

    def count(self):
        return sum(self.pips_at("plain")) + sum(2 * pip for pip in set(self.pips_at("long")))

    def move_on(self, end, left_open):
        named = self.rules.count_ends and end.kind != "plain"
        return (end.pip, left_open, ON_DOUBLE) if named else (end.pip, left_open)

    def lay(self, move):
        touching, left_open = move[:2]
        kind = "long" if touching == left_open else "plain"
        if self.arms:
            fits = [arm for arm, end in self.arms.items() if self.move_on(end, left_open) == move]
            # Where several arms fit, any will do: the engine claims that the choice cannot matter.
            self.arms[self.rng.choice(fits)] = End(left_open, kind)
        else:
            self.arms = {"left": End(touching, kind), "right": End(left_open, kind)}
        if self.rules.spinner and self.spinner is None and touching == left_open:
            self.spinner = touching
        if self.spinner not in (None, *self.pips_at("long")) and "up" not in self.arms:
            self.arms["up"] = self.arms["down"] = End(self.spinner, "cross")


class ReferenceRound:
    """One round from a given deal. With no `leader`, the highest double leads."""

    def __init__(self, rules, hands, boneyard, leader=None, scores=None):
        self.rules = rules
        self.scores = list(scores or [0] * (2 if rules.teams else rules.players))
        self.hands = [[tuple(tile) for tile in hand] for hand in hands]
        self.boneyard = [tuple(tile) for tile in boneyard]
        self.layout = Layout(rules)
        self.events, self.awards, self.lost_awards = [], [], []
        self.end = self.winning_seat = self.forced_tile = None
        self.points, self.tied = 0, False
        self.leader = self.turn = self._find_leader() if leader is None else leader

    def side_of(self, seat):
        return seat % 2 if self.rules.teams else seat

    @property
    def winner(self):
        return None if self.winning_seat is None else self.side_of(self.winning_seat)

    def earned(self):
        """By side, in this round."""
        sides = range(len(self.scores))
        return [sum(award[1] for award in self.awards if award[0] == side) for side in sides]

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
        moves = {
            self.layout.move_on(end, left_open)
            for end in self.layout.arms.values()
            for touching, left_open in both_ways
            if touching == end.pip
        }
        return sorted(moves, key=lambda move: (ON_DOUBLE in move, move))

    def count_points(self, move):
        """What the count after a move is worth."""
        after = Layout(self.rules)
        after.arms, after.spinner = dict(self.layout.arms), self.layout.spinner
        after.lay(move)
        count = after.count() if self.rules.count_ends else 0
        if self.rules.count_points == "fives":
            return count if count % 5 == 0 else 0
        return (count // 5 if count % 5 == 0 else 0) + (count // 3 if count % 3 == 0 else 0)

    def points_in_sight(self, move):
        """What the count would pay, as far as the mover can tell without seeing other hands."""
        goes_out = len(self.hands[self.turn]) == 1
        award = self.count_points(move) + (self.rules.win_bonus if goes_out else 0)
        return 0 if self._is_lost(self.turn, award, goes_out) else self.count_points(move)

    def _is_lost(self, seat, points, ends_round):
        total = self.scores[self.side_of(seat)] + points
        if self.rules.finish == "exact":
            return total > self.rules.target
        return self.rules.finish == "round_end" and not ends_round and total >= self.rules.target

    def _award(self, seat, **parts):
        """Pay all the parts or none. Only a round's end is listed when it is worth nothing."""
        lost = self._is_lost(seat, sum(parts.values()), self.end is not None)
        for reason, points in parts.items():
            if points or reason == self.end:
                entry = (self.side_of(seat), points, reason, len(self.events) - 1)
                (self.lost_awards if lost else self.awards).append(entry)
            if not lost:
                self.scores[self.side_of(seat)] += points
                self.points += points if reason in ("out", "blocked", "capicua") else 0

    def _wins_at_once(self, seat):
        if self.scores[self.side_of(seat)] >= self.rules.target:
            self.end, self.winning_seat = "target", seat
        return self.end == "target"

    def _is_capicua(self, tile):
        ends = [end.pip for end in self.layout.arms.values()]
        fits_both_ends = len(ends) == 2 and ends[0] in tile and ends[1] in tile
        return fits_both_ends and (self.rules.capicua_ends == "any" or ends[0] != ends[1])

    def play(self, move):
        assert move in self.legal_moves()
        mover, tile, counted = self.turn, tile_of(move), self.count_points(move)
        capicua = self.rules.capicua if self._is_capicua(tile) else 0
        self._note(mover, "play", move)
        self.hands[mover].remove(tile)
        self.layout.lay(move)
        if not self.hands[mover]:
            self.end, self.winning_seat = "out", mover
            self._award(mover, count=counted, out=self._prize(), capicua=capicua)
        else:
            self._award(mover, count=counted)
            if not self._wins_at_once(mover):
                self._pass_the_turn(mover)

    def _pass_the_turn(self, mover):
        was_opening = sum(event.kind == "play" for event in self.events) == 1
        for passes in range(self.rules.players):
            self.turn = (self.turn + 1) % self.rules.players
            while self.rules.drawing and self.boneyard and not self.legal_moves():
                self._draw(self.turn)
            if self.legal_moves():
                self._award(
                    mover,
                    opening_pass=self.rules.opening_pass if was_opening and passes == 1 else 0,
                    all_pass=self.rules.all_pass if self.turn == mover else 0,
                )
                self._wins_at_once(mover)
                return
            self._note(self.turn, "pass")
        self.end, self.winning_seat = "blocked", self._block_winner(mover)
        if self.winning_seat is not None:
            self._award(self.winning_seat, blocked=self._prize())

    def _side_pips(self, side):
        return sum(pips(hand) for seat, hand in enumerate(self.hands) if self.side_of(seat) == side)

    def _block_winner(self, blocker):
        if self.rules.blocked == "nobody":
            return None
        if self.rules.blocked in ("blocker", "blocker_or_leader"):
            following = (blocker + 1) % self.rules.players
            level = pips(self.hands[following]) == pips(self.hands[blocker])
            if level and self.rules.blocked == "blocker_or_leader":
                return self.leader
            return following if pips(self.hands[following]) < pips(self.hands[blocker]) else blocker
        seats = [(self.leader + step) % self.rules.players for step in range(self.rules.players)]
        if self.rules.blocked == "lightest_seat":
            weights = {seat: pips(self.hands[seat]) for seat in seats}
        else:
            weights = {seat: self._side_pips(self.side_of(seat)) for seat in seats}
        lightest = [seat for seat in seats if weights[seat] == min(weights.values())]
        self.tied = len({self.side_of(seat) for seat in lightest}) > 1
        if self.tied and self.rules.tie == "nobody":
            return None
        with_leader = [seat for seat in lightest if self.side_of(seat) == self.side_of(self.leader)]
        return (with_leader or lightest)[0]

    def _prize(self):
        """What winning the round is worth, without any capicua."""
        won = pips(self._held())
        if self.end == "blocked" and self.rules.block_points == "difference":
            won = max(won - 2 * self._side_pips(self.winner), 0)
        elif not (self.rules.teams and self.rules.partner_pips):
            won -= self._side_pips(self.winner)
        over = won % self.rules.round_to
        rounded = won - over + (self.rules.round_to if 2 * over >= self.rules.round_to else 0)
        return (rounded if self.rules.score_pips else 0) + self.rules.win_bonus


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
        leader = self._leader(lot)
        self.rounds.append(ReferenceRound(self.rules, hands, boneyard, leader, self.scores))

    def play(self, move):
        self.round.play(move)
        self.scores = list(self.round.scores)
