"""Distillation: teach a network the probabilities of another, in the positions that it reaches."""

import functools
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from dominoes_agents.learning.experience import Experience
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.policy import load_policy
from dominoes_agents.learning.rollout import Collector
from dominoes_env import DominoesError

_MOST_TABLES = 512


def iterations(
    learner: Learner, collector: Collector, teacher: str = "generalist", temperature: float = 1.0
) -> Iterator[dict[str, float]]:
    """Play and learn without end. Above 1, `temperature` softens the teacher's probabilities."""
    if not temperature > 0:
        raise DominoesError(f"temperature must be above 0, not {temperature}")
    load_teacher = functools.partial(load_policy, teacher, greedy=False)
    teacher_at = functools.lru_cache(_MOST_TABLES)(load_teacher)

    def lessons(batch: Experience, width: int) -> Iterator[Tensor]:
        for policy, observations, masks, _ in batch.by_table():
            logits = torch.from_numpy(teacher_at(policy.rules).policy.scores(observations, masks))
            yield functional.pad((logits / temperature).softmax(dim=1), (0, width - masks.shape[1]))

    while True:
        for batch in collector.collect().minibatches():
            scores = learner.scores(batch)
            taught = torch.cat(list(lessons(batch, scores.shape[1]))).to(learner.device)
            learner.descend(loss := functional.cross_entropy(scores, taught))
        yield {"cross_entropy": loss.item()}
