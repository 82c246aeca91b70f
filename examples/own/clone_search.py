"""Learning from records: a small network copies the moves that `search` made.

dominoes-rl arena search heavy --table express-2 --matches 400 --records search.jsonl
python examples/own/clone_search.py search.jsonl
"""

import itertools
import sys

import torch
from torch import nn

from dominoes_agents.arena import run_arena
from dominoes_agents.learning import MoveEncoder
from dominoes_env import decisions, read_records


class Clone(nn.Module):
    def __init__(self, rules):
        super().__init__()
        self.encoder = MoveEncoder(rules, "summary")
        self.scorer = nn.Sequential(nn.Linear(self.encoder.width, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, observations, masks):
        legal = torch.as_tensor(masks) > 0
        scores = self.scorer(self.encoder(observations, masks))
        return torch.full(legal.shape, -torch.inf).masked_scatter(legal, scores)

    @torch.no_grad()
    def play(self, observations, masks):
        return self(observations, masks).argmax(dim=1)


def lessons(path, teacher, matches_at_once=50):
    """The teacher's real choices, a chunk at a time, so that the file can be of any size."""
    records = read_records(path)
    while games := list(itertools.islice(records, matches_at_once)):
        data = decisions(games, skip_forced=True)
        seated = [game.extras["agents"] for game in games]
        movers = zip(data.match, data.seat, strict=True)
        own = [seated[match][seat].startswith(teacher) for match, seat in movers]
        yield data.observation[own], data.action_mask[own], torch.as_tensor(data.action[own])


def clone(path, teacher="search", passes=4):
    torch.manual_seed(0)
    rules = next(read_records(path)).rules
    student = Clone(rules)
    optimiser = torch.optim.Adam(student.parameters(), lr=0.003)
    for _ in range(passes):
        for observations, masks, actions in lessons(path, teacher):
            for rows in torch.randperm(len(actions)).split(64):
                scores = student(observations[rows.tolist()], masks[rows.tolist()])
                optimiser.zero_grad()
                nn.functional.cross_entropy(scores, actions[rows]).backward()
                optimiser.step()
    return student, rules


if __name__ == "__main__":
    student, rules = clone(sys.argv[1])
    [result] = run_arena([student.play, "heavy"], rules, matches=4000, seed=1).results
    print(f"The clone wins {result.describe_win_rate()} of {result.matches} matches against heavy")
