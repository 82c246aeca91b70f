"""A search of your own, in plain NumPy: play every legal move out on the same sampled deals.

dominoes-rl arena examples.own.playout_search:PlayoutSearch,deals=200 heavy --table express-2
"""

import numpy as np

from dominoes_env import VectorEnv


class PlayoutSearch:
    def __init__(self, rules, seed=None, deals=300):
        self.rules, self.deals, self.random = rules, deals, np.random.default_rng(seed)
        # The playouts' policy sheds its heaviest tile. Any function of a batch would do.
        pips = [rules.move_of(action).tile.pips for action in range(rules.num_actions)]
        self.preference = np.array(pips, np.int8) + 1

    def policy(self, observations, masks):
        return (masks * self.preference).argmax(axis=1)

    def move_values(self, view):
        """Each legal move's mean points by the end of the round, less the others' share."""
        moves = view.legal_moves()
        envs = VectorEnv.from_view(
            view,
            num_envs=self.deals * len(moves),
            seed=int(self.random.integers(2**63)),
            copies=len(moves),
            restart=False,
            reward="points",
            skip_forced=True,
            threads=1,
            copy=False,  # each batch is used up before the next step
        )
        envs.reset()
        actions = np.tile([self.rules.action_of(move) for move in moves], self.deals)
        points, running = np.zeros(envs.num_envs), np.arange(envs.num_envs)
        while len(running):
            batch = envs.step(actions)
            points += batch.rewards[:, view.seat]
            running = np.flatnonzero(~batch.terminated)
            seen = batch.observation.take(running, axis=0), batch.action_mask.take(running, axis=0)
            actions[running] = self.policy(*seen)
        return dict(zip(moves, points.reshape(self.deals, -1).mean(axis=0), strict=True))

    def choose(self, view):
        values = self.move_values(view)
        return max(values, key=values.get)
