"""Distillation: teach a network the probabilities of another, in the positions that it reaches."""

import functools
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout.collector import Collector
from dominoes_agents.learning.rollout.experience import Experience
from dominoes_agents.loading.networks import load_network
from dominoes_agents.networks.pytorch.players import Player, make_player
from dominoes_env import Rules
from dominoes_env.errors import require_numbers

_MOST_TABLES = 512


def iterations(
    learner: Learner, collector: Collector, teacher: str = "generalist", temperature: float = 1.0
) -> Iterator[None]:
    """Play and learn without end. Above 1, `temperature` softens the teacher's probabilities."""
    require_numbers(0, above=True, temperature=temperature)
    learner.train_mode = True

    @functools.lru_cache(_MOST_TABLES)
    def teacher_at(rules: Rules) -> Player:
        policy = load_network(teacher, rules, threads=learner.threads, greedy=False).policy
        return make_player(policy, learner.networks.kernels, learner.device)

    def lessons(batch: Experience, width: int) -> Iterator[Tensor]:
        for policy, observations, masks in batch.by_table():
            logits = teacher_at(policy.rules).scores(observations, masks)
            yield functional.pad((logits / temperature).softmax(dim=1), (0, width - masks.shape[1]))

    while True:
        for batch in collector.collect(critic=False).minibatches():
            scores = learner.scores(batch)
            taught = torch.cat(list(lessons(batch, scores.shape[1]))).to(learner.device)
            loss = functional.cross_entropy(scores, taught)
            learner.descend(loss)
            learner.record(cross_entropy=loss)
        yield
