"""Short playouts: a small network makes a few moves, and a critic values the rest of the round."""

import itertools

import numpy as np

from dominoes_agents.policies.checkpoints import REWARD_SCALE, open_checkpoint
from dominoes_agents.policies.critic import CriticEncoder
from dominoes_agents.policies.perceptron import Perceptron, read_layers
from dominoes_agents.policies.policy import read_policy
from dominoes_agents.policies.shipped import GENERALIST, WEIGHTS
from dominoes_agents.search.learned_belief import SCRAMBLER
from dominoes_agents.search.lockstep import play_to_choices
from dominoes_agents.win_chances import win_chances
from dominoes_env import Array, Rules
from dominoes_env.engine.api import NOBODY, RUNNING, kernel, laid_tiles, observe
from dominoes_env.observation import layout_of

PLAYER = WEIGHTS / "champion-playouts.safetensors"
_CHOICES_PLAYED = 5
_LONGEST_TRAINED = 42  # the target over `max_pip`, which is highest in All Fives for two
_GAMES_AT_ONCE = 8192
_SLOTS = 1024  # a power of two


@kernel
def _observe_once(
    games: Array,
    rows: Array,
    offsets: Array,
    seen: Array,
    masks: Array,
    slots: Array,
    places: Array,
) -> int:
    """Write what the seats on turn see, give each game its place there, and return how many.

    Many playouts come to the same view, above all of the searcher's own hand. They share a place,
    unless another view took their slot in between.
    """
    written = 0
    for index in range(len(rows)):
        game = games[rows[index]]
        observe(game, game.table.turn, offsets[0], seen[written], masks[written])
        key = (game.hands[game.table.turn] * SCRAMBLER + laid_tiles(game.table)) * SCRAMBLER
        slot = (key + game.table.open_suits) * SCRAMBLER >> 32 & len(slots) - 1
        twin, differences = slots[slot], 0
        for entry in range(seen.shape[1]):
            differences |= seen[twin, entry] ^ seen[written, entry]
        if differences or twin >= written:
            slots[slot], written = written, written + 1
        places[index] = slots[slot]
    return written


@kernel
def _choose_best(masks: Array, scores: Array, actions: Array) -> None:
    """`scores` has a number for each legal move."""
    scored = 0
    for row in range(len(masks)):
        best = scored
        for action in range(masks.shape[1]):
            if masks[row, action]:
                if scored == best or scores[scored] > scores[best]:
                    best, actions[row] = scored, action
                scored += 1


class Foresight:
    def __init__(self, rules: Rules) -> None:
        self.rules, self._layout = rules, layout_of(rules)
        self._player = read_policy(open_checkpoint(PLAYER), rules)
        critic = read_layers(open_checkpoint(GENERALIST).arrays("critic"))
        self._critic_inputs = CriticEncoder(rules, "hands")
        # The critic has seen no longer match. A round's worth falls with the root of the target.
        known = rules.replace(target=min(rules.target, _LONGEST_TRAINED * rules.max_pip))
        self._critic = Perceptron(CriticEncoder(known, "hands").fold(critic))
        self._critic_scale = (known.target / rules.target) ** 0.5 / REWARD_SCALE

    def chances(self, games: Array, actions: Array) -> Array:
        """The mover's chance to win the match after each game's action. It plays the games on."""
        parts = (slice(at, at + _GAMES_AT_ONCE) for at in range(0, len(games), _GAMES_AT_ONCE))
        return np.concatenate([self._chances(games[part], actions[part]) for part in parts])

    def _chances(self, games: Array, actions: Array) -> Array:
        seats = games["table"]["turn"].astype(np.int64)
        self._play(games, actions, seats % self.rules.num_sides)
        chances: Array = win_chances(self.rules, games)[np.arange(len(games)), seats]
        cut = np.flatnonzero(games["table"]["end"] == RUNNING)
        chances[cut] += self._critic(self._critic_inputs(games, cut))[:, 0] * self._critic_scale
        return chances

    def _play(self, games: Array, actions: Array, sides: Array) -> None:
        """The critic speaks for the side on turn, so a game goes on until that is its own."""
        rows, never = np.arange(len(games)), np.full(len(games), NOBODY)
        for played in itertools.count():
            stops = never if played < _CHOICES_PLAYED else sides
            rows = rows[: play_to_choices(games, rows, actions, stops)]
            if not len(rows):
                return
            actions = self._choose(games, rows)

    def _choose(self, games: Array, rows: Array) -> Array:
        seen = np.empty((len(rows), self._layout.size), np.int8)
        masks = np.empty((len(rows), self.rules.num_actions), np.int8)
        slots, places = np.zeros(_SLOTS, np.int64), np.empty_like(rows)
        count = _observe_once(games, rows, self._layout.offsets, seen, masks, slots, places)
        scores = self._player.perceptron(self._player.encoder.rows(seen[:count], masks[:count]))[
            :, 0
        ]
        actions = np.empty(count, np.int64)
        _choose_best(masks[:count], scores, actions)
        return np.asarray(actions[places])
