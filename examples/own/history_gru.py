"""A network of your own: a GRU reads the round's events, and scores each legal move beside them.

dominoes-rl train --network examples.own.history_gru:HistoryGRU --history full --table express-2
"""

import torch
from torch import nn

from dominoes_agents.learning import MoveEncoder
from dominoes_env import Layout


class HistoryGRU(nn.Module):
    def __init__(self, observation_size, num_actions, rules, width=32):
        super().__init__()
        self.history_starts = Layout(rules).size
        if observation_size == self.history_starts:
            raise ValueError("this network reads the history, so train it with --history")
        # An event is its kind, its seat and two halves. Each gets rows of its own in one table.
        self.embedding = nn.Embedding(4 * 10, width)
        self.register_buffer("first_rows", torch.arange(4) * 10)
        self.gru = nn.GRU(width, width, batch_first=True)
        self.encoder = MoveEncoder(rules, "summary")
        self.scorer = nn.Sequential(
            nn.Linear(width + self.encoder.width, 2 * width), nn.ReLU(), nn.Linear(2 * width, 1)
        )

    def remember(self, observations):
        """The GRU's state after each round's last event."""
        events = observations[:, self.history_starts :].long().unflatten(1, (-1, 4))
        lengths = (events[:, :, 0] > 0).sum(dim=1)
        if not torch.onnx.is_in_onnx_export():  # where no shape may depend on the data
            events = events[:, : max(int(lengths.max()), 1)]  # the rest is padding
        states, _ = self.gru(self.embedding(events + self.first_rows).sum(dim=2))
        last = states[torch.arange(states.shape[0]), lengths - 1]
        return last * (lengths > 0)[:, None]

    def forward(self, observations, masks):
        decision_of_move = masks.nonzero()[:, 0]
        moves = self.encoder(observations, masks)
        rows = torch.cat([moves, self.remember(observations)[decision_of_move]], dim=1)
        scores = self.scorer(rows)
        return scores.new_zeros(masks.shape).masked_scatter(masks, scores)
