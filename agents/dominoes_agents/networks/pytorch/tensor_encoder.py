"""The frozen encoders once more, on tensors alone, so that an exported model can hold them.

It follows networks/encoder.py, and a test ties the two. Every tensor has a row for each legal move,
and a set of tiles or of suits is a last axis of 0s and 1s.
"""

import functools
import math
import re

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.core.odds import NO_FIT
from dominoes_agents.networks.encoder import Encoder
from dominoes_env.match.observation import layout_of
from dominoes_env.rules import HIGHEST_COUNT

Parts = dict[str, Tensor]
"""Columns by name. The further axes are the numbers in a column's name."""


def tensor_rows(encoder: Encoder, observations: Tensor, masks: Tensor) -> Tensor:
    """What `encoder.rows` gives."""
    moves = _Moves(encoder, observations, masks)
    parts = moves.summary() | moves.suits() | (moves.count() if encoder.rules.count_ends else {})
    columns = [(name.split("[")[0], re.findall(r"\d+", name)) for name in encoder.columns]
    used = {name: parts[name].float()[..., None] for name, _ in columns}
    cells = [(name, at[:-1]) for name, one in used.items() for at in np.ndindex(one.shape[1:])]
    places = [cells.index((name, tuple(map(int, at)))) for name, at in columns]
    return torch.cat([one.flatten(1) for one in used.values()], dim=1)[:, places]


