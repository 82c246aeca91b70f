"""Short playouts: a small network makes a few moves, and a critic values the rest of the round."""

import numpy as np

from dominoes_agents.core.win_chances import win_chances
from dominoes_agents.networks.checkpoints import REWARD_SCALE, open_checkpoint
from dominoes_agents.networks.critic import CriticEncoder
from dominoes_agents.networks.perceptron import Perceptron, read_layers
from dominoes_agents.networks.playouts import GAMES_AT_ONCE, play_in_step
from dominoes_agents.networks.policy import read_policy
from dominoes_agents.networks.shipped import GENERALIST, WEIGHTS
from dominoes_agents.search.beliefs import SCRAMBLER
from dominoes_agents.search.evaluators import Evaluator
from dominoes_env import Array, Rules
from dominoes_env.engine import RUNNING, laid_tiles, observe
from dominoes_env.jit import kernel, take_records
from dominoes_env.match.observation import layout_of

PLAYER = WEIGHTS / "champion-playouts.safetensors"
_CHOICES_PLAYED = 5
_LONGEST_TRAINED = 42  # the target over `max_pip`, which is highest in All Fives for two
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


class ShortPlayouts(Evaluator):
    def __init__(self, rules: Rules, threads: int | None = 1) -> None:
        self._rules, self._layout = rules, layout_of(rules)
        self._player = read_policy(open_checkpoint(PLAYER), rules, threads)
        generalist = open_checkpoint(GENERALIST)
        critic = generalist.arrays("critic")
        self.named_weights = (*self._player.named_weights(), *sorted(critic.items()))
        self._critic_inputs = CriticEncoder(rules, "hands")
        # The critic has seen no longer match. A round's worth falls with the root of the target.
        known = rules.replace(target=min(rules.target, _LONGEST_TRAINED * rules.max_pip))
        of_mix = CriticEncoder(known, "hands", added=generalist.header.traits)
        self._critic = Perceptron(of_mix.layers_at_table(read_layers(critic)), threads)
        self._critic_scale = (known.target / rules.target) ** 0.5 / REWARD_SCALE

    def chances(self, deals: Array, chosen: Array, actions: Array) -> Array:
        parts = (slice(at, at + GAMES_AT_ONCE) for at in range(0, len(chosen), GAMES_AT_ONCE))
        values = [self._play(take_records(deals, chosen[part]), actions[part]) for part in parts]
        return np.concatenate(values)

    def _play(self, games: Array, actions: Array) -> Array:
        """The critic speaks for the side on turn, which is the mover's where a game is cut."""
        movers = play_in_step(games, actions, self._choose, _CHOICES_PLAYED)
        chances: Array = win_chances(self._rules, games)[np.arange(len(games)), movers]
        cut = np.flatnonzero(games["table"]["end"] == RUNNING)
        chances[cut] += self._critic(self._critic_inputs(games, cut))[:, 0] * self._critic_scale
        return chances

    def _choose(self, games: Array, rows: Array, searchers: Array) -> Array:
        seen = np.empty((len(rows), self._layout.size), np.int8)
        masks = np.empty((len(rows), self._rules.num_actions), np.int8)
        slots, places = np.zeros(_SLOTS, np.int64), np.empty_like(rows)
        count = _observe_once(games, rows, self._layout.offsets, seen, masks, slots, places)
        return np.asarray(self._player.best(seen[:count], masks[:count])[places])