class _Moves:
    def __init__(self, encoder: Encoder, observations: Tensor, masks: Tensor) -> None:
        self.rules = rules = encoder.rules
        layout, (decisions, self.actions) = layout_of(rules), masks.nonzero().unbind(dim=1)
        shapes, suits = layout.shapes, range(rules.num_suits)
        whole = observations[decisions, : layout.size].float()
        pieces = zip(shapes, whole.split(list(map(math.prod, shapes.values())), 1), strict=True)
        self.seen = seen = {name: piece.unflatten(1, shapes[name]) for name, piece in pieces}
        all_moves = list(map(rules.move_of, range(rules.num_actions)))
        facts = [(one.touching, one.left_open, one.on_double, one.tile.id) for one in all_moves]
        self.by_action = torch.tensor(facts).unbind(dim=1)
        self.touching, self.left_open, self.on_double, tile = (
            fact[self.actions, None] for fact in self.by_action
        )
        self.tile_of = self.by_action[3][: len(suits) ** 2].view(len(suits), -1)
        self.doubles = torch.tensor([one.id for one in rules.tiles if one.is_double])
        self.has_suit = torch.tensor([[float(pip in one) for pip in suits] for one in rules.tiles])
        self.pips = torch.tensor([[float(one.pips)] for one in rules.tiles])

        self.kept = seen["hand"] * (torch.arange(rules.num_tiles) != tile)
        self.unseen = 1 - seen["hand"] - seen["laid"].sum(dim=1)
        self.candidates = self.unseen[:, None] * (seen["voids"] @ self.has_suit.T == 0)
        self.is_double, self.opens = self.touching == self.left_open, _count(seen["ends"]) == 0
        self.spins = self.is_double * (1 - _count(seen["spinner"])) * float(rules.spinner)
        self.covered, self.opened = (
            (torch.arange(len(suits)) == half).float() for half in (self.touching, self.left_open)
        )
        added = self.covered * (2.0 * self.opens - 1) + self.opened * (1 + 2 * self.spins)
        self.ends = seen["ends"] + added
        self.open_suits = self.ends.clamp(max=1)
        self.held, self.hidden = self.kept @ self.has_suit, self.unseen @ self.has_suit
        keys = 8192 * self.opened + 4096 * self.open_suits + 256 * self.held + 16 * self.hidden
        self.order = (keys + torch.arange(len(suits))).topk(len(suits)).indices

    def _ranked(self, by_suit: Tensor) -> Tensor:
        """(moves, suits) by rank, or (moves, seats, suits) as (moves, ranks, seats)."""
        if by_suit.ndim == 2:
            return by_suit.gather(1, self.order)
        return by_suit.gather(2, self.order[:, None].expand_as(by_suit)).transpose(1, 2)

    def summary(self) -> Parts:
        seen, rules, sizes = self.seen, self.rules, self.seen["hand_sizes"]
        fitting = (self.open_suits @ self.has_suit.T).clamp(max=1)
        followers, pips_kept = _count(self.kept * fitting), self.kept @ self.pips
        stuck = _stuck(self.candidates, fitting[:, None], sizes)
        pips = (self.candidates @ self.pips)[..., 0] * sizes / self.candidates.sum(2).clamp(min=1)
        rivals = _count(pips[:, 1::2]) if rules.num_sides == 2 else pips[:, 1:].amin(1, True)
        lead = rivals - pips_kept - (pips[:, 2:3] if rules.teams else 0)
        all_stuck = functools.reduce(torch.mul, stuck.unbind(dim=1)[1:])
        numbers = {
            "pips_shed": (self.touching + self.left_open - rules.num_suits) / 3,
            "is_double": self.is_double,
            "followers": followers / 2,
            "no_follower": followers == 0,
            "own_of_touching": _count(self.held * self.covered) / 2,
            "own_of_left_open": _count(self.held * self.opened) / 2,
            "unseen_of_touching": _count(self.hidden * self.covered) / 3,
            "unseen_of_left_open": _count(self.hidden * self.opened) / 3,
            "unseen_followers": _count(self.unseen * fitting) / 3 - 1,
            "tiles_kept": _count(self.kept) / 3 - 1,
            "doubles_kept": _count(self.kept[:, self.doubles]),
            "pips_kept": pips_kept / 12 - 1,
            "suits_kept": _count(self.held.clamp(max=1)) / 2 - 2,
            "ends_owned": _count(self.open_suits * (self.held > 0) * (self.hidden == 0)),
            "open_suits": _count(self.open_suits) - 2,
            "boneyard": seen["boneyard_size"] / 7,
            "we_lead": seen["leader"],
            "pip_lead": lead / 10,
            "block_gain": 3 * all_stuck[:, None] * lead / (lead.abs() + 4),
        }
        return {name: one[:, 0] for name, one in numbers.items()} | {
            "stuck": 3 * stuck,
            "hand_size": sizes / 3 - 1,
            "last_tile": sizes == 1,
            "leads": seen["leader"],
            "score": seen["scores"] / 50 - 1,
            "near_target": (1 - seen["points_to_win"] / 40).clamp(min=0),
        }

    def suits(self) -> Parts:
        seen, caps = self.seen, self.seen["suit_caps"]
        by_suit = {
            "ends": self.ends / 2,
            "kept": self.held / 2,
            "unseen": self.hidden / 3 - 1,
            "double_kept": self.kept[:, self.doubles],
            "double_unseen": self.unseen[:, self.doubles],
            "void": seen["voids"],
            "laid": seen["laid"] @ self.has_suit / 2,
            "left_open": seen["left_open"] / 2,
            "cap": (caps > 0) / caps.clamp(min=1),
            "spinner": seen["spinner"],
            "double_absent": seen["absent_doubles"],
            "double_laid": seen["laid"][:, :, self.doubles],
        }
        pairs = self.tile_of[self.order[:, :, None], self.order[:, None]].flatten(1)
        sets = torch.cat([self.kept[:, None], self.unseen[:, None], seen["laid"]], dim=1)
        tiles = sets.gather(2, pairs[:, None].expand(-1, 2 + self.rules.players, -1))
        tiles = tiles.unflatten(2, self.tile_of.shape)
        return {name: self._ranked(one) for name, one in by_suit.items()} | {
            "suit_pips": self.order / 3 - 1,
            "tile_kept": tiles[:, 0],
            "tile_unseen": tiles[:, 1],
            "tile_laid": tiles[:, 2:],
        }

    def _counts(self, count: Tensor, double_ends: Tensor, spinner: Tensor) -> Tensor:
        """By action: the count after it, on a layout that has been opened."""
        touching, left_open, on_double, _ = self.by_action
        last_long_side = (double_ends - 2 * spinner == 1)[:, touching]
        covered = touching * (1 - on_double + 2 * on_double * last_long_side)
        return count - covered + left_open * (1 + (touching == left_open).long())

    def _foreseen(self, points: Tensor, needed: Tensor, goes_out: Tensor) -> tuple[Tensor, Tensor]:
        """As the engine's `foreseen_count`, and 1 where `foreseen_award` wins the match."""
        award = points + self.rules.win_bonus * goes_out.float()
        stands = {
            "reach": award >= 0,
            "exact": award <= needed,
            "round_end": (award < needed) | goes_out,
        }[self.rules.finish].float()
        return points * stands, (award * stands >= needed).float()

    def _best_by_tile(self, by_action: Tensor) -> Tensor:
        """(moves, seats, actions) as (moves, seats, tiles), by the best way to lay each tile."""
        suits = self.rules.num_suits
        by_move: Tensor = by_action.unflatten(2, (2, suits**2)).amax(dim=2)
        ways = [(high * suits + low, low * suits + high) for high, low in self.rules.tiles]
        return by_move[:, :, torch.tensor(ways)].amax(dim=3)

    def count(self) -> Parts:
        seen, rules = self.seen, self.rules
        touching, _, on_double, _ = self.by_action
        counts = self._counts(seen["count"], seen["double_ends"], seen["spinner"])
        own = counts.gather(1, self.actions[:, None])
        count = torch.where(self.opens, (self.touching + self.left_open).float(), own)
        doubled = self.is_double * (1 + 2 * self.spins + self.opens)
        double_ends = seen["double_ends"] + self.covered * (doubled - self.on_double)
        plain_ends = self.ends - double_ends
        fits = torch.where(on_double > 0, double_ends[:, touching], plain_ends[:, touching]) > 0
        replies = self._counts(count, double_ends, seen["spinner"] + self.opened * self.spins)
        worth = torch.tensor(rules.points_by_count).float()
        replies = worth[replies.long().clamp(0, HIGHEST_COUNT)]
        # The mover's own tiles take the place of its candidates.
        hands = torch.cat([self.kept[:, None], self.candidates[:, 1:]], dim=1)
        sizes = torch.cat([_count(self.kept), seen["hand_sizes"][:, 1:]], dim=1)
        needed = seen["points_to_win"][:, [seat % rules.num_sides for seat in range(rules.players)]]
        points, wins = self._foreseen(worth[count.long()], needed[:, :1], sizes[:, :1] == 0)
        needed = torch.cat([needed[:, :1] - points, needed[:, 1:]], dim=1)
        by_seat = self._foreseen(replies[:, None], needed[..., None], sizes[..., None] == 1)
        best, winners = (self._best_by_tile(one * fits[:, None]) for one in by_seat)
        unit = rules.count_unit
        levels = torch.arange(unit, max(rules.points_by_count) + 1, unit)[:, None, None]
        reaches = 1 - _stuck(hands[:, None], best[:, None] >= levels, sizes[:, None])
        return {
            "points": points[:, 0] / unit,
            "wins_match": wins[:, 0],
            "count": count[:, 0] / 8 - 1,
            "on_double": self.on_double[:, 0],
            "own_scorers": (self.kept * (best[:, 0] > 0)).sum(dim=1),
            "own_points": reaches.sum(dim=1)[:, 0],
            "can_score": 2 * reaches[:, 0],
            "likely_points": 5 / 3 * reaches.sum(dim=1),
            "can_win_match": 3 - 3 * _stuck(hands, winners, sizes),
            "count_remainder": count % 5 == torch.arange(5),
            "double_ends": self._ranked(double_ends) / 2,
        }


def _count(members: Tensor) -> Tensor:
    return members.sum(dim=1, keepdim=True)


def _stuck(candidates: Tensor, fitting: Tensor, held: Tensor) -> Tensor:
    """As `odds.stuck_chance`."""
    _, most_fitting, largest_hand = NO_FIT.shape
    fits = (candidates * fitting).sum(dim=-1).clamp(max=most_fitting - 1)
    places = (candidates.sum(dim=-1) * most_fitting + fits) * largest_hand
    return torch.tensor(NO_FIT.ravel())[(places + held.clamp(max=largest_hand - 1)).long()]
